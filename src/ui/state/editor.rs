//! The header's field and the settings behind it, before they become a [`Setup`].

use leptos::prelude::*;

use super::setup::{RouteChoice, Setup, Source};
use crate::config::command_line::{self, checked_header};
use crate::config::entry::Entry;
use crate::config::target::{Address, ProtocolChoice, Target, TransportChoice};

pub type Pairs = Vec<(String, String)>;

/// All that the field does not show.
#[derive(Clone, Default, PartialEq)]
pub struct Details {
    pub env: Pairs,
    pub cwd: String,
    pub headers: Pairs,
    pub bearer: String,
    pub transport: TransportChoice,
    pub protocol: ProtocolChoice,
    pub route: RouteChoice,
    pub timeout: String,
}

#[derive(Clone, Copy, Default)]
pub struct Editor {
    pub text: RwSignal<String>,
    pub details: RwSignal<Details>,
    /// Details that belong to another origin or program than the text now names.
    pub set_aside: RwSignal<Option<(String, Details)>>,
    /// What the user began with, for its name and its placeholders.
    pub loaded: RwSignal<Option<Setup>>,
    /// The origin or program that `details` were last used with.
    scope: StoredValue<Option<String>>,
}

impl Editor {
    pub fn load(self, setup: Option<&Setup>) {
        let text = setup.map(Setup::text).unwrap_or_default();
        self.scope.set_value(scope_of(&text));
        self.text.set(text);
        self.details.set(setup.map(Details::of).unwrap_or_default());
        self.set_aside.set(None);
        self.loaded.set(setup.cloned());
    }

    /// One server's credentials must not follow the user to the next that they type. They are put
    /// aside, and come back with their server.
    pub fn edit(self, text: String) {
        let scope = scope_of(&text);
        self.text.set(text);
        if let Some(left) = self.scope.get_value().filter(|used| Some(used) != scope.as_ref()) {
            self.scope.set_value(None);
            let details = std::mem::take(&mut *self.details.write());
            self.set_aside.set(Some((left, details)));
        }
        let is_back =
            self.set_aside.read_untracked().as_ref().map(|(left, _)| left) == scope.as_ref();
        if is_back && *self.details.read_untracked() == Details::default() {
            self.take_back();
        }
    }

    /// Uses the details that were put aside for whatever the field names now.
    pub fn take_back(self) {
        if let Some((_, details)) = self.set_aside.try_update(Option::take).flatten() {
            self.details.set(details);
            self.scope.set_value(scope_of(&self.text.read_untracked()));
        }
    }

    /// The error is a sentence for the user.
    pub fn setup(self) -> Result<Setup, String> {
        let (text, details) = (self.text.read(), self.details.read());
        let source = match Source::demo_named(&text) {
            Some(demo) => demo,
            None => {
                let address = command_line::parse(&text).map_err(|error| error.to_string())?;
                Source::Server(details.complete(address)?)
            }
        };
        let timeout = match details.timeout.trim() {
            "" => None,
            seconds => Some(seconds.parse().ok().filter(|seconds| *seconds > 0).ok_or(
                "In Settings, the time-out must be a whole number of seconds, at least 1.",
            )?),
        };
        let mut setup = Setup { route: details.route, timeout, ..source.into() };
        if let (Some(loaded), Some(target)) = (&*self.loaded.read(), setup.target()) {
            let left = Entry::new(String::new(), target.clone()).placeholders;
            setup.asks = loaded.asks.clone();
            setup.asks.retain(|ask| left.iter().any(|it| it.name == ask.name));
        }
        Ok(setup)
    }
}

impl Details {
    pub fn of(setup: &Setup) -> Self {
        let timeout = setup.timeout.map(|seconds| seconds.to_string()).unwrap_or_default();
        let mut details = Self { route: setup.route, timeout, ..Self::default() };
        let Some(target) = setup.target() else { return details };
        details.protocol = target.protocol;
        match &target.address {
            Address::Command(launch) => {
                details.env = launch.env.clone();
                details.cwd = launch.cwd.clone().unwrap_or_default();
            }
            Address::Url(endpoint) => {
                let mut headers = endpoint.headers.clone();
                let authorization = endpoint.headers.get("authorization");
                if let Some(token) = authorization.and_then(|value| value.strip_prefix("Bearer ")) {
                    details.bearer = token.to_owned();
                    headers.remove("authorization");
                }
                details.headers = headers.0;
                details.transport = endpoint.transport;
            }
        }
        details
    }

    pub fn has_values(&self) -> bool {
        !(self.env.is_empty() && self.headers.is_empty() && self.bearer.is_empty())
    }

    fn complete(&self, mut address: Address) -> Result<Target, String> {
        let in_settings = |problem| format!("In Settings, {problem}.");
        let filled = |(name, value): &&(String, String)| !(name.is_empty() && value.is_empty());
        match &mut address {
            Address::Command(launch) => {
                let typed = std::mem::take(&mut launch.env);
                for (name, value) in self.env.iter().filter(filled).chain(&typed) {
                    let name = name.trim();
                    if name.is_empty() || name.contains('=') {
                        return Err(in_settings(format!("{name:?} is not a variable's name")));
                    }
                    launch.env.retain(|(earlier, _)| earlier != name);
                    launch.env.push((name.to_owned(), value.clone()));
                }
                launch.cwd = Some(self.cwd.trim().to_owned()).filter(|cwd| !cwd.is_empty());
            }
            Address::Url(endpoint) => {
                endpoint.transport = self.transport;
                for (name, value) in self.headers.iter().filter(filled) {
                    let header = checked_header(name.trim(), value.trim());
                    endpoint.headers.0.push(header.map_err(in_settings)?);
                }
                let token = self.bearer.trim().trim_start_matches("Bearer ");
                if !token.is_empty() {
                    let header = checked_header("Authorization", &format!("Bearer {token}"));
                    let (name, value) = header.map_err(in_settings)?;
                    endpoint.headers.set(&name, value);
                }
            }
        }
        Ok(Target { address, protocol: self.protocol })
    }
}

fn scope_of(text: &str) -> Option<String> {
    match command_line::parse(text).ok()? {
        Address::Url(endpoint) => {
            Some(url::Url::parse(&endpoint.url).ok()?.origin().ascii_serialization())
        }
        Address::Command(launch) => launch.argv.into_iter().next(),
    }
}
