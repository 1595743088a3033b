//! The second net: credentials that a free text gives away by naming them.

use std::ops::Range;

use super::names::{hints_at_credential, is_among, last_words, names_credential};
use super::shapes::{is_commonplace, is_wordy, looks_like_token, scheme_length};
use super::unescape::colour_length;

const LONGEST_NAME: usize = 80;
const LONGEST_IN_APOSTROPHES: usize = 8_000;
/// Bounds what is searched again, after a name whose value was no credential.
const LONGEST_REJECTED: usize = 200;
const LONGEST_USER_INFO: usize = 400;

pub struct Guess<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
}

/// Finds `"name": "value"`, also inside a JSON string or with single quotes; `name=value`;
/// `Name: value`; `Bearer value`; and the password in a URL.
pub fn guesses(text: &[u8]) -> impl Iterator<Item = Guess<'_>> {
    let mut from = 0;
    let named = std::iter::from_fn(move || {
        loop {
            let at = from + memchr::memchr2(b':', b'=', &text[from..])?;
            let (before, after) = (&text[from..at], &text[at + 1..]);
            from = at + 1;
            let mut searched = 0;
            let in_url = password_in_url(after).map(|range| Guess { name: "password", range });
            if let Some(Guess { name, range }) =
                in_url.or_else(|| value_after(before, text[at], after, &mut searched))
            {
                let range = from + range.start..from + range.end;
                from = range.end;
                return Some(Guess { name, range });
            }
            from += searched.saturating_sub(LONGEST_REJECTED);
        }
    });
    let bearers = memchr::memmem::find_iter(text, "Bearer ").filter_map(|at| {
        let rest = &text[at + "Bearer ".len()..];
        let length = rest
            .iter()
            .take_while(|it| it.is_ascii_alphanumeric() || b"-._~+/=".contains(it))
            .count();
        let token = str::from_utf8(&rest[..length]).ok()?;
        // A challenge goes on with `realm=` or the like.
        let is_token = length >= 8 && !is_wordy(token) && !token.contains('=');
        let start = text.len() - rest.len();
        (is_token || looks_like_token(token))
            .then_some(Guess { name: "token", range: start..start + length })
    });
    named.chain(bearers)
}

/// The passwords in a text's URLs.
pub fn url_passwords(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memmem::find_iter(text, "://").filter_map(|at| {
        password_in_url(&text[at + 1..]).map(|range| at + 1 + range.start..at + 1 + range.end)
    })
}

/// The password of a value that is one address, also with no scheme: `root:password@tcp(db)`.
pub fn login_password(value: &str) -> Option<&str> {
    let (login, _) = value.rsplit_once('@')?;
    let (user, password) = login.split_once("://").map_or(login, |it| it.1).split_once(':')?;
    let is_login =
        !value.contains([' ', '"']) && !is_among(user, "mailto sip acct xmpp npm jsr pkg");
    // Digits in front of a slash are a port.
    let is_port = login.contains("://")
        && password.split_once('/').is_some_and(|it| it.0.parse::<u16>().is_ok());
    (is_login && !is_port).then_some(password)
}

fn password_in_url(after: &[u8]) -> Option<Range<usize>> {
    let rest = after.strip_prefix(b"//")?;
    let length =
        rest.iter().take(LONGEST_USER_INFO).take_while(|it| !b" \"'\\\r\n".contains(it)).count();
    let word = &rest[..length];
    let colon = word.iter().position(|it| b":/?#@[".contains(it)).filter(|at| word[*at] == b':')?;
    let slash = colon + word[colon..].iter().take_while(|it| !b"/?#".contains(it)).count();
    // People leave a `/` or `#` in a password unescaped. Digits in front of one are a port.
    let end = match memchr::memrchr(b'@', &word[..slash]) {
        Some(end) => end,
        None if word.get(colon + 1)?.is_ascii_digit() => return None,
        None => memchr::memchr(b'@', word)?,
    };
    (end > colon + 1 && !is_stand_in(&word[colon + 1..end])).then_some(2 + colon + 1..2 + end)
}

fn value_after<'a>(
    before: &'a [u8],
    separator: u8,
    after: &[u8],
    searched: &mut usize,
) -> Option<Guess<'a>> {
    let (name, closing) = name_at_end(before)?;
    if !hints_at_credential(name) {
        return None;
    }
    let is_member = closing.iter().any(|byte| b"\"'".contains(byte));
    let mut start = 0;
    // Go writes a header's value in a list.
    while let length @ 1.. = colour_length(&after[start..])
        .max(usize::from(matches!(after.get(start), Some(b' ' | b'['))))
    {
        start += length;
    }
    start += usize::from(after[start..].starts_with(b"b'"));
    let escapes = after[start..].iter().take_while(|byte| **byte == b'\\').count();
    let quote = after.get(start + escapes).filter(|byte| b"\"'".contains(byte));
    if quote.is_some() {
        start += escapes + 1;
        // That quote may have closed the string that the name stands in.
        if !is_member && after.get(start).is_none_or(|byte| b",:]} \t\r\n".contains(byte)) {
            return None;
        }
    }
    start += scheme_length(&after[start..]);
    let rest = &after[start..];
    let is_part = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'\\&,;<>(){}[]".contains(byte);
    let length = match quote {
        Some(quote) => quoted_length(rest, *quote, escapes),
        None => rest.iter().take_while(is_part).count(),
    };
    // A long string may hold other names, but ends where it was searched to.
    *searched = if quote.is_none() || rest.get(length).is_none() { length } else { 0 };
    // An apostrophe that nothing closes opens nothing.
    if quote == Some(&b'\'')
        && !rest[length..].starts_with(b"'")
        && !rest[length..].starts_with(b"\\")
    {
        return None;
    }
    let value = str::from_utf8(&rest[..length]).ok()?;
    let is_random = value.len() >= 8 && !is_wordy(value);
    let is_credential = match (quote, separator) {
        _ if is_stand_in(value.as_bytes()) => false,
        _ if !names_credential(name) => {
            is_among(last_words(name).1, "key sig signature")
                && looks_like_token(value)
                && !value.contains('.')
        }
        // A currency, a word of a sentence, or a setting.
        _ if is_among(name, "token auth pass pin")
            && is_commonplace(value)
            && value.starts_with(char::is_alphabetic) =>
        {
            false
        }
        (Some(_), _) => true,
        (None, _) if rest.get(length) == Some(&b'(') => false,
        (None, _) if is_member => value.bytes().all(|it| it.is_ascii_digit()) && value.len() >= 4,
        // Code has spaces around its `=`, and a scope such as `token:read` has none.
        (None, b'=') => is_random || !closing.contains(&b' '),
        (None, _) => {
            is_random
                || after[0] == b' '
                    && value.len() >= 6
                    && !value.trim_end_matches('.').bytes().all(|it| it.is_ascii_alphabetic())
        }
    };
    is_credential.then_some(Guess { name, range: start..start + length })
}

/// The name, and the quotes, spaces and colour codes behind it.
fn name_at_end(text: &[u8]) -> Option<(&str, &[u8])> {
    let mut end = text.len();
    loop {
        end = text[..end].iter().rposition(|byte| !b"\"'\\ ".contains(byte))? + 1;
        let colour = (end.saturating_sub(20)..end)
            .find(|at| text[end - 1] == b'm' && at + colour_length(&text[*at..]) == end);
        let Some(start) = colour else { break };
        end = start;
    }
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let start = end - text[..end].iter().rev().take(LONGEST_NAME).take_while(is_letter).count();
    let name = str::from_utf8(&text[start..end]).ok()?;
    // The end of an escape or a colour code may stand in front.
    let name = match text[..start].last() {
        Some(b'\\') => name.get(1..)?,
        Some(b'[' | b';') if name.starts_with(|c: char| c.is_ascii_digit()) => {
            name.split_once('m').map_or(name, |it| it.1)
        }
        _ => name,
    };
    Some((name, &text[end..]))
}

/// What people and loggers write in a credential's place.
fn is_stand_in(value: &[u8]) -> bool {
    let words = "null none nil true false undefined string redacted";
    value.iter().all(|it| b"*.x".contains(it))
        || [&b"${"[..], b"{{", b"[redacted", "\u{fdd0}".as_bytes()]
            .iter()
            .any(|it| value.starts_with(it))
        || value.starts_with(b"<") && value.ends_with(b">")
        || str::from_utf8(value).is_ok_and(|value| is_among(value, words) || value == "$")
}

/// The length of a string whose opening quote had `escapes` backslashes in front.
fn quoted_length(text: &[u8], quote: u8, escapes: usize) -> usize {
    // Or a line of apostrophes would be searched to its end for each.
    let text = if quote == b'"' { text } else { &text[..text.len().min(LONGEST_IN_APOSTROPHES)] };
    let closing = memchr::memchr2_iter(quote, b'\n', text).find_map(|at| {
        let backslashes = text[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        let is_inside = text[at] == quote && (backslashes + 1) % (2 * escapes + 2) == 0;
        (!is_inside).then(|| at - backslashes % (escapes + 1))
    });
    closing.unwrap_or(text.len())
}
