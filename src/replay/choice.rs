//! Picks the recorded call that answers a request: in order, and then the last again.

use std::collections::HashMap;

use super::matching::{Asked, INITIALIZE, fits};
use super::script::Script;

/// How far one client has come.
#[derive(Default)]
pub struct Turns {
    /// How many times each group was asked for.
    taken: HashMap<usize, usize>,
    tasks: HashMap<String, Task>,
    is_initialized: bool,
}

/// A task goes on only once the client has done to it what the recorded one did.
#[derive(Default)]
struct Task {
    stage: usize,
    /// Since the stage began.
    taken: HashMap<usize, usize>,
}

impl Turns {
    /// Gives the group and the call.
    pub fn take(&mut self, script: &Script, asked: &Asked) -> Option<(usize, usize)> {
        let group = self.group(script, asked)?;
        let calls = &script.groups[group];
        let index = match script.first_of(group).asked.task() {
            Some(task) => self.tasks.entry(task.to_owned()).or_default().take(script, group)?,
            None => next(calls, self.taken.entry(group).or_default())?,
        };
        let call = &script.calls[index];
        if let Some(task) = call.answer.as_ref().and_then(|answer| answer.task.as_ref()) {
            self.tasks.remove(task);
        }
        self.is_initialized |= asked.method == INITIALIZE && call.succeeded();
        Some((group, index))
    }

    fn group(&self, script: &Script, asked: &Asked) -> Option<usize> {
        let found = find(script, asked);
        if asked.method == INITIALIZE {
            // A server that lacks the revision asked for names its own.
            let is_it = |group: &usize| {
                let call = script.first_of(*group);
                call.asked.method == INITIALIZE && call.succeeded()
            };
            return found.or_else(|| (0..script.groups.len()).find(is_it));
        }
        if found.is_some() || asked.version.is_some() || self.is_initialized {
            return found;
        }
        // With no handshake and no revision of its own, it is of neither era.
        let in_version =
            |version: &String| Asked { version: Some(version.clone()), ..asked.clone() };
        script.modern_versions.iter().find_map(|version| find(script, &in_version(version)))
    }
}

impl Task {
    fn take(&mut self, script: &Script, group: usize) -> Option<usize> {
        let stage_of = |call: &usize| script.calls[*call].stage;
        let calls = script.groups[group].iter().copied();
        let now: Vec<_> = calls.clone().filter(|call| stage_of(call) == self.stage).collect();
        let earlier = calls.clone().rfind(|call| stage_of(call) < self.stage);
        let index = next(&now, self.taken.entry(group).or_default()).or(earlier)?;
        if script.calls[index].asked.changes_task() && !now.is_empty() {
            *self = Self { stage: self.stage + 1, taken: HashMap::new() };
        }
        Some(index)
    }
}

fn next(calls: &[usize], taken: &mut usize) -> Option<usize> {
    *taken += 1;
    calls.get(*taken - 1).or(calls.last()).copied()
}

fn find(script: &Script, asked: &Asked) -> Option<usize> {
    let could_be = |group: &usize| {
        let recorded = &script.first_of(*group).asked;
        (&recorded.version, &recorded.method) == (&asked.version, &asked.method)
            && fits(&recorded.params, &asked.params)
    };
    script.group_of(asked).or_else(|| script.masked.iter().copied().find(could_be))
}
