//! The YAML at the top of a `SKILL.md`, against the JSON that its entry gives for it.

use serde_json::Value;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

const MOST_LEVELS: usize = 64;

/// The error follows the file's name.
pub fn compare(file: &[u8], listed: &Value) -> Result<(), String> {
    let text = str::from_utf8(file).map_err(|_| "is not UTF-8")?;
    let yaml =
        between_dashes(text).ok_or("does not begin with frontmatter between lines of ---")?;
    let Some(Yaml::Hash(fields)) = load(yaml)?.pop() else {
        return Err("has frontmatter that is not a mapping of names to values".into());
    };
    let differs = |name: &str| format!("has another `{name}` in its frontmatter than its entry");
    let mut names = Vec::new();
    for (name, value) in &fields {
        let name = key(name);
        if !listed.get(&name).is_some_and(|listed| is_same(value, listed)) {
            return Err(differs(&name));
        }
        names.push(name);
    }
    names.sort();
    let mut listed = listed.as_object().into_iter().flat_map(|it| it.keys());
    listed.find(|name| names.binary_search(name).is_err()).map_or(Ok(()), |it| Err(differs(it)))
}

fn between_dashes(text: &str) -> Option<&str> {
    let (first, rest) = text.trim_start_matches('\u{feff}').split_once('\n')?;
    let mut length = 0;
    for line in rest.split_inclusive('\n').filter(|_| first.trim_end() == "---") {
        if line.trim_end() == "---" {
            return Some(&rest[..length]);
        }
        length += line.len();
    }
    None
}

/// The loader recurses, and copies what an alias names, so both are looked for first.
fn load(yaml: &str) -> Result<Vec<Yaml>, String> {
    let invalid = |error: yaml_rust2::ScanError| {
        let (line, cause) = (error.marker().line() + 1, error.info());
        format!("has frontmatter that is not YAML, at line {line}: {cause}")
    };
    let (mut parser, mut levels) = (Parser::new_from_str(yaml), 0);
    loop {
        match parser.next_token().map_err(invalid)?.0 {
            Event::StreamEnd => return YamlLoader::load_from_str(yaml).map_err(invalid),
            Event::Alias(_) => {
                return Err(
                    "has a YAML alias in its frontmatter, which the official SDK refuses".into()
                );
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if levels == MOST_LEVELS => {
                return Err(format!("has frontmatter that is over {MOST_LEVELS} levels deep"));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => levels += 1,
            Event::SequenceEnd | Event::MappingEnd => levels -= 1,
            _ => {}
        }
    }
}

fn key(name: &Yaml) -> String {
    match name {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        _ => String::new(),
    }
}

fn is_same(yaml: &Yaml, json: &Value) -> bool {
    match (yaml, json) {
        (Yaml::String(text), Value::String(listed)) if text == listed => true,
        // YAML has these spellings too, and the loader leaves them as text.
        (Yaml::String(text), Value::Null) => matches!(text.as_str(), "Null" | "NULL"),
        (Yaml::Boolean(flag), Value::Bool(listed)) => flag == listed,
        // A server in JavaScript lists 1.0 as 1.
        (Yaml::Integer(number), _) => json.as_f64() == Some(*number as f64),
        (Yaml::Real(_), Value::Number(listed)) => yaml.as_f64() == listed.as_f64(),
        (Yaml::Null, Value::Null) => true,
        (Yaml::Array(list), Value::Array(listed)) => {
            list.len() == listed.len() && list.iter().zip(listed).all(|(a, b)| is_same(a, b))
        }
        (Yaml::Hash(fields), Value::Object(listed)) => {
            let is_listed =
                |(name, value)| listed.get(&key(name)).is_some_and(|it| is_same(value, it));
            fields.len() == listed.len() && fields.iter().all(is_listed)
        }
        _ => false,
    }
}
