//! Folders as people type them, as the result of `roots/list`.

use serde_json::{Value, json};
use url::Url;

/// One absolute path or URI on each line. A URI goes as typed, so that a server can be tried with
/// a wrong one.
pub fn result(typed: &str) -> Result<Value, String> {
    let lines =
        typed.lines().map(|line| line.trim_start_matches('\u{feff}').trim().trim_matches('"'));
    let root = |(index, line): (usize, &str)| {
        let uri = uri_of(line).ok_or_else(|| {
            format!(
                "Line {} is neither an absolute path, such as /srv or C:\\srv, nor a URI.",
                index + 1
            )
        })?;
        let name = line.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(line);
        Ok(json!({ "uri": uri, "name": name }))
    };
    let roots = lines.enumerate().filter(|(_, line)| !line.is_empty()).map(root);
    Ok(json!({ "roots": roots.collect::<Result<Vec<_>, String>>()? }))
}

fn uri_of(line: &str) -> Option<String> {
    let separators: &[char] = match line.as_bytes() {
        [b'/', ..] => &['/'],
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => &['/', '\\'],
        _ => return Url::parse(line).is_ok().then(|| line.to_owned()),
    };
    let mut url = Url::parse("file:///").ok()?;
    url.path_segments_mut().ok()?.extend(line.split(separators).filter(|part| !part.is_empty()));
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_any_system_become_file_uris() {
        let typed = "\u{feff}/srv/my 100% #1/\r\n\r\n\"C:\\work\\报告\"\n file:///as%20typed ";
        let roots = json!({ "roots": [
            { "uri": "file:///srv/my%20100%25%20%231", "name": "my 100% #1" },
            { "uri": "file:///C:/work/%E6%8A%A5%E5%91%8A", "name": "报告" },
            { "uri": "file:///as%20typed", "name": "as%20typed" },
        ] });
        assert_eq!(result(typed), Ok(roots));
    }

    #[test]
    fn a_relative_path_is_refused_with_its_line() {
        assert!(result("/srv\n\n~/notes").unwrap_err().starts_with("Line 3 "));
    }
}
