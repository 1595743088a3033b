//! Reads a tests file. Whatever could be a mistake is refused with its line, before anything is sent.

use std::time::Duration;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value, json};

use super::ask::Ask;
use super::expect::Matching;
use super::syntax::{self, BOM, Member, Mistake, members, value_of};
use super::{FORMAT, QUESTIONS, Request, Test, matcher, variables};
use crate::audit::phrases::nearest_name;
use crate::config::call::Call;
use crate::wire::json::Json;
use crate::wire::limits::TESTS_FILE_BYTES;

pub const FILE_KEYS: [&str; 3] = ["$schema", "format", "tests"];
pub const COMMON_KEYS: [&str; 2] = ["name", "expect"];
/// For every test that sends the server something.
pub const SENDING_KEYS: [&str; 4] = ["expectError", "maxMs", "capture", "answers"];
/// What a test may send, and the keys that go with each.
pub const KINDS: [(&str, &[&str]); 6] = [
    ("tool", &["arguments", "_meta"]),
    ("resource", &["_meta"]),
    ("prompt", &["arguments", "_meta"]),
    ("method", &["params"]),
    ("bytes", &[]),
    ("ask", &["expectTool", "minPassRate"]),
];

/// The error names the line and the cause.
pub fn read(text: &str) -> Result<Vec<Test>, String> {
    if text.len() > TESTS_FILE_BYTES {
        return Err(format!("it is over the limit of {} MiB", TESTS_FILE_BYTES >> 20));
    }
    let text = text.trim_start_matches(BOM);
    // As `touch` leaves it.
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    tests(text).map_err(|mistake| mistake.sentence(text))
}

/// One test's text, from brace to brace.
pub fn read_test(source: &str) -> Result<Test, String> {
    let read = |root| test(source, &root, &Matching::default());
    syntax::parse(source).and_then(|it| read(it.root)).map_err(|mistake| mistake.sentence(source))
}

fn tests(text: &str) -> Result<Vec<Test>, Mistake> {
    let root = syntax::parse(text)?.root;
    let members = members(&root, "a tests file")?;
    // First, since a newer format may have any keys.
    let format = get(&members, "format")
        .ok_or_else(|| Mistake::at(&root, format!("a tests file needs \"format\": {FORMAT}")))?;
    match value_of(format)?.as_u64() {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            let cause =
                format!("format {newer} needs a newer Loupe; this one reads format {FORMAT}");
            return Err(Mistake::at(format, cause));
        }
        _ => return Err(Mistake::at(format, format!("\"format\" must be the number {FORMAT}"))),
    }
    allow_only(&members, &FILE_KEYS)?;
    let list = get(&members, "tests").unwrap_or(&root);
    let Node::Array(list) = list else {
        return Err(Mistake::at(list, "a tests file needs a list named \"tests\""));
    };
    let (matching, mut line, mut counted) = (Matching::default(), 1, 0);
    let read = |node: &Node| {
        line += text[counted..node.start()].matches('\n').count();
        counted = node.start();
        Ok(Test { line, ..test(text, node, &matching)? })
    };
    list.elements.iter().map(read).collect()
}

fn get<'a, 'b>(members: &[Member<'a, 'b>], name: &str) -> Option<&'b Node<'a>> {
    members.iter().find(|member| member.name == name).map(|member| member.value)
}

fn allow_only(members: &[Member], keys: &[&str]) -> Result<(), Mistake> {
    match members.iter().find(|member| !keys.contains(&member.name)) {
        Some(Member { name, start, .. }) => {
            Err(Mistake(*start, format!("unknown key {name:?}{}", nearest_name(name, keys))))
        }
        None => Ok(()),
    }
}

fn string(member: &Member) -> Result<String, Mistake> {
    match member.value {
        Node::StringLit(text) => Ok(text.value.to_string()),
        other => Err(Mistake::at(other, format!("{:?} must be a string", member.name))),
    }
}

fn test(text: &str, node: &Node, matching: &Matching) -> Result<Test, Mistake> {
    let members = members(node, "a test")?;
    let mut test = Test::new(request(node, &members)?);
    test.source = node.text(text).to_owned();
    for member in &members {
        let value = member.value;
        match member.name {
            "name" => test.name = string(member)?,
            "expect" => test.expect.extend(expectations(value, matching)?),
            "expectError" => match value_of(value)? {
                Value::Bool(flag) => test.expects_error = flag,
                code if code.is_i64() => {
                    test.expects_error = true;
                    test.expect.push(("$.code".to_owned(), code.into()));
                }
                _ => {
                    return Err(Mistake::at(
                        value,
                        "\"expectError\" must be true or an error's code",
                    ));
                }
            },
            "maxMs" => match value_of(value)?.as_u64() {
                Some(millis @ 1..=86_400_000) => {
                    test.time_limit = Some(Duration::from_millis(millis))
                }
                _ => {
                    return Err(Mistake::at(
                        value,
                        "\"maxMs\" must be a whole number from 1 to 86400000",
                    ));
                }
            },
            "capture" => test.capture = captures(value, matching)?,
            "answers" => test.answers = answers(value)?,
            _ => {}
        }
    }
    test.variables = variables::used_by(&test);
    Ok(test)
}

fn request(node: &Node, members: &[Member]) -> Result<Request, Mistake> {
    let own_keys = KINDS.iter().flat_map(|(kind, own)| [kind].into_iter().chain(*own));
    allow_only(
        members,
        &Vec::from_iter(COMMON_KEYS.iter().chain(&SENDING_KEYS).chain(own_keys).copied()),
    )?;
    let own_of = |name: &str| KINDS.iter().find(|(kind, _)| *kind == name).map(|(_, own)| *own);
    let Some((kind, own)) = members.iter().find_map(|it| Some((it, own_of(it.name)?))) else {
        let kinds = KINDS.map(|(kind, _)| kind).join(", ");
        return Err(Mistake::at(node, format!("a test needs one of these keys: {kinds}")));
    };
    let sending: &[&str] = if kind.name == "ask" { &[] } else { &SENDING_KEYS };
    let fits =
        |name| [&[kind.name], own, &COMMON_KEYS, sending].iter().any(|it| it.contains(&name));
    if let Some(stray) = members.iter().find(|member| !fits(member.name)) {
        return Err(Mistake(
            stray.start,
            format!("{:?} does not go with {:?}", stray.name, kind.name),
        ));
    }
    let subject = string(kind)?;
    let (method, key) = match kind.name {
        "tool" => ("tools/call", "name"),
        "prompt" => ("prompts/get", "name"),
        "resource" => ("resources/read", "uri"),
        "method" => {
            let params = get(members, "params").map(value_of).transpose()?;
            return Ok(Request::of(Call::new(&subject, params.unwrap_or_default())));
        }
        "bytes" => return Ok(Request::Bytes(subject)),
        _ => return ask(node, members, subject).map(Request::Ask),
    };
    let mut params = Map::from_iter([(key.to_owned(), subject.into())]);
    // Some servers refuse a call without `arguments`, even for a tool that takes none.
    if kind.name == "tool" {
        params.insert("arguments".to_owned(), json!({}));
    }
    for member in members.iter().filter(|member| own.contains(&member.name)) {
        syntax::members(member.value, &format!("{:?}", member.name))?;
        params.insert(member.name.to_owned(), value_of(member.value)?);
    }
    Ok(Request::of(Call::new(method, params.into())))
}

fn ask(node: &Node, members: &[Member], question: String) -> Result<Ask, Mistake> {
    if question.trim().is_empty() {
        return Err(Mistake::at(node, "\"ask\" is empty"));
    }
    let tool = match (get(members, "expectTool"), get(members, "expect")) {
        (Some(Node::StringLit(name)), _) => Some(name.value.to_string()),
        (Some(Node::NullKeyword(_)), None) => None,
        (Some(Node::NullKeyword(_)), Some(expect)) => {
            return Err(Mistake::at(
                expect,
                "\"expect\" is about a call, and \"expectTool\" is null",
            ));
        }
        (other, _) => {
            let cause = "\"ask\" needs \"expectTool\": a tool's name, or null for none";
            return Err(Mistake::at(other.unwrap_or(node), cause));
        }
    };
    let mut min_pass_rate = 1.0;
    if let Some(node) = get(members, "minPassRate") {
        let rate = value_of(node)?.as_f64().filter(|rate| *rate > 0.0 && *rate <= 1.0);
        let cause = "\"minPassRate\" must be a number above 0, and at most 1";
        min_pass_rate = rate.ok_or_else(|| Mistake::at(node, cause))?;
    }
    Ok(Ask { question, tool, min_pass_rate })
}

fn expectations(node: &Node, matching: &Matching) -> Result<Vec<(String, Json)>, Mistake> {
    let read = |Member { name, start, value }| {
        matching.path(name).map_err(|cause| Mistake(start, cause))?;
        let expected = value_of(value)?;
        matcher::check(value, matching)?;
        Ok((name.to_owned(), expected.into()))
    };
    members(node, "\"expect\"")?.into_iter().map(read).collect()
}

fn captures(node: &Node, matching: &Matching) -> Result<Vec<(String, String)>, Mistake> {
    let read = |member: Member| {
        if !variables::is_name(member.name) {
            let cause =
                "cannot name a variable; use letters, digits, _, - and ., and begin with a letter";
            return Err(Mistake(member.start, format!("{:?} {cause}", member.name)));
        }
        let path = string(&member)?;
        matching.path(&path).map_err(|cause| Mistake::at(member.value, cause))?;
        Ok((member.name.to_owned(), path))
    };
    members(node, "\"capture\"")?.into_iter().map(read).collect()
}

fn answers(node: &Node) -> Result<Vec<(String, Json)>, Mistake> {
    let (members, mut answers) = (members(node, "\"answers\"")?, Vec::new());
    allow_only(&members, &QUESTIONS.map(|(key, _)| key))?;
    for (key, method) in QUESTIONS {
        let Some(list) = get(&members, key) else { continue };
        let Node::Array(list) = list else {
            return Err(Mistake::at(
                list,
                format!("{key:?} must be a list, with an answer for each question"),
            ));
        };
        for node in &list.elements {
            let answer = match (key, value_of(node)?) {
                ("sampling", Value::String(text)) => {
                    let content = json!({ "type": "text", "text": text });
                    json!({ "role": "assistant", "content": content, "model": "scripted", "stopReason": "endTurn" })
                }
                ("elicitation", answer) if !answer["action"].is_string() => {
                    let example = r#"{"action": "accept", "content": {…}}"#;
                    return Err(Mistake::at(
                        node,
                        format!("an answer to elicitation is like {example}"),
                    ));
                }
                (_, answer) if answer.is_object() => answer,
                _ => return Err(Mistake::at(node, "an answer must be an object")),
            };
            answers.push((method.to_owned(), answer.into()));
        }
    }
    Ok(answers)
}
