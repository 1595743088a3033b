//! Telling a credential by its name, its shape or the text around it.

use std::ops::Range;

/// A word that ends in one of these names a credential, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 9] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "cookie",
    "credential",
    "credentials",
];
const SECRET_WORDS: [&str; 13] = [
    "key",
    "auth",
    "authorization",
    "bearer",
    "jwt",
    "pass",
    "pat",
    "pin",
    "dsn",
    "sig",
    "signature",
    "verifier",
    "assertion",
];
/// In front of such a word, as in `progressToken` and `sort_key`.
const HARMLESS_BEFORE: [&str; 11] = [
    "progress",
    "page",
    "next",
    "continuation",
    "public",
    "primary",
    "foreign",
    "sort",
    "partition",
    "cache",
    "idempotency",
];
/// At the end of a name that is about a credential and holds none, as in `token_endpoint`.
const HARMLESS_LAST: [&str; 20] = [
    "endpoint",
    "url",
    "uri",
    "server",
    "servers",
    "type",
    "method",
    "mode",
    "alg",
    "supported",
    "enabled",
    "required",
    "at",
    "in",
    "file",
    "path",
    "name",
    "limit",
    "count",
    "hint",
];
const LONGEST_NAME: usize = 80;
const LONGEST_USER_INFO: usize = 400;

/// Whether a header, variable, flag, parameter or member of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let is_in = |word: &str, list: &[&str]| list.iter().any(|it| word.eq_ignore_ascii_case(it));
    let ends_in = |word: &str, ending: &str| {
        let start = word.len().checked_sub(ending.len());
        start.is_some_and(|start| word[start..].eq_ignore_ascii_case(ending))
    };
    let (mut is_secret, mut previous) = (false, "");
    for word in words(name) {
        is_secret |= (is_in(word, &SECRET_WORDS)
            || SECRET_ENDINGS.iter().any(|ending| ends_in(word, ending)))
            && !is_in(previous, &HARMLESS_BEFORE);
        previous = word;
    }
    is_secret && !is_in(previous, &HARMLESS_LAST)
}

/// The runs of ASCII letters, split again where a capital follows a small letter.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
        let ends_word = |pair: &[u8]| {
            !pair[1].is_ascii_alphabetic()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        let length = rest.as_bytes().windows(2).position(ends_word).map_or(rest.len(), |at| at + 1);
        let word;
        (word, rest) = rest.split_at(length);
        (!word.is_empty()).then_some(word)
    })
}

/// Keys and tokens have a long unbroken run of letters and digits. Words, paths and ids do not.
pub fn looks_like_token(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= 20
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    })
}

/// A short value, a word or a small number, which turns up by chance in any text.
pub fn is_commonplace(value: &[u8]) -> bool {
    let all = |test: fn(&u8) -> bool| value.iter().all(test);
    value.len() < 6 || value.len() < 12 && (all(u8::is_ascii_alphabetic) || all(u8::is_ascii_digit))
}

/// How long the `Bearer ` or the like at the start of a value is.
pub(super) fn scheme_length(value: &[u8]) -> usize {
    let begins_value = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    ["Bearer ", "Basic ", "DPoP ", "Token "].into_iter().find(begins_value).map_or(0, str::len)
}

/// Where a text gives a credential away: `"name": "value"`, also inside a JSON string;
/// `name=value`; `Name: value`; and the password in a URL. In order, and without overlap.
pub fn named_values(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = from + memchr::memchr2(b':', b'=', &text[from..])?;
            let (before, after) = (&text[from..at], &text[at + 1..]);
            from = at + 1;
            let found = password_in_url(after).or_else(|| value_after(before, text[at], after));
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                let found = from + found.start..from + found.end;
                from = found.end;
                return Some(found);
            }
        }
    })
}

fn password_in_url(after: &[u8]) -> Option<Range<usize>> {
    let rest = after.strip_prefix(b"//")?;
    let authority = rest.iter().take(LONGEST_USER_INFO);
    let length = authority.take_while(|byte| !b"/?# \"\\\r\n".contains(byte)).count();
    let end = memchr::memrchr(b'@', &rest[..length])?;
    Some(2 + memchr::memchr(b':', &rest[..end])? + 1..2 + end)
}

fn value_after(before: &[u8], separator: u8, after: &[u8]) -> Option<Range<usize>> {
    let name_end = before.iter().rposition(|byte| !b"\"'\\ ".contains(byte))? + 1;
    let (name, closing) = before.split_at(name_end);
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let length = name.iter().rev().take(LONGEST_NAME).take_while(is_letter).count();
    let name = str::from_utf8(&name[name_end - length..]).ok().filter(|it| is_secret_name(it))?;

    let is_member = closing.starts_with(b"\"");
    let mut start = after.iter().take_while(|byte| **byte == b' ').count();
    let escapes = after[start..].iter().take_while(|byte| **byte == b'\\').count();
    let is_quoted = after.get(start + escapes) == Some(&b'"');
    let end = if is_quoted {
        start += escapes + 1;
        // That quote may have closed the string that the name stands in.
        let is_syntax = after.get(start).is_none_or(|byte| b",:]} \t\r\n".contains(byte));
        (is_member || !is_syntax).then_some(())?;
        start += scheme_length(&after[start..]);
        start + quoted_length(&after[start..], escapes)
    } else {
        (!closing.contains(&b'"')).then_some(())?;
        start += usize::from(after.get(start) == Some(&b'\''));
        start += scheme_length(&after[start..]);
        let is_part = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'\\&,;<>(){}[]".contains(byte);
        start + after[start..].iter().take_while(is_part).count()
    };

    let value = &after[start..end];
    let is_prose = separator == b':' && !is_quoted && is_commonplace(value);
    // Outside a query, a plain `key` is more often a map's.
    let is_map_key = separator == b':'
        && name.eq_ignore_ascii_case("key")
        && !str::from_utf8(value).is_ok_and(looks_like_token);
    Some(if is_prose || is_map_key { 0..0 } else { start..end })
}

/// The length of a string whose opening quote had `escapes` backslashes in front.
fn quoted_length(text: &[u8], escapes: usize) -> usize {
    let closing = memchr::memchr2_iter(b'"', b'\n', text).find_map(|at| {
        let backslashes = text[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        let is_inside = text[at] == b'"' && (backslashes + 1) % (2 * escapes + 2) == 0;
        (!is_inside).then(|| at - backslashes % (escapes + 1))
    });
    closing.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_credentials_are_told_from_names_about_them() {
        let secret = "Authorization Proxy-Authorization X-API-Key apiKey apikey Set-Cookie key \
                      access_token GITHUB_TOKEN_2 clientSecret PGPASSWORD code_verifier \
                      client_assertion SECRET_KEY_BASE X-Amz-Signature 密钥_token";
        for name in secret.split_whitespace() {
            assert!(is_secret_name(name), "{name}");
        }
        let harmless = "token_endpoint token_type authorization_servers client_secret_expires_at \
                        progressToken nextPageToken max_tokens sort_key keyword monkey author \
                        WWW-Authenticate Mcp-Session-Id PASSWORD_FILE passenger 名字 -";
        for name in harmless.split_whitespace() {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn values_are_found_in_each_way_of_writing_them() {
        let cases: [(&str, &[&str]); 11] = [
            (r#"{"access_token" : "a\"b","token_type":"Bearer"}"#, &[r#"a\"b"#]),
            (r#"{"text":"{\"API_KEY\": \"k\\\"1\",\"n\":\"2\"}"}"#, &[r#"k\\\"1"#]),
            ("grant_type=x&refresh_token=r%2F1&client_secret=s", &["r%2F1", "s"]),
            ("Authorization: Bearer abc.123\r\nHost: h", &["abc.123"]),
            ("{'password': 'hunter2'}", &["hunter2"]),
            ("postgres://ann:p@ss@db:5432/x http://h:80/a@b", &["p@ss"]),
            ("https://h/?key=abc&page=2", &["abc"]),
            (r#"{"key":"user:1","token":{"type":"string"},"pin":123456789012}"#, &[]),
            (r#"["Enter the password:","token="]"#, &[]),
            ("api_key: Your key", &[]),
            (r#"{"secret":"cut of"#, &["cut of"]),
        ];
        for (text, expected) in cases {
            let found: Vec<_> = named_values(text.as_bytes()).map(|range| &text[range]).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
