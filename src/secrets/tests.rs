use serde_json::{Value, json};

use super::*;
use crate::config::command_line::{parse, to_arguments};
use crate::config::target::Target;

fn given(pairs: &[(&str, &str)]) -> Secrets {
    let mut secrets = Secrets::default();
    pairs.iter().for_each(|(name, value)| secrets.add_given(name, value));
    secrets
}

fn exported(secrets: &Secrets, text: &str) -> String {
    let mut secrets = secrets.clone();
    secrets.learn(text.as_bytes());
    secrets.mask(text, MaskLevel::Guessed)
}

#[test]
fn names_of_credentials_are_told_from_names_about_them() {
    let certain = "Authorization Proxy-Authorization X-API-Key apiKey apikey Set-Cookie MYSQL_PWD \
        access_token GITHUB_TOKEN_2 clientSecret PGPASSWORD code_verifier X-Amz-Signature 密钥_token";
    for name in certain.split_whitespace() {
        assert!(names_credential(name), "{name}");
    }
    for name in "key DEPOT_KEY issueKey SECRET_KEY_BASE TOKEN_FOR_STAGING".split(' ') {
        assert!(hints_at_credential(name) && !names_credential(name), "{name}");
    }
    let harmless = "token_endpoint token_type authorization_servers client_secret_expires_at \
        progressToken nextPageToken max_tokens sort_key object_key token_symbol keyword monkey author \
        WWW-Authenticate Mcp-Session-Id PASSWORD_FILE passenger no-auth 名字 -";
    for name in harmless.split_whitespace() {
        assert!(!hints_at_credential(name) && !names_credential(name), "{name}");
    }
}

#[test]
fn a_given_value_is_masked_however_it_is_spelled() {
    let secrets = given(&[("ANYTHING", "a/\"é <z>'(😀&")]);
    for spelling in [
        "a/\"é <z>'(😀&",
        r#"a/\"é <z>'(😀&"#,
        r#"a\/\"\u00e9 <z>'(\ud83d\ude00&"#,
        r#"a/\\\"\\u00e9 <z>'(\\ud83d\\ude00&"#,
        r#"a/\"é \u003cz\u003e'(😀\u0026"#,
        r#"a/\u0022\u00E9 \u003Cz\u003E\u0027(\uD83D\uDE00\u0026"#,
        r#"a/"\xc3\xa9 <z>\'(\xf0\x9f\x98\x80&"#,
        r#"a/"\xe9 <z>\'(\U0001f600&"#,
        "a%2F%22%C3%A9%20%3Cz%3E'(%F0%9F%98%80%26",
        "a%2f%22%c3%a9+%3cz%3e%27%28%f0%9f%98%80%26",
        "a%252F%2522%25C3%25A9%2520%253Cz%253E'(%25F0%259F%2598%2580%2526",
        "a/&quot;é &lt;z&gt;&#39;(😀&amp;",
        "a/&quot;é &lt;z&gt;&#039;(😀&amp;",
        "a/\"é \x1b[1m<z>\x1b[0m'(😀&",
        "YS8iw6kgPHo+Jyjwn5iAJg==",
    ] {
        assert_eq!(
            secrets.mask(&format!("( {spelling} )"), MaskLevel::Given),
            "( [redacted] )",
            "{spelling}"
        );
    }
}

#[test]
fn the_parts_of_a_given_value_are_known_too() {
    let secrets = given(&[
        ("Authorization", "Basic YW5uOnN3b3JkZmlzaA=="),
        ("Cookie", "theme=dark; sid=9f8Xk2mQ71"),
        ("STORE", "Server=db;Uid=sa;Pwd=S3cret77"),
        ("argument", "root:open-sesame@tcp(db:3306)/shop"),
        ("argument", "-pHunter2xyz"),
        ("DATABASE", "postgres://ann:pa/ss#word@db/x"),
        ("PEM_KEY", "MIIEvQIBADANBgkqhkiG9w0BAQEF\nAASCBKcwggSjAgEAAoIBAQC7VJTU"),
    ]);
    for part in [
        "swordfish",
        "9f8Xk2mQ71",
        "S3cret77",
        "Hunter2xyz",
        "open-sesame",
        "pa/ss#word",
        "AASCBKcwggSjAgEAAoIBAQC7VJTU",
    ] {
        assert_eq!(secrets.mask(&format!("as {part}."), MaskLevel::Given), "as [redacted].");
    }
    let plain = "dark Server db postgres root shop";
    assert_eq!(secrets.mask(plain, MaskLevel::Guessed), plain);
}

#[test]
fn a_key_that_is_wrapped_or_cut_is_recognised() {
    let mut secrets =
        given(&[("KEY", "sk-live-Zq81mN4vXw7Lp0Rt5Yb3Kd9F"), ("PASSWORD", "Summer#2026")]);
    let lines = ["INFO  using sk-live-Zq81mN4vXw7Lp0Rt5Yb  a.py:3", "      3Kd9F now"];
    lines.iter().for_each(|line| secrets.learn_wrapped(line.as_bytes()));
    assert_eq!(
        lines.map(|it| secrets.mask(it, MaskLevel::Given)),
        ["INFO  using [redacted]  a.py:3", "      [redacted] now"]
    );
    assert_eq!(secrets.mask_excerpt("\"with Summer#20…\""), "\"with [redacted]…\"");
    assert_eq!(secrets.mask_excerpt("It is Summer"), "It is Summer");
}

#[test]
fn a_text_that_names_a_credential_loses_it() {
    for (text, masked) in [
        ("{ password: 'swordfish' }", "{ password: '[redacted]' }"),
        ("{ password: \x1b[32m'swordfish'\x1b[39m }", "{ password: \x1b[32m'[redacted]'\x1b[39m }"),
        (
            "\x1b[36mpassword\x1b[0m=\x1b[35mswordfish\x1b[0m",
            "\x1b[36mpassword\x1b[0m=\x1b[35m[redacted]\x1b[0m",
        ),
        (r#"{"Authorization":["Bearer abc"]}"#, r#"{"Authorization":["Bearer [redacted]"]}"#),
        ("map[Authorization:[Bearer abc.123xyz]]", "map[Authorization:[Bearer [redacted]]]"),
        (
            "[(b'authorization', b'Bearer q8Zk2Lm9Xw')]",
            "[(b'authorization', b'Bearer [redacted]')]",
        ),
        ("{'api_key': 'k', 'n': 2}", "{'api_key': '[redacted]', 'n': 2}"),
        (
            r#"{"t":"{\"API_KEY\": \"k\\\"1\",\"n\":\"2\"}"}"#,
            r#"{"t":"{\"API_KEY\": \"[redacted]\",\"n\":\"2\"}"}"#,
        ),
        (r#"{"pin":4711,"n":4711}"#, r#"{"pin":null,"n":4711}"#),
        ("grant_type=x&refresh_token=r%2F1", "grant_type=x&refresh_token=[redacted]"),
        (
            "postgres://ann:p@ss@db:5432/x http://h:80/a@b",
            "postgres://ann:[redacted]@db:5432/x http://h:80/a@b",
        ),
        ("secret=a%2Fb-123x, and then a/b-123x", "secret=[redacted], and then [redacted]"),
    ] {
        assert_eq!(exported(&Secrets::default(), text), masked);
    }
}

#[test]
fn ordinary_data_stays() {
    let secrets = given(&[
        ("API_KEY", "test"),
        ("ADMIN_PIN", "1234"),
        ("GITHUB_TOOLSETS", "repositories"),
        ("X", "repositories-all"),
        ("LOG_LEVEL", "debug"),
        ("DIR", "/srv/data"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("CONTACT", "mailto:notifications@example.com"),
    ]);
    for text in [
        r#"{"issueKey":"SHOP-4711","object_key":"a/9b1deb4d3b7d4bad9bdd2b0d.png","token_symbol":"USDC","token":"ETH"}"#,
        "const token = await getToken(); token=getToken()",
        r#"{"enum":["token:revoke_all"],"uri":"jira://issue?key=PROJ-102"}"#,
        r#"{"count":1234,"ids":[1234,51234],"price":"0.1234","name":"latest test_run"}"#,
        r#"{"text":"{\"count\": 1234}","test":1}"#,
        "search_repositories list_notifications debug file:///srv/data/a postgres://db/x",
        r#"{"password":{"type":"string"},"prompt":"Enter the password:","a":"token=","secret":null}"#,
        r#"api_key: Your key. Bearer realm="mcp", Bearer resource_metadata="https://h""#,
    ] {
        assert_eq!(exported(&secrets, text), text);
    }
    assert_eq!(
        exported(&secrets, r#"["a\ntest","PIN 1234"]"#),
        r#"["a\n[redacted]","PIN [redacted]"]"#
    );
}

#[test]
fn what_is_spared_stays_even_beside_its_name() {
    let (mut secrets, text) = (Secrets::default(), "password=swordfish swordfish pwd=abc");
    secrets.learn(text.as_bytes());
    secrets.spare(0, true);
    assert_eq!(
        secrets.mask(text, MaskLevel::Guessed),
        "password=swordfish swordfish pwd=[redacted]"
    );
}

#[test]
fn json_stays_json_and_loses_the_secret() {
    let pieces = [
        "token", "=", ":", "\"", "\\", " ", ",", "}", "//", "@", "'", "\n", "文", "12", "%", "n",
        "u", "[", "\x1b[1m",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3_000 {
        let mut text =
            || -> String { (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect() };
        let secret = format!("{}Zq81mN4v{}", text(), text());
        let secrets = given(&[("A", &secret), ("PASSWORD", &text()), ("PIN", "123456789012")]);
        let inner =
            json!({ text(): text(), "token": text(), "echo": secret, "n": 123456789012_u64 });
        let outer = json!([text(), { text(): inner.to_string() }, inner]).to_string();
        let masked = exported(&secrets, &outer);
        assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{outer}\n{masked}");
        assert!(
            !masked.contains("Zq81mN4v") && !masked.contains("123456789012"),
            "{secret:?}\n{masked}"
        );
    }
}

fn shared(line: &str) -> String {
    let (target, secrets) = (Target::from(parse(line).unwrap()), Secrets::default());
    let mut sharer = Sharer::new(&secrets, Syntax::Placeholder, Keep::default());
    let words = to_arguments(&sharer.target(&target, &[]));
    sharer.write(words.join(" ").trim_start_matches("-- "))
}

#[test]
fn a_command_keeps_its_program_script_flags_and_plain_settings() {
    for line in [
        "npx -y @modelcontextprotocol/server-everything@2026.1.2 stdio",
        "uv --directory /srv/Xk3J9q run server.py --transport stdio --port 8080",
        "/usr/bin/python3.12 -u -m shop.server --log-level=debug",
        "node /tmp/Xk3J9q/dist/index.js --read-only",
        "docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server",
        "npx mcp-remote https://example.com/api/v2/mcp",
        "https://example.com:8443/mcp?profile=blue&region=ap-southeast-2",
    ] {
        assert_eq!(shared(line), line);
    }
}

#[test]
fn every_other_part_becomes_a_placeholder() {
    for (line, expected) in [
        ("s 'Server=db;Uid=sa;Pwd=S3cret77'", "s ${ARGUMENT}"),
        (
            "docker run -e MYSQL_PWD=S3cret77 mcp/db x9",
            "docker run -e MYSQL_PWD=${MYSQL_PWD} mcp/db ${ARGUMENT}",
        ),
        ("s --dsn 'root:S3cret77@tcp(db:3306)/shop'", "s --dsn ${DSN}"),
        ("s '--password=Xy7&kQ9(mm)22' -pswordfish", "s --password=${PASSWORD} ${ARGUMENT}"),
        ("s https://ann:12/34@db postgres://ann:a#b@db", "s ${ARGUMENT} ${ARGUMENT_2}"),
        ("env AWS_SECRET=wJalr/K7MDENG/bPx node s.js", "env AWS_SECRET=${AWS_SECRET} node s.js"),
        ("bash -c 'login S3cret77; node s.js'", "bash -c ${ARGUMENT}"),
        ("cmd /c 'login --token S3cret77 s.js'", "cmd /c ${ARGUMENT}"),
        ("sh -c 'A_TOKEN=S3cret77 node s.js'", "sh -c ${ARGUMENT}"),
        (
            "uvx --from git+https://t0k3n@h/a srv --random 9x9",
            "uvx --from ${FROM} srv --random ${MCP_RANDOM}",
        ),
        ("npx --odd pkg open-sesame", "npx --odd ${ODD} ${ARGUMENT}"),
        ("s --no-auth /srv/data --path x", "s --no-auth ${NO_AUTH} --path ${MCP_PATH}"),
        ("npx r -H 'Authorization: Bearer t'", "npx r -H Authorization: Bearer ${TOKEN}"),
        (
            "https://a:b@h/9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d/mcp?api_key=K&profile=blue#x",
            "https://${USER_AND_PASSWORD}@h/${PATH_PART}/mcp?api_key=${API_KEY}&profile=blue#${FRAGMENT}",
        ),
    ] {
        assert_eq!(shared(line), expected);
    }
}

#[test]
fn a_label_is_the_program_and_script_or_the_origin() {
    for (line, expected) in [
        ("/usr/bin/node /srv/a/server.js --db S3cret77", "node server.js"),
        ("npx -y @scope/shop S3cret77", "npx @scope/shop"),
        ("./shop S3cret77", "shop"),
        ("https://ann:pw@h:8/key/mcp?k=v", "https://h:8"),
    ] {
        assert_eq!(label(&parse(line).unwrap()), expected);
    }
}

#[test]
fn credentials_are_for_one_script_or_origin() {
    let same = |a: &str, b: &str| recipient(&parse(a).unwrap()) == recipient(&parse(b).unwrap());
    assert!(
        same("node a/server.js", "node a/server.js --verbose") && same("http://h/a", "http://h/b")
    );
    assert!(!same("node a/server.js", "node b/server.js") && !same("sh -c a", "sh -c b"));
    assert!(!same("npx mcp-remote https://a/mcp", "npx mcp-remote http://a/mcp"));
}

#[test]
fn no_mix_of_values_and_text_panics() {
    let pieces = [
        "P@$$!#x",
        "P%40%24%24%21%23x",
        "pg://u:",
        "@h",
        "key=",
        "'",
        "\\",
        "\"",
        "é",
        "\\ud83d",
        "%",
        "Zq81mN4vXw7L",
        "…",
        "\u{fdd0}",
        "${A}",
        " ",
    ];
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..2_000 {
        let mut text =
            || -> String { (0..random.usize(..6)).filter_map(|_| random.choice(pieces)).collect() };
        let (first, second) = (text(), text());
        let mut secrets = given(&[("A", &first), ("PASSWORD", &second), ("B", &text())]);
        let line = [text(), first, text(), second].concat();
        secrets.learn_wrapped(line.as_bytes());
        let found = secrets.find(line.as_bytes(), MaskLevel::Guessed);
        assert!(found.iter().all(|it| it.range.end <= line.len()), "{line}");
        assert!(found.is_empty() || secrets.mask_start(&line).contains(MASK), "{line}");
        Sharer::new(&secrets, Syntax::Shell, Keep::default()).rewrite_json_text(&line);
    }
}

#[test]
fn a_value_takes_the_name_beside_it() {
    let mut arguments = json!({ "password": { "value": "a" }, "env": [{ "name": "API_KEY", "value": "b" }, { "name": "N", "value": "c" }] });
    Secrets::default().mask_arguments("", &mut arguments);
    let values = ["/password/value", "/env/0/value", "/env/1/value"]
        .map(|it| arguments.pointer(it).unwrap());
    assert_eq!(values, [MASK, MASK, "c"]);
}

#[test]
fn a_credential_is_told_from_the_name_of_a_user() {
    let secrets = given(&[
        ("from", "git+https://ghp_Hunter2aaaa1111@h/a/b.git"),
        ("argument", "A_TOKEN=S3cret77 node s.js"),
        ("ALIAS", "Summer#2026"),
        ("PGPASS", "Summer#2026"),
        ("AUTH_USER", "ann@example.com"),
    ]);
    let text = "ghp_Hunter2aaaa1111, S3cret77, Summer#2026, ann@example.com";
    let names = Vec::from_iter(secrets.credentials_in(text).map(|it| &it.name));
    assert_eq!(names, ["from", "A_TOKEN", "PGPASS"]);
}
