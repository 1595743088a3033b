//! Keeping credentials out of whatever leaves the page or the program.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded;

use super::credentials::scheme_length;
pub use super::credentials::{is_commonplace, is_secret_name, looks_like_token, named_values};
use super::frame::Exchange;
use crate::wire::json;
use crate::wire::seam::{Headers, Launch};

pub const MASK: &str = "[redacted]";
/// A shorter value is masked where its name is beside it, and nowhere else.
const SHORTEST: usize = 4;
/// So is a longer one that only a server's text names: it would slow every search.
const LONGEST_LEARNED: usize = 2_000;
const PLAIN_HEADERS: [&str; 6] =
    ["accept", "accept-language", "content-type", "mcp-protocol-version", "origin", "user-agent"];

/// The credentials that are known, to be masked wherever they recur.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub struct Secrets {
    /// As against settings such as `us-east-1`, which are masked only to be safe.
    certain: BTreeSet<String>,
    /// Each value as it is, and as JSON and URLs escape it.
    spellings: BTreeSet<Vec<u8>>,
    /// By the first two bytes, whether a spelling begins so.
    beginnings: Vec<bool>,
}

impl Secrets {
    /// Adds a value that is a credential for certain.
    pub fn add(&mut self, secret: &str) {
        self.certain.insert(secret.to_owned());
        self.add_spellings(secret);
    }

    /// Those that are credentials for certain, and that pass a test.
    pub fn certain(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let mut kept = Self::default();
        self.certain.iter().filter(|it| is_kept(it)).for_each(|it| kept.add(it));
        kept
    }

    fn add_spellings(&mut self, secret: &str) {
        let secret = secret[scheme_length(secret.as_bytes())..].trim();
        if ["true", "false", "null", "none"].iter().any(|it| secret.eq_ignore_ascii_case(it))
            || !self.insert(secret)
        {
            return;
        }
        let in_json = escaped(secret);
        let in_ascii = ascii_only(&in_json);
        let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let (in_path, with_slashes) = (in_form.replace('+', "%20"), in_json.replace('/', "\\/"));
        let twice = [escaped(&in_json), escaped(&in_ascii)];
        for spelling in [in_json, in_ascii, in_form, in_path, with_slashes].iter().chain(&twice) {
            self.insert(spelling);
        }
        // A key of several lines reaches stderr a line at a time.
        for line in secret.lines().filter(|line| !is_commonplace(line.as_bytes())) {
            self.insert(line.trim());
        }
    }

    /// Adds what a text gives away by naming it, as `"api_key": "…"` does.
    pub fn add_named_in(&mut self, text: &[u8]) {
        for range in named_values(text).filter(|range| !is_commonplace(&text[range.clone()])) {
            let Ok(value) = str::from_utf8(&text[range]) else { continue };
            if value == MASK || value.len() > LONGEST_LEARNED || self.certain.contains(value) {
                continue;
            }
            self.add(value);
            self.add(&json::string(&format!("\"{value}\"")).unwrap_or_default());
            self.add(&decoded(value));
        }
    }

    /// Adds the values of a command's environment, and the credentials among its arguments.
    pub fn add_launch(&mut self, launch: &Launch) {
        launch.env.iter().for_each(|(name, value)| self.add_setting(name, value));
        for (previous, word) in launch.argv.iter().zip(launch.argv.iter().skip(1)) {
            let is_flag_value =
                previous.starts_with('-') && !previous.contains('=') && !word.starts_with('-');
            if is_flag_value && is_secret_name(previous) {
                self.add(word);
            } else if word.contains("://") {
                self.add_url(word);
            } else if !word.contains(['/', '\\']) {
                self.add_url_part(word);
            }
            self.add_named_in(word.as_bytes());
        }
    }

    /// Adds the values of the headers that the user set, and the credentials in the URL.
    pub fn add_endpoint(&mut self, url: &str, headers: &Headers) {
        self.add_url(url);
        for (name, value) in &headers.0 {
            if !PLAIN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
                self.add_setting(name, value);
            }
        }
    }

    /// Adds the credentials that a request or its answer carried.
    pub fn add_exchange(&mut self, exchange: &Exchange) {
        self.add_named_in(exchange.request.url.as_bytes());
        let answered = exchange.head.iter().flat_map(|head| &head.headers.0);
        for (name, value) in exchange.request.headers.0.iter().chain(answered) {
            if is_secret_header(name) && !is_commonplace(value.as_bytes()) {
                self.add(value);
            }
            self.add_named_in(value.as_bytes());
        }
    }

    /// Adds a value unless it is commonplace and its name is harmless.
    pub(super) fn add_setting(&mut self, name: &str, value: &str) {
        let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
        if is_secret_name(name) || !runs.all(|run| is_commonplace(run.as_bytes())) {
            self.add(value);
        } else if !is_commonplace(value.as_bytes()) {
            self.add_spellings(value);
        }
        self.add_named_in(value.as_bytes());
        if name.eq_ignore_ascii_case("cookie") {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            cookies.for_each(|(_, value)| self.add_setting("", value));
        }
    }

    fn add_url(&mut self, url: &str) {
        for range in named_values(url.as_bytes()) {
            self.add(&url[range.clone()]);
            self.add(&decoded(&url[range]));
        }
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let user = authority.rsplit_once('@').map_or("", |(user, _)| user);
        path.split(['/', '?', '&']).chain(user.split(':')).for_each(|it| self.add_url_part(it));
    }

    fn add_url_part(&mut self, part: &str) {
        let named = part.split_once('=').filter(|(name, _)| !looks_like_token(name));
        let value = named.map_or(part, |(_, value)| value);
        if looks_like_token(value) {
            self.add(value);
            self.add(&decoded(value));
        }
    }

    /// Returns whether it is new.
    fn insert(&mut self, spelling: &str) -> bool {
        let spelling = spelling.as_bytes();
        if spelling.len() < SHORTEST {
            return false;
        }
        self.beginnings.resize(1 << 16, false);
        self.beginnings[beginning(spelling)] = true;
        self.spellings.insert(spelling.to_vec())
    }

    /// A text with the known credentials masked, and nothing else changed.
    pub fn text(&self, text: &str) -> String {
        let masked = mask(text.as_bytes(), self.occurrences(text.as_bytes()));
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// A server's words for a report or a snapshot. As [`Self::line`], but prose such as
    /// `key=name` stays.
    pub fn words(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let named = named_values(bytes).filter(|range| {
            !is_commonplace(&bytes[range.clone()]) || bytes.get(range.end) == Some(&b'@')
        });
        String::from_utf8_lossy(&mask(bytes, self.occurrences(bytes).chain(named))).into_owned()
    }

    /// Bytes from the wire, with the known credentials masked and any others that they name.
    pub fn traffic<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        mask(bytes, self.occurrences(bytes).chain(named_values(bytes)))
    }

    /// As [`Self::traffic`], for a text that may have been cut off inside a credential.
    pub fn cut_text(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let is_cut_at = |at: &usize| {
            let mut later = self.spellings.range::<[u8], _>((Included(&bytes[*at..]), Unbounded));
            later.next().is_some_and(|spelling| spelling.starts_with(&bytes[*at..]))
        };
        let cut = (0..bytes.len().saturating_sub(SHORTEST)).find(is_cut_at);
        let found = self.occurrences(bytes).chain(named_values(bytes));
        String::from_utf8_lossy(&mask(bytes, found.chain(cut.map(|at| at..bytes.len())))).into()
    }

    /// As [`Self::traffic`], for text.
    pub fn line(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.traffic(text.as_bytes())).into_owned()
    }

    pub fn exchange(&self, exchange: &Exchange) -> Exchange {
        let mut exchange = exchange.clone();
        let mut headers = vec![&mut exchange.request.headers];
        let mut texts = vec![&mut exchange.request.url];
        texts.extend(&mut exchange.failure);
        if let Some(head) = &mut exchange.head {
            headers.push(&mut head.headers);
            texts.extend(&mut head.followed_to);
        }
        for (name, value) in headers.into_iter().flat_map(|headers| &mut headers.0) {
            if is_secret_header(name) {
                value.replace_range(scheme_length(value.as_bytes()).., MASK);
            } else {
                texts.push(value);
            }
        }
        texts.into_iter().for_each(|text| *text = self.line(text));
        exchange
    }

    fn occurrences(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let searched = if self.spellings.is_empty() { &[] } else { text };
        let starts = searched.windows(SHORTEST).enumerate();
        starts
            .filter(|(_, start)| self.beginnings[beginning(start)])
            .filter_map(|(at, _)| Some(at..at + self.longest_beginning(&text[at..])?))
    }

    /// The length of the longest spelling that the text begins with.
    fn longest_beginning(&self, mut text: &[u8]) -> Option<usize> {
        while text.len() >= SHORTEST {
            let nearest =
                self.spellings.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
            let shared = nearest.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == nearest.len() {
                return Some(shared);
            }
            text = &text[..shared];
        }
        None
    }
}

/// The certain values, and all spellings.
type Packed = (BTreeSet<String>, Vec<String>);

impl From<Packed> for Secrets {
    fn from((certain, spellings): Packed) -> Self {
        let mut secrets = Self { certain, ..Self::default() };
        spellings.iter().for_each(|spelling| _ = secrets.insert(spelling));
        secrets
    }
}

impl From<Secrets> for Packed {
    fn from(secrets: Secrets) -> Self {
        (secrets.certain, secrets.spellings.into_iter().flat_map(String::from_utf8).collect())
    }
}

/// CORS has `Access-Control-Allow-Credentials`, which holds none.
fn is_secret_header(name: &str) -> bool {
    is_secret_name(name) && !name.to_ascii_lowercase().starts_with("access-control-")
}

fn beginning(bytes: &[u8]) -> usize {
    usize::from(bytes[0]) << 8 | usize::from(bytes[1])
}

/// Ranges that overlap become one mask.
fn mask(text: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Cow<'_, [u8]> {
    let mut ranges: Vec<_> = ranges.map(|range| (range.start, range.end)).collect();
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_unstable();
    let (mut masked, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (start, end) in ranges {
        if start >= copied {
            masked.extend_from_slice(&text[copied..start]);
            masked.extend_from_slice(MASK.as_bytes());
        }
        copied = copied.max(end);
    }
    masked.extend_from_slice(&text[copied..]);
    Cow::Owned(masked)
}

pub(super) fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python writes JSON.
pub(super) fn ascii_only(text: &str) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..128) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(spell).collect()
}

fn decoded(text: &str) -> String {
    form_urlencoded::parse(format!("={text}").as_bytes()).map(|(_, value)| value).collect()
}

#[cfg(test)]
mod tests;
