//! The YAML at the top of a `SKILL.md`, against the JSON that its entry gives for it.

use serde_json::Value;

/// Far more than its fields need. The parser's time is not linear in its nesting.
const MOST_BYTES: usize = 32 << 10;

/// The error follows the file's name.
pub fn compare(file: &[u8], listed: &Value) -> Result<(), String> {
    let text = str::from_utf8(file).map_err(|_| "is not UTF-8")?;
    let yaml = up_to_dashes(text).ok_or("does not begin with frontmatter between lines of ---")?;
    if yaml.len() > MOST_BYTES {
        return Err(format!(
            "has frontmatter over {} KiB, which is not compared",
            MOST_BYTES >> 10
        ));
    }
    let own: Value = yaml_serde::from_str(yaml)
        .map_err(|error| format!("has frontmatter that is not YAML: {error}"))?;
    let fields =
        own.as_object().ok_or("has frontmatter that is not a mapping of names to values")?;
    let mut names = fields.keys().chain(listed.as_object().into_iter().flat_map(|it| it.keys()));
    let differs = |name: &&String| !fields.get(*name).zip(listed.get(*name)).is_some_and(is_same);
    match names.find(differs) {
        Some(name) => Err(format!("has another `{name}` in its frontmatter than its entry")),
        None => Ok(()),
    }
}

/// With its first line, so that an error has the file's line number.
fn up_to_dashes(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = text.split_inclusive('\n');
    let mut length = lines.next().filter(|first| first.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some(&text[..length]);
        }
        length += line.len();
    }
    None
}

fn is_same(pair: (&Value, &Value)) -> bool {
    match pair {
        // A server in JavaScript lists 1.0 as 1.
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(is_same),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(name, it)| b.get(name).is_some_and(|b| is_same((it, b))))
        }
        (a, b) => a == b,
    }
}
