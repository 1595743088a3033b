//! The flags that say what an audit or a snapshot may send.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::connection::parse_seconds;
use super::json_flag::JsonFlag;
use crate::audit::plan::{Level, NamedCall, Plan};
use crate::config::command_line::parse_pair;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What is sent", about = None, long_about = None)]
pub struct PlanArgs {
    /// Read no resource and render no prompt
    #[arg(long, conflicts_with = "call_read_only")]
    lists_only: bool,
    /// Also call the tools that are marked read-only
    #[arg(long)]
    call_read_only: bool,
    /// Also call this tool, whatever its annotations say. The JSON may be @FILE, or @- for stdin
    #[arg(long = "call", value_name = "NAME[=JSON]", value_parser = parse_call)]
    calls: Vec<(NamedCall, Option<PathBuf>)>,
    /// Use this for the template variables and the arguments of tools and prompts of that name
    #[arg(long = "value", value_name = "NAME=VALUE", value_parser = parse_pair)]
    values: Vec<(String, String)>,
    /// Read at most this many resources
    #[arg(long, value_name = "N", default_value_t = Plan::default().max_reads)]
    max_reads: usize,
    /// How long to wait for each answer [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

/// With the file that its arguments came from.
fn parse_call(text: &str) -> Result<(NamedCall, Option<PathBuf>), String> {
    match text.split_once('=') {
        Some((name, source)) if source.starts_with('@') => {
            let call: NamedCall = name.parse()?;
            let JsonFlag { object, file } = source.parse()?;
            Ok((
                NamedCall { arguments: Some(serde_json::Value::Object(object).into()), ..call },
                file,
            ))
        }
        _ => Ok((text.parse()?, None)),
    }
}

impl PlanArgs {
    /// Those that the flags were read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.calls.iter().filter_map(|(_, file)| file.as_deref())
    }

    pub fn plan(&self) -> Plan {
        let level = match (self.lists_only, self.call_read_only) {
            (true, _) => Level::ListsOnly,
            (_, true) => Level::CallReadOnly,
            _ => Level::Default,
        };
        let usual = Plan::default();
        Plan {
            level,
            calls: self.calls.iter().map(|(call, _)| call.clone()).collect(),
            values: self.values.iter().cloned().collect(),
            max_reads: self.max_reads,
            timeout: self.timeout.unwrap_or(usual.timeout),
            ..usual
        }
    }
}
