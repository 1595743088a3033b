//! A JSON Web Token that something else has put in a file.

use std::path::Path;
use std::rc::Rc;

use crate::oauth::TokenSource;

/// A platform replaces a workload's token while it runs, so the file is read for each use.
pub fn source(path: &Path) -> Result<TokenSource, String> {
    let first = read(path).map_err(|why| format!("{}: {why}", path.display()))?;
    let path = path.to_owned();
    Ok(Rc::new(move || {
        // A pipe can be read only once.
        let latest = if path.is_file() { read(&path).ok() } else { None };
        latest.unwrap_or_else(|| first.clone())
    }))
}

/// The shape is checked so that a wrong file, such as a key, is sent nowhere.
fn read(path: &Path) -> Result<String, String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let token = text.trim_start_matches('\u{feff}').trim();
    let is_compact = token.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.=".contains(&it));
    if is_compact && matches!(token.split('.').count(), 3 | 5) {
        Ok(token.to_owned())
    } else {
        Err("expected one JSON Web Token and nothing else".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_token_is_used_and_anything_else_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let write = |text: &str| std::fs::write(file.path(), text).unwrap();
        write("\u{feff}a.b.c\r\n");
        let token = source(file.path()).unwrap();
        assert_eq!(token(), "a.b.c");
        write("d.e.f");
        assert_eq!(token(), "d.e.f");
        for wrong in ["", "-----BEGIN PRIVATE KEY-----", r#"{"token":"a.b.c"}"#] {
            write(wrong);
            assert!(source(file.path()).is_err_and(|why| why.contains("one JSON Web Token")));
            assert_eq!(token(), "a.b.c");
        }
    }
}
