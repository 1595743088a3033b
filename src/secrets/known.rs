//! The values that Loupe was given, and how secret each is.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};

use super::guess::{guesses, login_password, url_passwords};
use super::harmless::{self, is_setting};
use super::names::{denies_credential, hints_at_credential, names_credential};
use super::shapes::{
    is_commonplace, is_one_word, is_plain_path, is_wordy, looks_like_token, scheme_length,
};
use super::unescape::Unescaped;
use crate::config::target::Target;
use crate::wire::json;

/// A shorter value is masked where its name is beside it, and nowhere else.
pub const SHORTEST: usize = 4;
/// So is a longer one that was only guessed: it would slow every search.
const LONGEST_GUESS: usize = 2_000;
/// So much of a token is enough to recognise it, where a logger has wrapped or cut it.
pub(super) const FRAGMENT: usize = 8;
/// Some balancers set a new cookie with each response.
const MOST_BESIDE_COOKIES: usize = 10_000;
const MOST_FRAGMENTS: usize = 200_000;

/// In the order of how far each is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// A guess that is too ordinary to look for. It is masked beside its name.
    Named,
    /// It could be ordinary text too, so it is masked only as a whole word, and only in free text.
    Word,
    /// It cannot turn up by chance, but may be an id and no secret.
    Distinctive,
    /// A server that gives it away has a fault.
    Credential,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    /// Of the header, variable, flag or member that it came in.
    pub name: String,
    pub value: String,
    pub kind: Kind,
    pub is_guess: bool,
    /// The user wants it left as it is.
    pub is_spared: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Secret>", into = "Vec<Secret>")]
pub struct Secrets {
    pub(super) all: Vec<Secret>,
    /// Indices into `all`, by unescaped value.
    pub(super) by_value: HashMap<Vec<u8>, usize>,
    /// The same, by each spelling to look for.
    pub(super) spellings: BTreeMap<Vec<u8>, usize>,
    /// The same, with where in the value each fragment begins.
    pub(super) fragments: HashMap<[u8; FRAGMENT], (usize, usize)>,
    /// By the first two bytes, whether a spelling or fragment begins so.
    pub(super) beginnings: Vec<bool>,
}

impl Secrets {
    pub fn all(&self) -> &[Secret] {
        &self.all
    }

    pub fn spare(&mut self, index: usize, is_spared: bool) {
        self.all[index].is_spared = is_spared;
    }

    /// Adds a value that is a credential for certain.
    pub fn add_credential(&mut self, name: &str, value: &str) {
        let (scheme, value) = value.split_at(scheme_length(value.as_bytes()));
        let is_weak = value.len() < 8
            || value.len() < 12 && (is_one_word(value) || value.parse::<u64>().is_ok());
        self.add(name, value, if is_weak { Kind::Word } else { Kind::Credential }, false);
        if scheme.eq_ignore_ascii_case("basic ")
            && let Ok(Ok(pair)) = STANDARD.decode(value.trim()).map(String::from_utf8)
            && let Some((user, password)) = pair.split_once(':')
        {
            self.add_credential(name, if password.is_empty() { user } else { password });
        }
        // A key of several lines reaches stderr a line at a time.
        for line in value.lines().filter(|line| line.len() < value.len() && looks_like_token(line))
        {
            self.add(name, line, Kind::Credential, false);
        }
    }

    /// Adds the value of a header, variable, placeholder or argument, unless it is a plain setting.
    pub fn add_given(&mut self, name: &str, value: &str) {
        if is_plain_path(value) || is_setting(name, value, 16) {
            return;
        }
        let is_one_token = looks_like_token(value)
            && !value.contains([' ', '"', ':'])
            && !value.starts_with(['/', '.']);
        // A commit or a database's id looks like this, and rightly shows in URIs.
        let may_be_id = denies_credential(name) || value.bytes().all(|it| it.is_ascii_hexdigit());
        if name.to_ascii_lowercase().ends_with("cookie") && value.contains('=') {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            // The rest of a `Set-Cookie` is attributes.
            let count = if name.eq_ignore_ascii_case("set-cookie") { 1 } else { usize::MAX };
            cookies.take(count).for_each(|(name, value)| self.add_given(name.trim(), value));
        } else if names_credential(name)
            || hints_at_credential(name) && value.len() >= 12 && !is_wordy(value)
            || is_one_token && !may_be_id
        {
            self.add_credential(name, value);
        } else if !is_commonplace(value) || hints_at_credential(name) {
            self.add(name, value, kind_by_shape(value), false);
        }
        self.add_inner(name, value);
    }

    /// Adds the value in a `Set-Cookie`. It may only name a replica, so it is never taken for a
    /// credential.
    pub fn add_cookie(&mut self, line: &str) {
        let pair = line.split(';').next().and_then(|pair| pair.split_once('='));
        if let Some((name, value)) =
            pair.map(|(name, value)| (name.trim(), value.trim_matches([' ', '"'])))
            && !is_commonplace(value)
            && self.all.len() < MOST_BESIDE_COOKIES
        {
            self.add(name, value, kind_by_shape(value), false);
        }
    }

    /// A server takes a connection string or a URL apart, and may repeat only the password.
    fn add_inner(&mut self, name: &str, value: &str) {
        for guess in guesses(value.as_bytes()) {
            self.add_credential(guess.name, &value[guess.range]);
        }
        if let Some(password) = login_password(value) {
            self.add_credential(name, password);
        }
        // A git remote or a Sentry DSN has its token in the user's place.
        let user = value.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
        if let Some((token, _)) = user.filter(|(it, _)| !it.contains([':', '/']) && !is_wordy(it)) {
            self.add_credential(name, token);
        }
        // As in mysql's `-pPASSWORD`.
        if let [b'-', b'a'..=b'z' | b'A'..=b'Z', ..] = value.as_bytes()
            && !is_commonplace(&value[2..])
        {
            self.add(name, &value[2..], kind_by_shape(&value[2..]), false);
        }
        for piece in value.split(|c| ";&,:@/=? \"'(){}[]".contains(c)) {
            if piece.len() >= 8 && !is_wordy(piece) && !value.starts_with(['{', '[']) {
                self.add(name, piece, Kind::Distinctive, false);
            }
        }
    }

    /// Adds the values of a target's placeholders, and each part of it that is not plainly harmless.
    pub fn add_target(&mut self, target: &Target) {
        for (name, given) in &target.values {
            if given.is_secret && !is_wordy(&given.value) {
                self.add_credential(name, &given.value);
            } else if given.is_secret && !is_setting(name, &given.value, 16) {
                self.add(name, &given.value, Kind::Word, false);
            }
            harmless::rewrite_value(name, &given.value, &mut |name, value| {
                self.add_part(name, value)
            });
        }
        let mut address = target.filled().address;
        let own = Vec::from_iter(address.own_variables().iter().map(|name| format!("${{{name}}}")));
        harmless::rewrite(&mut address, &mut |name, value| {
            if own.iter().any(|it| it == value) {
                value.to_owned()
            } else {
                self.add_part(name, value)
            }
        });
    }

    fn add_part(&mut self, name: &str, value: &str) -> String {
        self.add_given(name, value);
        value.to_owned()
    }

    /// Whether a variable that a command inherits holds a credential. Most of them are settings.
    pub fn is_inherited_credential(name: &str, value: &str) -> bool {
        let is_named = names_credential(name) || hints_at_credential(name) && !is_wordy(value);
        is_named && !matches!(name, "PWD" | "OLDPWD")
            || url_passwords(value.as_bytes()).next().is_some()
    }

    /// Adds what a free text gives away, to be masked also where it stands without its name.
    pub fn learn(&mut self, text: &[u8]) {
        for guess in guesses(text) {
            let Ok(raw) = str::from_utf8(&text[guess.range]) else { continue };
            let value = json::string(&format!("\"{raw}\"")).map_or(raw.to_owned(), Into::into);
            let is_sought = !is_commonplace(raw) && raw.len() <= LONGEST_GUESS;
            self.add(
                guess.name,
                &value,
                if is_sought { kind_by_shape(&value) } else { Kind::Named },
                true,
            );
        }
    }

    /// Adds the ends of each token that a line holds a part of. They stand on the lines around it,
    /// and may be too short to recognise.
    pub fn learn_wrapped(&mut self, line: &[u8]) {
        for (index, range) in self.fragments_in(line) {
            let (value, found) = (self.all[index].value.clone(), &line[range]);
            let Some(start) = memchr::memmem::find(value.as_bytes(), found) else { continue };
            for end in [&value.as_bytes()[..start], &value.as_bytes()[start + found.len()..]] {
                if end.len() < 2 * FRAGMENT {
                    self.look_for(end, index);
                }
            }
        }
    }

    /// Adds a value to mask, and returns its index.
    pub fn add(&mut self, name: &str, value: &str, kind: Kind, is_guess: bool) -> Option<usize> {
        let value = value.trim();
        if value.is_empty() {
            return None;
        }
        let unescaped = Unescaped::of(value.as_bytes()).text;
        let index = *self.by_value.entry(unescaped.clone()).or_insert(self.all.len());
        let secret = Secret {
            name: name.to_owned(),
            value: value.to_owned(),
            kind,
            is_guess,
            is_spared: false,
        };
        match self.all.get_mut(index) {
            Some(known) if known.kind >= kind => return Some(index),
            Some(known) => (known.kind, known.name) = (kind, secret.name),
            None => self.all.push(secret),
        }
        if kind == Kind::Named {
            return Some(index);
        }
        self.look_for(value.as_bytes(), index);
        self.look_for(&unescaped, index);
        self.look_for(&with_latin_1(&unescaped), index);
        if value.len() >= 6 {
            // Inside a longer text, the spelling depends on how many bytes come before.
            for skipped in 0..3 {
                let bytes = &value.as_bytes()[skipped..];
                self.look_for(
                    STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3]).as_bytes(),
                    index,
                );
            }
            self.look_for(STANDARD.encode(value).as_bytes(), index);
        }
        // Of the spelling that is kept, which an offset must fit.
        let value = self.all[index].value.clone();
        if value.len() >= 2 * FRAGMENT && !is_wordy(&value) && !value.contains([' ', '"', ':']) {
            self.add_fragments(value.as_bytes(), index);
        }
        Some(index)
    }

    fn add_fragments(&mut self, value: &[u8], index: usize) {
        let is_unbroken = value.iter().all(u8::is_ascii_alphabetic);
        for (at, fragment) in value.array_windows::<FRAGMENT>().enumerate() {
            let is_random = is_unbroken
                || str::from_utf8(fragment)
                    .is_ok_and(|it| !is_wordy(it) && it.contains(char::is_alphabetic));
            if is_random && self.fragments.len() < MOST_FRAGMENTS {
                self.note_beginning(fragment);
                self.fragments.entry(*fragment).or_insert((index, at));
            }
        }
    }

    fn look_for(&mut self, spelling: &[u8], index: usize) {
        if spelling.len() >= SHORTEST {
            self.note_beginning(spelling);
            self.spellings.entry(spelling.to_vec()).or_insert(index);
        }
    }

    fn note_beginning(&mut self, bytes: &[u8]) {
        self.beginnings.resize(1 << 16, false);
        self.beginnings[beginning(bytes)] = true;
    }
}

pub(super) fn beginning(bytes: &[u8]) -> usize {
    usize::from(bytes[0]) << 8 | usize::from(bytes[1])
}

/// Python's `ascii` writes `ü` as `\xfc`, where others write its two bytes.
fn with_latin_1(text: &[u8]) -> Vec<u8> {
    let spell = |letter: char| match u8::try_from(letter) {
        Ok(byte) => vec![byte],
        Err(_) => letter.to_string().into_bytes(),
    };
    String::from_utf8_lossy(text).chars().flat_map(spell).collect()
}

fn kind_by_shape(value: &str) -> Kind {
    if value.len() < 8 || is_wordy(value) { Kind::Word } else { Kind::Distinctive }
}

impl From<Vec<Secret>> for Secrets {
    fn from(all: Vec<Secret>) -> Self {
        let mut secrets = Self::default();
        all.iter().for_each(|it| _ = secrets.add(&it.name, &it.value, it.kind, it.is_guess));
        secrets
    }
}

impl From<Secrets> for Vec<Secret> {
    fn from(secrets: Secrets) -> Self {
        secrets.all
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} secrets", self.all.len())
    }
}
