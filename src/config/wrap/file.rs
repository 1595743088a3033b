//! Wraps or unwraps the entries of a file, and has the importer confirm what the new text means.

use super::edit::Text;
use super::{END_OF_FLAGS, PROGRAM_NAME, file_name, is_wrapped, wrapped};
use crate::config::entry::Entry;
use crate::config::import::ImportError;
use crate::config::import::source::{self, Server, Source};
use crate::config::splice::{Change, spliced};
use crate::config::target::{Address, Endpoint};
use crate::wire::seam::Launch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Wrap,
    Unwrap,
}

pub struct Job<'a> {
    pub action: Action,
    /// The file's, which helps to tell whose it is.
    pub path: &'a str,
    /// The path of `mcp-loupe`.
    pub program: &'a str,
    /// With none, every entry.
    pub server: Option<&'a str>,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Changed,
    /// By the program at this path.
    AlreadyWrapped(String),
    NotWrapped,
    /// No command can stand in for it.
    Url(Endpoint),
    Refused(String),
}

#[derive(Debug)]
pub struct Edited {
    pub text: String,
    /// By the name of each entry that was asked for.
    pub outcomes: Vec<(String, Outcome)>,
    /// The names of the entries whose command was one line, and is now split into arguments.
    pub split: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum WrapError {
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error(
        "it is a registry's server.json, from which no host starts a server; give the host's own \
         configuration file"
    )]
    Registry,
    /// With the names that there are.
    #[error("it has no server named {0}")]
    UnknownName(String, Vec<String>),
    #[error("it cannot be edited without changing what else it says, so nothing was written")]
    Unsafe,
}

impl Job<'_> {
    pub fn run(&self, file: &str) -> Result<Edited, WrapError> {
        let old = source::read(file, self.path)?;
        if old.is_registry {
            return Err(WrapError::Registry);
        }
        let names: Vec<_> = old.servers.iter().map(|server| self.name_of(server)).collect();
        let is_chosen = |index: &usize| self.server.is_none_or(|name| name == names[*index]);
        let text = Text { file, is_toml: old.is_toml };
        let mut plans: Vec<_> = (0..names.len())
            .filter(is_chosen)
            .map(|index| (index, self.plan(text, &old.servers[index])))
            .collect();
        if plans.is_empty() {
            return Err(WrapError::UnknownName(self.server.unwrap_or_default().into(), names));
        }
        let (text, new) = loop {
            let changes = plans.iter().flat_map(|(_, plan)| plan.iter().flatten()).cloned();
            let text = spliced(file, changes.collect()).ok_or(WrapError::Unsafe)?;
            let new = source::read(&text, self.path).map_err(|_| WrapError::Unsafe)?;
            if !self.refuse_what_differs(&old, &new, &mut plans)? {
                break (text, new);
            }
        };
        if self.action == Action::Wrap {
            let wrapped = Text { file: &text, is_toml: new.is_toml };
            let changed = plans.iter().filter(|(_, plan)| plan.is_ok());
            let back = changed.flat_map(|(index, _)| wrapped.unwrap(&new.servers[*index].node));
            if spliced(&text, back.flatten().collect()).as_deref() != Some(file) {
                return Err(WrapError::Unsafe);
            }
        }
        let is_line = |index: usize| {
            let server = &old.servers[index];
            let argv =
                server.entry.as_ref().ok().and_then(launch_of).map_or(&[][..], |it| &it.argv);
            let has_list = server.node.get("args").is_some_and(|it| it.list().is_some());
            argv.len() > 1
                && !has_list
                && server.node.get("command").is_some_and(|it| it.text().is_some())
        };
        let split = plans
            .iter()
            .filter(|(index, plan)| self.action == Action::Wrap && plan.is_ok() && is_line(*index));
        let split = split.map(|(index, _)| names[*index].clone()).collect();
        let outcome =
            |(index, plan): Plan| (names[index].clone(), plan.err().unwrap_or(Outcome::Changed));
        Ok(Edited { text, outcomes: plans.into_iter().map(outcome).collect(), split })
    }

    /// An entry that stands alone is named after its program, which must not become ours.
    fn name_of(&self, server: &Server) -> String {
        let argv = server.entry.as_ref().ok().and_then(launch_of).map_or(&[][..], |it| &it.argv);
        let is_ours = is_wrapped(argv, self.program) && server.name == file_name(&argv[0]);
        let inner = inner_command(argv).first().filter(|_| is_ours && server.node.key.is_empty());
        inner.map_or(&*server.name, |program| file_name(program)).to_owned()
    }

    fn plan(&self, text: Text, server: &Server) -> Result<Vec<Change>, Outcome> {
        let address = server.entry.as_ref().map(|entry| &entry.target.address);
        let changes = match (self.action, address) {
            (Action::Wrap, Err(reason)) => Err(&**reason),
            (Action::Wrap, Ok(Address::Url(endpoint))) => {
                return Err(Outcome::Url(endpoint.clone()));
            }
            (Action::Wrap, Ok(Address::Command(it))) if is_wrapped(&it.argv, self.program) => {
                return Err(Outcome::AlreadyWrapped(it.argv[0].clone()));
            }
            (Action::Wrap, Ok(Address::Command(_))) => text.wrap(&server.node, self.program),
            (Action::Unwrap, Ok(Address::Command(it))) if is_wrapped(&it.argv, self.program) => {
                text.unwrap(&server.node)
            }
            // A later edit may have broken an entry that is still wrapped.
            (Action::Unwrap, Err(reason)) if self.starts_us(text, server) => Err(&**reason),
            (Action::Unwrap, _) => return Err(Outcome::NotWrapped),
        };
        changes.map_err(|reason| Outcome::Refused(reason.to_owned()))
    }

    fn starts_us(&self, text: Text, server: &Server) -> bool {
        let command = server.node.get("command").map_or("", |it| &text.file[it.range.clone()]);
        command.contains(PROGRAM_NAME) || command.contains(self.program)
    }

    /// Gives whether it refused any entry, so that the text has to be made again.
    fn refuse_what_differs(
        &self,
        old: &Source,
        new: &Source,
        plans: &mut [Plan],
    ) -> Result<bool, WrapError> {
        if old.servers.len() != new.servers.len() {
            return Err(WrapError::Unsafe);
        }
        let mut has_refused = false;
        for (index, (old, new)) in old.servers.iter().zip(&new.servers).enumerate() {
            let plan = plans.iter_mut().find(|(at, plan)| *at == index && plan.is_ok());
            let Some((_, plan)) = plan else {
                if old.entry != new.entry {
                    return Err(WrapError::Unsafe);
                }
                continue;
            };
            let (bare, covered) = if self.action == Action::Wrap { (old, new) } else { (new, old) };
            if !matches!((&bare.entry, &covered.entry), (Ok(a), Ok(b)) if self.is_wrapping(a, b)) {
                let reason = "its host would read the command differently afterwards";
                (*plan, has_refused) = (Err(Outcome::Refused(reason.to_owned())), true);
            }
        }
        Ok(has_refused)
    }

    /// Whether two entries differ in nothing but the wrapping.
    fn is_wrapping(&self, bare: &Entry, covered: &Entry) -> bool {
        let (Some(inner), Some(outer)) = (launch_of(bare), launch_of(covered)) else {
            return false;
        };
        let mut expected = wrapped(inner, self.program);
        if self.action == Action::Unwrap {
            // The user may have given `record` flags, or another path.
            let own = outer.argv.len() - inner_command(&outer.argv).len();
            expected.argv = [&outer.argv[..own], &inner.argv].concat();
        }
        // VS Code expands a `~` in the command and in the arguments, but the importer marks only those.
        let at = expected.argv.len() - inner.argv.len();
        if outer.argv.get(at).is_some_and(|it| it.replacen("${userHome}", "~", 1) == inner.argv[0])
        {
            expected.argv[at].clone_from(&outer.argv[at]);
        }
        let asked = |entry: &Entry| {
            let mut placeholders = entry.placeholders.clone();
            let is_inside = |name: &str| bare.placeholders.iter().any(|it| it.name == name);
            placeholders.retain(|it| is_inside(&it.name));
            placeholders.sort_by(|a, b| a.name.cmp(&b.name));
            placeholders
        };
        expected == *outer
            && asked(bare) == asked(covered)
            && (bare.disabled, &bare.env_file) == (covered.disabled, &covered.env_file)
            && (bare.target.protocol, &bare.passed_on)
                == (covered.target.protocol, &covered.passed_on)
    }
}

/// An entry's place in the file, and its changes or why it gets none.
type Plan = (usize, Result<Vec<Change>, Outcome>);

fn launch_of(entry: &Entry) -> Option<&Launch> {
    if let Address::Command(launch) = &entry.target.address { Some(launch) } else { None }
}

fn inner_command(argv: &[String]) -> &[String] {
    argv.iter().position(|word| word == END_OF_FLAGS).map_or(&[], |at| &argv[at + 1..])
}
