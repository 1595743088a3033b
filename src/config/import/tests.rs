use serde_json::json;

use super::*;
use crate::config::command_line::to_arguments;
use crate::config::words::join;

fn read(bytes: &[u8]) -> Result<Imported, ImportError> {
    super::read(bytes, "")
}

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/configs/", $name))
    };
}

/// Each entry as the arguments that would name it, with `<NAME>` for a value that is asked for.
fn described(text: &str) -> Vec<String> {
    let imported = read(text.as_bytes()).unwrap();
    let entries = imported.entries.iter().map(|entry| {
        let asked = |name: &str| {
            let placeholder = entry.placeholders.iter().find(|known| known.name == name)?;
            placeholder.default.is_none().then(|| format!("<{name}>"))
        };
        format!("{}: {}", entry.name, join(&to_arguments(&entry.fill(&asked).unwrap().filled())))
    });
    entries.chain(imported.skipped.iter().map(|it| format!("{}! {}", it.name, it.reason))).collect()
}

const LAYOUTS: [(&str, &[&str]); 10] = [
    (
        fixture!("desktop.json"),
        &[
            r"图书: -e SHELF=café -e PORT=81 -- npx -y shelf-server 'D:\Old Books'",
            "blank-url: -- uvx shelf",
            "one-line: -- npx -y shelf-server",
            "front desk: http://localhost:7001/mcp",
            "socket! the ws transport is not supported",
            "bad-args! args must be a list of strings",
        ],
    ),
    (
        fixture!("claude-code.json"),
        &[
            "loans: --transport http --header 'X-Branch: <BRANCH>' http://localhost:7001/mcp",
            "shelf (/srv/app): -- node shelf.js",
        ],
    ),
    (
        fixture!("vscode.json"),
        &["loans: --header 'Authorization: Bearer <card>' http://localhost:7001/sse"],
    ),
    (
        fixture!("gemini.json"),
        &[
            "loans: --transport http http://localhost:7001/mcp",
            "shelf: -e KEY=<SHELF_KEY> --cwd stacks -- python shelf.py",
        ],
    ),
    (
        fixture!("zed.json"),
        &["shelf: -- python shelf.py", "nested: -e A=1 -- node shelf.js", "ext! no command or URL"],
    ),
    (
        fixture!("codex.toml"),
        &[
            "shelf: -e SHELF=top -- python shelf.py",
            "loans: --header 'X-Branch: north' --header 'X-Card: <CARD>' \
             --header 'Authorization: Bearer <LOANS_TOKEN>' http://localhost:7001/mcp",
        ],
    ),
    (
        fixture!("server.json"),
        &[
            "shelf-streamable-http: --transport http --header 'Authorization: Bearer <token>' \
             https://shelf.example/north/mcp",
            "shelf-npm: -e SHELF_KEY=<SHELF_KEY> -- npx -y @example/shelf@1.4.0 <folder> --rows 20 --read-only",
            "shelf-pypi: -- uvx shelf@1.4.0 --quiet",
            "shelf-oci: -e MODE=read -- docker run -i --rm -e MODE example/shelf:1.4.0",
            "shelf-mcpb! mcpb packages have to be installed by hand",
        ],
    ),
    (r#"{"mcpServers": {"loans": {"serverUrl": "http://h/mcp"}}}"#, &["loans: http://h/mcp"]),
    (
        r#"{"type": "streamable-http", "url": "http://localhost:7001/mcp"}"#,
        &["localhost:7001: --transport http http://localhost:7001/mcp"],
    ),
    (
        r#""shelf": {"command": ["node", "s.js"], "environment": {"A": "1"}},"#,
        &["shelf: -e A=1 -- node s.js"],
    ),
];

#[test]
fn every_layout_is_read_however_it_was_saved() {
    for (text, expected) in LAYOUTS {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let spaced = format!("\n\n{}\n\n", text.replace("  ", "\t"));
        let fenced = format!("```json\n{}\n```\n", text.replace("npx -y", "npx\u{a0}-y"));
        for saved in [text, &from_windows, &spaced, &fenced] {
            assert_eq!(described(saved), expected);
        }
    }
}

#[test]
fn placeholders_carry_what_the_file_says_of_them() {
    let entries = read(fixture!("vscode.json").as_bytes()).unwrap().entries;
    let card = &entries[0].placeholders[0];
    assert_eq!((card.description.as_deref(), card.secret), (Some("Library card"), true));
    assert_eq!(entries[0].fill(&|_| None), Err(FillError::Missing(vec!["card".into()])));
    assert!(matches!(
        entries[0].fill(&|_| Some("a\r\nHost: b".into())),
        Err(FillError::Invalid(_))
    ));
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_its_line_and_cause() {
    let refusal = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert!(refusal(b"{\n \"a\": 1\n \"b\": 2}").contains("omma"));
    let path = refusal(b"{\n\n \"command\": \"C:\\Users\"}");
    assert!(path.starts_with("line 3,") && path.contains("backslash"), "{path}");
    assert!(refusal(b"[mcp_servers.a]\ncommand = oops").starts_with("line 2, column 11"));
    assert!(refusal(b"{\n\"caf\xe9\": 1}").starts_with("line 2 is not UTF-8"));
    assert!(refusal("{\"a\":".repeat(100_000).as_bytes()).contains("depth"));
    assert_eq!(read(b"{\"theme\": \"dark\"}"), Err(ImportError::NoServers));
    assert_eq!(read(&vec![b' '; MAX_BYTES + 1]), Err(ImportError::TooLarge));
}

#[test]
fn a_path_whose_backslashes_became_escapes_is_not_started() {
    let skipped = read(br#"{"command": "node", "args": ["C:\new\tool.js"]}"#).unwrap().skipped;
    assert!(skipped[0].reason.contains("backslash"));
}

#[test]
fn damage_never_yields_an_entry_without_a_program() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..3_000 {
        let mut bytes = LAYOUTS[rng.usize(..LAYOUTS.len())].0.as_bytes().to_vec();
        let at = rng.usize(..bytes.len());
        let until = (at + rng.usize(..12)).min(bytes.len());
        bytes.splice(at..until, rng.choice(*b"\"{}[],$\\ 0\xff"));
        for entry in read(&bytes).unwrap_or_default().entries {
            assert_ne!(to_arguments(&entry.target).last().unwrap(), "--");
        }
    }
}

#[test]
fn an_entry_with_endless_placeholders_is_skipped() {
    let words: String = (0..20_000).map(|number| format!("${{V{number}}}")).collect();
    let file = format!(r#"{{"name": "s", "command": "s", "args": ["{words}"]}}"#);
    assert_eq!(described(&file), ["s! it has over 200 placeholders"]);
}

fn only(file: &Value, path: &str) -> Entry {
    super::read(file.to_string().as_bytes(), path).unwrap().entries.remove(0)
}

#[test]
fn a_variable_of_the_entry_itself_is_left_for_its_program() {
    let file = |value| json!({ "name": "s", "command": "r", "args": ["A:${A}", "${B}"], "env": { "A": value } });
    assert_eq!(described(&file("${C}").to_string()), ["s: -e A=<C> -- r A:${A} <B>"]);
    assert_eq!(described(&file("${A}").to_string()), ["s: -e A=<A> -- r A:<A> <B>"]);
}

#[test]
fn only_gemini_expands_a_variable_without_braces() {
    let args = ["--key=$KEY/x", "$1 $ $$", "$low", "${P:-$Q}"];
    let file = json!({ "mcpServers": { "s": { "command": "s", "args": args } } });
    let words = |path| {
        let entry = only(&file, path);
        let target = entry.fill(&|name| (name == "KEY").then(|| "k".to_owned())).unwrap();
        to_arguments(&target.filled())[2..].join("|")
    };
    assert_eq!(words("/p/.gemini/settings.json"), "--key=k/x|$1 $ $$|$low|$Q");
    assert_eq!(words("/p/.mcp.json"), "--key=$KEY/x|$1 $ $$|$low|$Q");

    let remote = |member: &str| json!({ member: "http://h", "headers": { "A": "Bearer $TOKEN" } });
    assert_eq!(only(&remote("httpUrl"), "").placeholders[0].name, "TOKEN");
    let unknown = only(&remote("url"), "");
    assert!(unknown.placeholders.is_empty() && unknown.notes[0].contains("without braces"));
}

#[test]
fn every_setting_that_is_not_used_is_named_without_its_value() {
    for (members, expected) in [
        (
            json!({ "oauth": { "clientId": "sesame" } }),
            "oauth.clientId is not used; in its place, use --sign-in --client-id",
        ),
        (json!({ "auth": { "CLIENT_SECRET": "sesame" } }), "--client-secret"),
        (json!({ "oauth": { "callback_port": 1 } }), "--callback-url"),
        (
            json!({ "headersHelper": "sesame" }),
            "headersHelper is not used; in its place, use --header",
        ),
        (json!({ "startup_timeout_sec": 9 }), "--connect-timeout"),
        (json!({ "envFile": "sesame" }), "envFile is not used"),
        (json!({ "ofTomorrow": { "a": "sesame" } }), "ofTomorrow is not used"),
        (json!({ "command": "s", "url": "", "sandboxEnabled": true }), "no sandbox"),
        (json!({ "command": "s", "url": "", "env": { "A": null } }), "--clean-env"),
        (json!({ "command": "${config:python}", "url": "" }), "only the editor"),
    ] {
        let mut server =
            json!({ "url": "http://h", "description": "d", "autoApprove": ["a"], "cwd": "" });
        server.as_object_mut().unwrap().extend(members.as_object().cloned().unwrap());
        let notes = only(&server, "").notes;
        assert!(notes.len() == 1 && notes[0].contains(expected), "{server}: {notes:?}");
        assert!(!notes[0].contains("sesame"));
    }
}

fn package(members: Value) -> String {
    let mut package = json!({ "registryType": "npm", "identifier": "p", "version": "1" });
    package.as_object_mut().unwrap().extend(members.as_object().cloned().unwrap());
    json!({ "name": "a/s", "packages": [package] }).to_string()
}

#[test]
fn a_package_comes_from_its_own_registry_by_the_runner_that_it_names() {
    for (kind, hint, registry, expected) in [
        ("npm", "", "https://r.test/npm/", "s: -- npx -y --registry=https://r.test/npm p@1"),
        ("npm", "bunx", "https://r.test", "s: -e BUN_CONFIG_REGISTRY=https://r.test -- bunx p@1"),
        ("npm", "pnpm", "", "s: -- pnpm dlx p@1"),
        ("npm", "yarn", "https://r.test", "s: -- npx -y --registry=https://r.test p@1"),
        ("npm", "rm", "", "s: -- npx -y p@1"),
        ("pypi", "uvx", "https://r.test", "s: -- uvx --index-url=https://r.test/simple p@1"),
        ("pypi", "pipx", "https://r.test/i/", "s: -- pipx run --index-url=https://r.test/i/ p==1"),
        (
            "nuget",
            "",
            "https://r.test",
            "s: -- dnx --yes --source=https://r.test/v3/index.json p@1",
        ),
        ("oci", "podman", "https://r.test:5000", "s: -- podman run -i --rm r.test:5000/p:1"),
        ("npm", "", "--call=x", "s! its registryBaseUrl is not an http or https URL"),
    ] {
        let file = package(
            json!({ "registryType": kind, "runtimeHint": hint, "registryBaseUrl": registry }),
        );
        assert_eq!(described(&file), [expected]);
        for entry in read(file.as_bytes()).unwrap().entries {
            assert_eq!(entry.notes.is_empty(), !["yarn", "rm"].contains(&hint), "{file}");
        }
    }
}

#[test]
fn a_flag_with_no_value_is_passed_or_named_as_left_out() {
    for (mut argument, expected) in [
        (json!({ "description": "d" }), " --f"),
        (json!({ "isRequired": true }), " --f"),
        (json!({ "value": "" }), " --f"),
        (json!({ "isRequired": true, "format": "boolean", "description": "d" }), " --f"),
        (json!({ "isRequired": true, "description": "d" }), " --f <f>"),
        (json!({ "isRequired": false }), ""),
        (json!({ "valueHint": "port" }), ""),
    ] {
        (argument["type"], argument["name"]) = ("named".into(), "--f".into());
        let file = package(json!({ "packageArguments": [argument] }));
        assert_eq!(described(&file), [format!("s: -- npx -y p@1{expected}")]);
        let notes = read(file.as_bytes()).unwrap().entries.remove(0).notes;
        assert_eq!(notes == ["the optional argument --f is left out"], expected.is_empty());
    }
}
