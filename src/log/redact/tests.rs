use serde_json::json;

use super::*;
use crate::wire::seam::{HttpHead, HttpRequest};

fn knowing(values: &[&str]) -> Secrets {
    let mut secrets = Secrets::default();
    values.iter().for_each(|value| secrets.add(value));
    secrets
}

#[test]
fn a_secret_is_masked_however_it_is_escaped() {
    let secrets = knowing(&["Bearer a/\"é z"]);
    for spelling in [
        "a/\"é z",
        r#"a/\"é z"#,
        r#"a\/\"é z"#,
        r#"a/\"\u00e9 z"#,
        r#"a/\\\"é z"#,
        "a%2F%22%C3%A9+z",
        "a%2F%22%C3%A9%20z",
    ] {
        assert_eq!(secrets.text(&format!("<{spelling}>")), "<[redacted]>", "{spelling}");
    }
}

#[test]
fn secrets_that_overlap_leave_no_part_behind() {
    let secrets = knowing(&["abcd", "abcdefgh", "abcdx", "ghijk"]);
    assert_eq!(secrets.text("abcdefghijk abcdz abc"), "[redacted] [redacted]z abc");
    assert_eq!(secrets.cut_text("see ab abcdef"), "see ab [redacted]");
}

#[test]
fn a_launch_gives_up_its_values_but_not_its_commonplaces() {
    let words = "srv --api-key hunter --db=pg://u:p%40ssw@h/d --port 8080 x9Yz01234567890abcdefg";
    let env = [("DEBUG", "1"), ("MODE", "production"), ("USE_AUTH", "true"), ("PIN", "4711")];
    let env = env.into_iter().chain([("TENANT", "acme-corp-7"), ("PEM", "line/one=\nline/two=")]);
    let mut secrets = Secrets::default();
    secrets.add_launch(&Launch {
        argv: words.split(' ').map(str::to_owned).collect(),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        cwd: None,
    });
    for secret in ["hunter", "p@ssw", "x9Yz01234567890abcdefg", "4711", "acme-corp-7", "line/two="]
    {
        assert_eq!(secrets.text(secret), MASK, "{secret}");
    }
    let harmless = "srv 1 production true 8080 pg://u";
    assert_eq!(secrets.text(harmless), harmless);
}

#[test]
fn an_exchange_keeps_everything_but_its_credentials() {
    let url = "https://h.example/s/k3y0123456789abcdefghij/mcp?api_key=xy&page=2";
    let request = HttpRequest::new("POST", url)
        .with("Authorization", "Bearer t")
        .with("X-Tenant", "acme-corp-7")
        .with("Accept", "application/json");
    let mut secrets = Secrets::default();
    secrets.add_endpoint(url, &request.headers);
    let mut head = HttpHead::default();
    head.headers.set("set-cookie", "sid=1");
    head.headers.set("access-control-allow-credentials", "true");

    let masked = secrets.exchange(&Exchange { request, head: Some(head), failure: None });
    assert_eq!(masked.request.url, "https://h.example/s/[redacted]/mcp?api_key=[redacted]&page=2");
    let lines = [masked.request.headers.0, masked.head.unwrap().headers.0].concat();
    let values: Vec<_> = lines.iter().map(|(_, value)| value).collect();
    assert_eq!(values, ["Bearer [redacted]", MASK, "application/json", MASK, "true"]);
}

#[test]
fn a_named_value_is_then_known_without_its_name() {
    let mut secrets = Secrets::default();
    secrets.add_named_in(br#"{"password":"h\u00fcnter2","token":"string"} secret=a%2Fb-123"#);
    assert_eq!(secrets.text("hünter2 string a/b-123"), "[redacted] string [redacted]");
}

#[test]
fn json_stays_json_and_loses_the_secret() {
    let pieces = ["token", "=", ":", "\"", "\\", " ", ",", "}", "//", "@", "'", "\n", "文", "v-1"];
    let mut random = fastrand::Rng::with_seed(7);
    let secret = "s3\"cr/et";
    let secrets = knowing(&[secret]);
    for _ in 0..3_000 {
        let mut text =
            || -> String { (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect() };
        let inner = json!({ text(): text(), "token": text(), "echo": secret });
        let outer = json!([text(), { text(): inner.to_string() }, inner]).to_string();
        let masked = secrets.line(&outer);
        assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{outer}\n{masked}");
        assert!(!masked.contains("cr/et"), "{masked}");
    }
}
