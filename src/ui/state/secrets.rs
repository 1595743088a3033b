//! A setup with its secrets taken out, to store, export or show; and with them put back.

use std::cell::RefCell;

use super::setup::{Setup, Source};
use crate::config::entry::{Entry, FillError};
use crate::config::target::Address;
use crate::log::redact::{Secrets, is_commonplace, is_secret_name, looks_like_token, named_values};

thread_local! {
    /// The secrets that were typed into an address, by placeholder. Once filled in, nothing else
    /// tells them from the rest of it.
    static TYPED: RefCell<Vec<(String, String)>> = RefCell::default();
}

pub(super) fn conceal_typed(secrets: &mut Secrets) {
    TYPED.with_borrow(|typed| typed.iter().for_each(|(_, value)| secrets.add(value)));
}

impl Setup {
    /// Every header and environment value becomes a placeholder, and so does whatever looks like
    /// a credential in the URL or the arguments.
    pub fn without_secrets(&self) -> Self {
        let Some(mut target) = self.target().cloned() else { return self.clone() };
        let mut masker = Masker { is_template: !self.asks.is_empty(), made: Vec::new() };
        match &mut target.address {
            Address::Url(endpoint) => {
                let url = masker.template("", &endpoint.url);
                endpoint.url = masker.url(&url);
                masker.pairs(&mut endpoint.headers.0);
            }
            Address::Command(launch) => {
                masker.pairs(&mut launch.env);
                let mut previous = String::new();
                for word in launch.argv.iter_mut().skip(1) {
                    let template = masker.template(&previous, word);
                    let masked = masker.argument(&previous, &template);
                    previous = std::mem::replace(word, masked);
                }
            }
        }
        let mut asks = self.asks.clone();
        for ask in &mut asks {
            if ask
                .default
                .as_ref()
                .is_some_and(|default| masker.is_secret_default(&ask.name, default))
            {
                (ask.default, ask.secret) = (None, true);
            }
        }
        for mut found in Entry::new(String::new(), target.clone()).placeholders {
            let is_made = masker.made.iter().any(|(name, _)| *name == found.name);
            if is_made && !asks.iter().any(|ask| ask.name == found.name) {
                found.secret = true;
                asks.push(found);
            }
        }
        Self { source: Source::Server(target), asks, ..self.clone() }
    }

    /// The setup to connect with, given the values that it asks for.
    pub fn filled(&self, value_of: &dyn Fn(&str) -> Option<String>) -> Result<Self, FillError> {
        let Some(target) = self.target().cloned() else { return Ok(self.clone()) };
        let entry = Entry { placeholders: self.asks.clone(), ..Entry::new(String::new(), target) };
        let address = self.text();
        let secret = self.asks.iter().filter(|ask| ask.secret || is_secret_name(&ask.name));
        let typed = secret.filter(|ask| address.contains(&ask.name)).filter_map(|ask| {
            let value = value_of(&ask.name).filter(|value| !is_commonplace(value.as_bytes()))?;
            Some((ask.name.clone(), value))
        });
        TYPED.with_borrow_mut(|known| known.extend(typed));
        // A `${NAME}` that the user typed for a shell stays as it is.
        let value_of = |name: &str| value_of(name).or_else(|| Some(format!("${{{name}}}")));
        Ok(Self {
            source: Source::Server(entry.fill(&value_of)?),
            asks: Vec::new(),
            ..self.clone()
        })
    }
}

struct Masker {
    /// The setup has placeholders of its own, which stay.
    is_template: bool,
    /// Each new placeholder's name, and the value that it stands for.
    made: Vec<(String, String)>,
}

impl Masker {
    fn mask(&mut self, name: &str, value: &str) -> String {
        let (scheme, value) = match value.strip_prefix("Bearer ") {
            Some(token) => ("Bearer ", token),
            None => ("", value),
        };
        let is_placeholder = value.starts_with("${") && value.find('}') == Some(value.len() - 1);
        if value.is_empty() || is_placeholder && self.is_template {
            return format!("{scheme}{value}");
        }
        let name = if scheme.is_empty() { name.trim_start_matches('-') } else { "token" };
        let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
        let mut name: String = name.chars().map(letter).collect();
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            name.insert(0, '_');
        }
        while self.made.iter().any(|(taken, other)| *taken == name && other != value) {
            name.push('_');
        }
        self.made.push((name.clone(), value.to_owned()));
        format!("{scheme}${{{name}}}")
    }

    fn pairs(&mut self, pairs: &mut [(String, String)]) {
        for (name, value) in pairs {
            // As in `${HOME}/data`: the rest is no secret, and the placeholder must survive.
            *value = if self.is_template && value.contains("${") {
                let template = self.template(name, value);
                self.inside(&template)
            } else {
                self.mask(name, value)
            };
        }
    }

    /// Puts back the placeholders that were filled with secrets, and drops defaults that are secret.
    fn template(&mut self, name: &str, text: &str) -> String {
        let mut text = text.to_owned();
        TYPED.with_borrow(|typed| {
            for (placeholder, value) in typed {
                if text.contains(value) {
                    text = text.replace(value, &format!("${{{placeholder}}}"));
                    self.made.push((placeholder.clone(), value.clone()));
                }
            }
        });
        let is_named_secret = is_secret_name(name) && !text.contains("://");
        let mut parts = text.split("${");
        let mut kept = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (inside, after) = part.split_once('}').unwrap_or_default();
            let (placeholder, default) = inside.split_once(":-").unwrap_or_default();
            if self.is_secret_default(placeholder, default)
                || is_named_secret && !default.is_empty()
            {
                self.made.push((placeholder.to_owned(), default.to_owned()));
                kept += &format!("${{{placeholder}}}{after}");
            } else {
                kept += &format!("${{{part}");
            }
        }
        kept
    }

    fn is_secret_default(&self, placeholder: &str, default: &str) -> bool {
        let is_dropped =
            self.made.iter().any(|(name, value)| name == placeholder && value == default);
        !default.is_empty()
            && (is_secret_name(placeholder) || looks_like_token(default) || is_dropped)
    }

    /// Masks what a text itself names as a credential, as JSON and connection strings do.
    fn inside(&mut self, text: &str) -> String {
        let (mut masked, mut copied) = (String::new(), 0);
        for range in named_values(text.as_bytes()) {
            let Some(value) = text.get(range.clone()) else { continue };
            if !value.contains("${") && !text[range.end..].starts_with('{') {
                masked += &text[copied..range.start];
                masked += &self.mask("secret", value);
                copied = range.end;
            }
        }
        masked + &text[copied..]
    }

    fn named(&mut self, name: &str, value: &str) -> String {
        let is_secret = is_secret_name(name.trim_start_matches('-')) || looks_like_token(value);
        if is_secret { self.mask(name, value) } else { value.to_owned() }
    }

    /// Works on the text, since OAuth needs the rest of a URL byte for byte.
    fn url(&mut self, url: &str) -> String {
        let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let mut masked = format!("{scheme}://");
        masked += &match authority.rsplit_once('@') {
            Some((user, host)) => format!("{}@{host}", self.mask("user_and_password", user)),
            None => authority.to_owned(),
        };
        for segment in path.split('/').skip(1) {
            masked += &format!("/{}", self.named("path_part", segment));
        }
        for (index, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
            masked.push(if index == 0 { '?' } else { '&' });
            masked += &match pair.split_once('=') {
                Some((name, value)) => format!("{name}={}", self.named(name, value)),
                None => self.named("query", pair),
            };
        }
        masked
    }

    fn argument(&mut self, previous: &str, word: &str) -> String {
        let is_flag_value = previous.starts_with('-') && !previous.contains('=');
        if is_flag_value
            && !word.starts_with('-')
            && is_secret_name(previous.trim_start_matches('-'))
        {
            return self.mask(previous, word);
        }
        // `--key=value`, `NAME=value` and `Header: value`.
        let name_end = word.find(|c: char| !(c.is_ascii_alphanumeric() || "-_".contains(c)));
        let (name, rest) = word.split_at(name_end.unwrap_or(word.len()));
        match rest.strip_prefix(['=', ':']).filter(|value| !value.starts_with("//")) {
            Some(value) if !name.is_empty() && !looks_like_token(name) => {
                let value = value.trim_start();
                let lead = &word[..word.len() - value.len()];
                let value = if is_secret_name(name.trim_start_matches('-')) {
                    self.mask(name, value)
                } else {
                    self.bare(name, value)
                };
                format!("{lead}{value}")
            }
            _ => self.bare("argument", word),
        }
    }

    fn bare(&mut self, name: &str, word: &str) -> String {
        match () {
            () if word.contains("://") => {
                let url = self.url(word);
                self.inside(&url)
            }
            () if word.contains(['/', '\\']) || !looks_like_token(word) => self.inside(word),
            () => self.mask(name, word),
        }
    }
}
