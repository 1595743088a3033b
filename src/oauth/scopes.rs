//! Sets of scopes, and which to ask for.

use std::fmt;

use super::challenge::Challenge;
use super::discovery::Discovery;
use super::settings::Settings;
use super::token::Grant;

pub const OFFLINE_ACCESS: &str = "offline_access";
/// More than fit in an authorization URL. It bounds the work that a faulty list can cause.
const MOST: usize = 500;

/// In the order in which they were first named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scopes(Vec<String>);

impl Scopes {
    pub fn parse(text: &str) -> Self {
        let mut scopes = Self::default();
        text.split_whitespace().take(MOST).for_each(|scope| scopes.add(scope));
        scopes
    }

    pub fn add(&mut self, scope: &str) {
        if !self.contains(scope) {
            self.0.push(scope.to_owned());
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut all = self.clone();
        other.iter().for_each(|scope| all.add(scope));
        all
    }

    pub fn filter(&self, keep: &dyn Fn(&str) -> bool) -> Self {
        Self(self.iter().filter(|scope| keep(scope)).map(str::to_owned).collect())
    }

    pub fn contains(&self, scope: &str) -> bool {
        self.iter().any(|held| held == scope)
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.iter().all(|scope| self.contains(scope))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

/// The user's choice, else what the challenge names, else what the resource lists; and always what
/// was asked for before, so that a step-up loses nothing.
pub fn choose(
    settings: &Settings,
    challenge: &Challenge,
    discovery: &Discovery,
    held: Option<&Grant>,
) -> Scopes {
    let chosen = Scopes::parse(&settings.scopes);
    let needed = match &challenge.scopes {
        named if challenge.wants_more_scope() && !named.is_empty() => chosen.union(named),
        _ if !chosen.is_empty() => chosen.clone(),
        named if !named.is_empty() => named.clone(),
        _ => discovery.resource_scopes.clone(),
    };
    let mut scopes = held.map(|held| held.requested.clone()).unwrap_or_default().union(&needed);
    // Asked for alone, it would replace the issuer's default scopes.
    let may_add = chosen.is_empty() && !scopes.is_empty() && settings.uses_code();
    if may_add && discovery.issuer.scopes.contains(OFFLINE_ACCESS) {
        scopes.add(OFFLINE_ACCESS);
    }
    scopes
}
