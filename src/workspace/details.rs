//! The settings behind the header's field, and how they and its text become a [`Setup`].

use std::collections::BTreeMap;

use super::setup::{RouteChoice, Setup, Source};
use crate::config::command_line::{self, AddressError, checked_header};
use crate::config::entry::Entry;
use crate::config::placeholder::Given;
use crate::config::target::{Address, ProtocolChoice, Target, TransportChoice};

pub type Pairs = Vec<(String, String)>;

/// All that the field does not show.
#[derive(Clone, Default, PartialEq)]
pub struct Details {
    pub env: Pairs,
    pub clean_env: bool,
    pub cwd: String,
    pub headers: Pairs,
    pub bearer: String,
    pub transport: TransportChoice,
    pub protocol: ProtocolChoice,
    pub route: RouteChoice,
    pub timeout: String,
    /// Of the placeholders in the text.
    pub values: BTreeMap<String, Given>,
}

impl Details {
    pub fn of(setup: &Setup) -> Self {
        let timeout = setup.timeout.map(|seconds| seconds.to_string()).unwrap_or_default();
        let mut details = Self { route: setup.route, timeout, ..Self::default() };
        let Some(target) = setup.target() else { return details };
        details.protocol = target.protocol;
        details.values = target.values.clone();
        match &target.address {
            Address::Command(launch) => {
                details.env = launch.env.clone();
                details.clean_env = launch.clean_env;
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
        !(self.env.is_empty()
            && self.headers.is_empty()
            && self.bearer.is_empty()
            && self.values.is_empty())
    }

    /// `loaded` is what the user began with. The error is a sentence for the user.
    pub fn setup(&self, text: &str, loaded: Option<&Setup>) -> Result<Setup, String> {
        let source = match Source::demo_named(text) {
            Some(demo) => demo,
            None => {
                let address = address(text, loaded).map_err(|error| error.to_string())?;
                Source::Server(self.complete(address)?)
            }
        };
        let timeout = match self.timeout.trim() {
            "" => None,
            seconds => Some(seconds.parse().ok().filter(|seconds| *seconds > 0).ok_or(
                "In Settings, the timeout must be a whole number of seconds, at least 1.",
            )?),
        };
        let mut setup = Setup { route: self.route, timeout, ..source.into() };
        if let (Some(loaded), Source::Server(target)) = (loaded, &mut setup.source) {
            let mut left = Entry::new(String::new(), target.clone()).placeholders;
            target.values.retain(|name, _| left.iter().any(|it| it.name == *name));
            // Values that were put aside are asked for again.
            left.retain_mut(|it| {
                let ask = loaded.asks.iter().find(|ask| ask.name == it.name);
                let was_given =
                    loaded.target().is_some_and(|was| was.values.contains_key(&it.name));
                ask.iter().for_each(|ask| it.clone_from(ask));
                (ask.is_some() || was_given) && !target.values.contains_key(&it.name)
            });
            (setup.asks, setup.kept) = (left, loaded.kept.clone());
            setup.found = loaded.found.filter(|_| loaded.text() == text.trim());
        }
        Ok(setup)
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
                launch.clean_env = self.clean_env;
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
        Ok(Target { address, protocol: self.protocol, values: self.values.clone() })
    }
}

/// What the field's text names.
pub fn address(text: &str, loaded: Option<&Setup>) -> Result<Address, AddressError> {
    let is_template =
        |it: &&Setup| !it.asks.is_empty() || it.target().is_some_and(|it| !it.values.is_empty());
    match loaded.filter(is_template) {
        Some(loaded) => command_line::parse_template(text, !loaded.is_command()),
        None => command_line::parse(text),
    }
}
