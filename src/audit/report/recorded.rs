//! The parts that a report has only when it is about a recording, in each format.

use std::time::Duration;

use serde_json::{Value, json};

use super::escape::{columns, line, markdown_code};
use super::junit::Case;
use super::text::{BOLD, DIM, Page, RED};
use super::{html, milliseconds};
use crate::audit::finding::{self, Finding, Recorded, Report};
use crate::audit::phrases::counted;
use crate::audit::recording::ToolUse;
use crate::protocol::item::ItemKind;

pub const MISTAKES: &str = "The host's mistakes";
pub const NOT_IN_VERDICT: &str = "They do not count toward the server's verdict.";
pub const TOOLS: &str = "Tools that the host called";
const SCOPE: &str = "only what was recorded; nothing was sent";
const HEADS: [&str; 8] =
    ["Tool", "Calls", "Errors", "No answer", "Median", "Longest", "Total", "Tokens"];
const SHOWN_FRAMES: usize = 5;
const WIDEST_NAME: usize = 40;

impl Recorded {
    pub(super) fn facts(&self, report: &Report) -> Vec<(&'static str, String)> {
        let hosts =
            if self.hosts.is_empty() { "unknown".to_owned() } else { self.hosts.join(", ") };
        let mut facts = vec![("Host", hosts)];
        if let Some((revision, transport)) = report.revision.zip(report.transport) {
            facts.push(("Protocol", format!("{revision} over {}", transport.label())));
        }
        let count = |(kind, count): (ItemKind, usize)| match self.whole_lists[kind as usize] {
            true => Some(counted(count, kind.noun())),
            false => (count > 0).then(|| format!("at least {}", counted(count, kind.noun()))),
        };
        let counts: Vec<_> = report.counted_kinds().filter_map(count).collect();
        facts.extend((!counts.is_empty()).then(|| ("Listed", counts.join(", "))));
        facts.push(("Scope", SCOPE.to_owned()));
        facts
    }

    /// Sentences to follow the count of the server's findings.
    pub(super) fn grounds(&self) -> String {
        let calls: usize = self.tools.iter().map(|it| it.calls).sum();
        let errors: usize = self.tools.iter().map(ToolUse::errors).sum();
        let mut text = " Only what was recorded is judged.".to_owned();
        if errors > 0 {
            text += &format!(" {errors} of {} failed.", counted(calls, "tool call"));
        }
        if !self.mistakes.is_empty() {
            text +=
                &format!(" The host made {} of its own.", counted(self.mistakes.len(), "mistake"));
        }
        text
    }

    pub(super) fn rows(&self) -> Vec<&[Finding]> {
        finding::rows(&self.mistakes).collect()
    }

    pub(super) fn write_tools(&self, page: &mut Page) {
        if self.tools.is_empty() {
            return;
        }
        page.heading(TOOLS, "");
        let width = |text: &str| line(text).chars().map(columns).sum::<usize>();
        let widest = self.tools.iter().map(|it| width(&it.name)).max().unwrap_or(0);
        let widest = widest.clamp(HEADS[0].len(), WIDEST_NAME);
        let aligned = |[name, numbers @ ..]: [String; 8]| {
            let padding = " ".repeat(widest.saturating_sub(width(&name)));
            numbers.iter().fold(name + &padding, |row, it| row + &format!(" {it:>9}"))
        };
        page.write(2, &[(BOLD, &aligned(HEADS.map(str::to_owned)))]);
        for tool in &self.tools {
            page.write(2, &[(if tool.errors() > 0 { RED } else { "" }, &aligned(cells(tool)))]);
            remark(tool).iter().for_each(|it| page.write(4, &[(DIM, it)]));
        }
    }

    pub(super) fn tools_as_markdown(&self) -> String {
        let row = |tool: &ToolUse| {
            let [name, numbers @ ..] = cells(tool);
            let (name, remark) = (markdown_code(&name).replace('|', "\\|"), remark(tool));
            format!("| {name} | {} | {} |\n", numbers.join(" | "), remark.unwrap_or_default())
        };
        let rows: String = self.tools.iter().map(row).collect();
        let head = format!("| {} | |\n|---|{}---|\n", HEADS.join(" | "), "--:|".repeat(7));
        if rows.is_empty() { rows } else { head + &rows }
    }

    pub(super) fn tools_as_html(&self) -> String {
        let row = |tool: &ToolUse| {
            let cells = cells(tool).into_iter().chain([remark(tool).unwrap_or_default()]);
            let cells: String = cells.map(|it| format!("<td>{}</td>", html::text(&it))).collect();
            format!("<tr>{cells}</tr>\n")
        };
        let rows: String = self.tools.iter().map(row).collect();
        let heads = HEADS.map(|it| format!("<th>{it}</th>")).concat();
        if rows.is_empty() {
            rows
        } else {
            format!("<table>\n<tr>{heads}<th></th></tr>\n{rows}</table>\n")
        }
    }

    /// They never fail, since the verdict is the server's.
    pub(super) fn cases(&self) -> Vec<Case> {
        let tool = |tool: &ToolUse| {
            let cells = HEADS.iter().zip(cells(tool)).map(|(head, it)| format!("{head}: {it}"));
            line(&cells.chain(remark(tool)).collect::<Vec<_>>().join(", ")) + "\n"
        };
        let mistake = |it: &Finding| {
            let Finding { severity, rule, subject, message, fix, .. } = it;
            line(&format!("{}: {rule}: {subject}: {message} Fix: {fix}", severity.name())) + "\n"
        };
        let case = |name: &str, details| Case { name: name.to_owned(), details, ..Case::default() };
        vec![
            case("hosts", line(&self.hosts.join(", "))),
            case("tools", self.tools.iter().map(tool).collect()),
            case("mistakes", self.mistakes.iter().map(mistake).collect()),
        ]
    }

    /// Changes the members of an ordinary report, and adds its own.
    pub(super) fn add_to_json(&self, body: &mut Value) {
        let ms = |time: Duration| time.as_micros() as f64 / 1000.0;
        let tool = |it: &ToolUse| {
            json!({
                "name": it.name,
                "calls": it.calls,
                "toolErrors": it.tool_errors,
                "rpcErrors": it.rpc_errors,
                "httpErrors": it.http_errors,
                "unanswered": it.unanswered,
                "cancelled": it.cancelled,
                "unknown": it.unknown,
                "totalMs": ms(it.total),
                "medianMs": ms(it.median),
                "longestMs": ms(it.longest),
                "tokens": it.tokens,
                "failures": it.failures,
            })
        };
        body["level"] = "recording".into();
        for kind in ItemKind::ALL.into_iter().filter(|kind| !self.whole_lists[*kind as usize]) {
            body["counts"].get_mut(kind.list_member()).map(Value::take);
        }
        body["recording"] = json!({
            "scope": SCOPE,
            "frames": self.frames,
            "hosts": self.hosts,
            "tools": self.tools.iter().map(tool).collect::<Value>(),
            "hostFindings": self.mistakes.iter().map(super::json::finding).collect::<Value>(),
            "hostFindingsIgnored": self.ignored,
        });
    }
}

fn cells(tool: &ToolUse) -> [String; 8] {
    let silent = tool.unanswered + tool.cancelled + tool.unknown;
    let time = |time| if silent == tool.calls { "-".to_owned() } else { milliseconds(time) };
    [
        tool.name.clone(),
        tool.calls.to_string(),
        tool.errors().to_string(),
        silent.to_string(),
        time(tool.median),
        time(tool.longest),
        time(tool.total),
        tool.tokens.to_string(),
    ]
}

/// `2 with isError, 1 cancelled; failed in frames 7, 9`
fn remark(tool: &ToolUse) -> Option<String> {
    let counts = [
        (tool.tool_errors, "with isError"),
        (tool.rpc_errors, "with a JSON-RPC error"),
        (tool.http_errors, "with an HTTP error"),
        (tool.unanswered, "unanswered"),
        (tool.cancelled, "cancelled"),
        (tool.unknown, "unknown"),
    ];
    let parts = counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}"));
    let mut text = parts.collect::<Vec<_>>().join(", ");
    let frames: Vec<_> =
        tool.failures.iter().take(SHOWN_FRAMES).map(|it| it.0.to_string()).collect();
    if !frames.is_empty() {
        let noun = if frames.len() == 1 { "frame" } else { "frames" };
        let more = if tool.failures.len() > frames.len() { " and others" } else { "" };
        text += &format!("; failed in {noun} {}{more}", frames.join(", "));
    }
    Some(text).filter(|it| !it.is_empty())
}
