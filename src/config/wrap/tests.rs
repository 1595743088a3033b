use fastrand::Rng;

use super::file::{Action, Edited, Job, Outcome, WrapError};
use super::*;
use crate::config::import;
use crate::config::target::Address;

const PROGRAM: &str = "/bin/mcp-loupe";

fn run(action: Action, text: &str, server: Option<&str>) -> Result<Edited, WrapError> {
    Job { action, path: "", program: PROGRAM, server }.run(text)
}

fn wrap(text: &str) -> String {
    run(Action::Wrap, text, None).unwrap_or_else(|error| panic!("{error}\n{text}")).text
}

fn unwrap(text: &str) -> String {
    run(Action::Unwrap, text, None).unwrap_or_else(|error| panic!("{error}\n{text}")).text
}

fn launches(text: &str) -> Vec<Launch> {
    let entries = import::read(text.as_bytes(), "").unwrap().entries.into_iter();
    let launch = |address| if let Address::Command(it) = address { Some(it) } else { None };
    entries.filter_map(|entry| launch(entry.target.address)).collect()
}

#[test]
fn only_the_command_and_the_start_of_its_list_change() {
    for (before, after) in [
        (
            r#"{"command": "node", "args": [/* c */ "${A}", 1]}"#,
            r#"{"command": "/bin/mcp-loupe", "args": ["record", "--", "node", /* c */ "${A}", 1]}"#,
        ),
        (
            "{\"command\": [\r\n\t\"s\"\r\n]}",
            "{\"command\": [\r\n\t\"/bin/mcp-loupe\",\r\n\t\"record\",\r\n\t\"--\",\r\n\t\"s\"\r\n]}",
        ),
        (
            r#"{"command": "npx -y s"}"#,
            r#"{"command": "/bin/mcp-loupe", "args": [ "record","--","npx","-y","s"]}"#,
        ),
        (
            "[mcp_servers]\n  a.command = 'C:\\s' # c\n",
            "[mcp_servers]\n  a.command = \"/bin/mcp-loupe\"\n  a.args = [\"record\",\"--\",'C:\\s'] # c\n",
        ),
        (
            r#"{"servers": {"a": {"command": "~/s", "args": []}}}"#,
            r#"{"servers": {"a": {"command": "/bin/mcp-loupe", "args": ["record", "--", "~/s"]}}}"#,
        ),
    ] {
        assert_eq!(wrap(before), after);
        assert_eq!(unwrap(after), before);
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// The members of an entry with a command, in any of the forms that the importer reads.
fn random_members(rng: &mut Rng, is_toml: bool) -> Vec<(&'static str, String)> {
    let gaps: &[&str] = match is_toml {
        true => &["", " ", "\n  ", " # a, ] \"b\"\n", "\n\n\t"],
        false => &["", " ", "\n  ", " // a, ] \"b\"\n", "/* , */", "\n\n\t"],
    };
    let programs =
        [r#""node""#, r#""C:\\My Tools\\s.exe""#, r#""\u0073""#, r#""${BIN}/图""#, "'s'"];
    let words =
        [r#""--""#, r#""record""#, r#""a b""#, r#""${env:K}""#, "7", "true", "'],'", r#""""#];
    let list = |rng: &mut Rng, first: Option<&str>| {
        let rest: Vec<_> = (0..rng.usize(..3)).map(|_| pick(rng, &words)).collect();
        let spaced = |word| format!("{}{word}{}", pick(rng, gaps), pick(rng, gaps));
        let elements: Vec<_> = first.into_iter().chain(rest).map(spaced).collect();
        let comma = if elements.is_empty() { "" } else { pick(rng, &["", ","]) };
        format!("[{}{comma}{}]", elements.join(","), pick(rng, gaps))
    };
    let program = pick(rng, &programs);
    let lines = [r#""npx -y s""#, r#""s 'a b' c""#, r#""s \"a b\"""#, r#"'s "a b" c'"#];
    let mut members = match rng.usize(..5) {
        0 => vec![("command", program.to_owned())],
        1 => vec![("command", pick(rng, &lines).to_owned())],
        2 => vec![("command", list(rng, Some(program)))],
        3 => vec![("command", list(rng, Some(program))), ("args", list(rng, None))],
        _ => vec![("command", program.to_owned()), ("args", list(rng, None))],
    };
    if !is_toml && members.len() == 1 && rng.bool() {
        members.push(("args", "null".to_owned()));
    }
    members.extend(rng.bool().then(|| ("cwd", r#""${workspaceFolder}""#.to_owned())));
    rng.shuffle(&mut members);
    members
}

fn random_json(rng: &mut Rng) -> String {
    let gaps = ["", " ", "\n    ", " // c, {\n", " /* c */ "];
    let entry = |number| {
        let members = random_members(rng, false);
        let is_nested = rng.bool() && members.iter().any(|it| it.1 == "\"node\"");
        let member = |(name, value): (&str, String)| {
            let name = if is_nested && name == "command" { "path" } else { name };
            let [a, b, c] = [(); 3].map(|()| pick(rng, &gaps));
            format!("{a}\"{name}\":{b}{value}{c}")
        };
        let members = members.into_iter().map(member).collect::<Vec<_>>().join(",");
        match is_nested {
            true => format!("\"s{number}\": {{\"command\": {{{members}}}}}"),
            false => format!("\"s{number}\": {{{members}}}"),
        }
    };
    let entries = (0..3).map(entry).collect::<Vec<_>>().join(",\n");
    let layouts = [
        "{\"mcpServers\": {@}}",
        "// é\n{\"mcp\": {\"servers\": {@,}}}\n",
        "{\"context_servers\": {\"s0\": {\"command\": \"overridden\"}, @}}",
        "{\"projects\": {\"/p\": {\"mcpServers\": {@}}}}",
        "{\"mcp\": {@}}",
        "```json\n{@}\n```\n",
        "@",
    ];
    pick(rng, &layouts).replace('@', &entries)
}

fn random_toml(rng: &mut Rng) -> String {
    let style = rng.usize(..4);
    let entry = |number| {
        let members = random_members(rng, true).into_iter();
        let end = pick(rng, &["\n", " # c\n", "\n\n  "]);
        let joined = |front: &str, between| {
            members
                .map(|(name, value)| format!("{front}{name} = {value}"))
                .collect::<Vec<_>>()
                .join(between)
        };
        match style {
            0 => format!("[mcp_servers.s{number}]\n{}", joined("", end)),
            1 => format!("[[mcp_servers]]\nname = 's{number}'\n{}", joined("", end)),
            2 => joined(&format!("mcp_servers.\"s, {number}\"."), end),
            _ => format!("mcp_servers.s{number} = {{ {} }}", joined("", ", ")),
        }
    };
    (0..3).map(entry).collect::<Vec<_>>().join("\n") + pick(rng, &["", "\n"])
}

#[test]
fn any_file_is_wrapped_once_and_comes_back_byte_for_byte() {
    let mut rng = Rng::with_seed(15);
    for _ in 0..600 {
        let mut text = if rng.bool() { random_json(&mut rng) } else { random_toml(&mut rng) };
        let is_from_windows = rng.bool() && text.contains('\n');
        if is_from_windows {
            text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        }
        let new = wrap(&text);
        let expected: Vec<_> = launches(&text).iter().map(|it| wrapped(it, PROGRAM)).collect();
        assert_eq!((launches(&new), expected.len()), (expected, 3), "{text}\n{new}");
        assert!(!is_from_windows || !new.replace("\r\n", "").contains('\n'), "{new:?}");
        assert_eq!(wrap(&new), new);
        assert_eq!(unwrap(&new), text, "{new}");
        assert_eq!(unwrap(&text), text);
    }
}

#[test]
fn unwrapping_keeps_what_was_edited_in_between() {
    for (edited, expected) in [
        (
            r#"{"command": "/old/mcp-loupe.exe", "args": ["record", "--output", "f", /* mine */ "--", "bun", "-v"]}"#,
            r#"{"command": "bun", "args": [/* mine */ "-v"]}"#,
        ),
        (
            r#"{"command": "/bin/mcp-loupe", "args": ["record","--","s","-v"]}"#,
            r#"{"command": "s", "args": ["-v"]}"#,
        ),
        (
            r#"{"command": "/bin/mcp-loupe", "cwd": "/", "args": [ "record","--","s","-v"]}"#,
            r#"{"command": "s", "cwd": "/", "args": [ "-v"]}"#,
        ),
        (
            "{\"command\": \"/bin/mcp-loupe\", \"args\": [\n  \"record\",\n  \"--\",\n  \"s\"\n]}",
            r#"{"command": "s", "args": []}"#,
        ),
    ] {
        assert_eq!(unwrap(edited), expected);
    }
}

#[test]
fn an_entry_that_would_change_its_meaning_is_left_and_the_others_are_wrapped() {
    let text = r#"{"mcpServers": {
        "own": {"command": "${BIN}", "args": [], "env": {"BIN": "s"}},
        "spaced": {"command": "s  -v"},
        "plain": {"command": "s"}}}"#;
    let Edited { text: new, outcomes, .. } = run(Action::Wrap, text, None).unwrap();
    assert!(matches!(
        &outcomes[..],
        [(_, Outcome::Refused(_)), (_, Outcome::Refused(_)), (_, Outcome::Changed)]
    ));
    assert_eq!(new.matches(PROGRAM).count(), 1);
}

#[test]
fn an_entry_that_stands_alone_keeps_its_name() {
    let text = r#"{"command": "/usr/bin/node", "args": ["s.js"]}"#;
    let new = run(Action::Wrap, text, Some("node")).unwrap().text;
    assert_eq!(run(Action::Unwrap, &new, Some("node")).unwrap().text, text);
}
