//! Sums up the calls of each tool.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::calls::{Call, Ending};
use crate::log::frame::FrameId;
use crate::protocol::item::ItemKind;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    pub calls: usize,
    /// Results with `isError`.
    pub tool_errors: usize,
    pub rpc_errors: usize,
    /// HTTP errors with no JSON-RPC error in them.
    pub http_errors: usize,
    /// With those that are still under way.
    pub unanswered: usize,
    pub cancelled: usize,
    /// The answer cannot be read, or a gap may hold it.
    pub unknown: usize,
    /// Of the calls that were answered, from the first request to the final result.
    pub total: Duration,
    pub median: Duration,
    pub longest: Duration,
    /// Estimated, of all its results.
    pub tokens: usize,
    /// The answer of each call that failed.
    pub failures: Vec<FrameId>,
}

impl ToolUse {
    pub fn errors(&self) -> usize {
        self.tool_errors + self.rpc_errors + self.http_errors
    }
}

/// The most called first.
pub fn sum_up(calls: &[Call], last_gap: Option<FrameId>) -> Vec<ToolUse> {
    let mut by_name: BTreeMap<&str, (ToolUse, Vec<Duration>)> = BTreeMap::new();
    for call in calls.iter().filter(|call| call.kind == ItemKind::Tool) {
        let (tool, times) = by_name.entry(&call.key).or_default();
        tool.calls += 1;
        tool.tokens += call.tokens;
        match call.ending {
            Ending::Succeeded => {}
            Ending::Open if last_gap > Some(call.request) => tool.unknown += 1,
            Ending::Open => tool.unanswered += 1,
            Ending::Cancelled => tool.cancelled += 1,
            Ending::ToolError => tool.tool_errors += 1,
            Ending::RpcError => tool.rpc_errors += 1,
            Ending::HttpError => tool.http_errors += 1,
            Ending::Unreadable => tool.unknown += 1,
        }
        times.extend(call.answer.map(|_| call.elapsed));
        tool.failures.extend(call.answer.filter(|_| call.ending.is_failure()));
    }
    let finish = |(name, (tool, mut times)): (&str, (ToolUse, Vec<Duration>))| {
        times.sort_unstable();
        let at = |index: usize| times.get(index).copied().unwrap_or_default();
        let last = times.len().saturating_sub(1);
        ToolUse {
            name: name.to_owned(),
            total: times.iter().fold(Duration::ZERO, |sum, it| sum.saturating_add(*it)),
            median: (at(last / 2) + at(times.len() / 2)) / 2,
            longest: at(last),
            ..tool
        }
    };
    let mut tools: Vec<_> = by_name.into_iter().map(finish).collect();
    tools.sort_by_key(|tool| Reverse(tool.calls));
    tools
}
