use super::*;
use crate::config::command_line::to_arguments;
use crate::config::words::join;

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
        &[
            "loans: --transport sse --header 'Authorization: Bearer <card>' http://localhost:7001/sse",
        ],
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
            "shelf-npm: -e SHELF_KEY=<SHELF_KEY> -- npx -y @example/shelf@1.4.0 <folder> --rows 20",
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
