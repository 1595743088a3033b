//! `mcp-loupe rules`.

use super::failure::{Exit, Failure};
use super::output;
use crate::audit::rules::manual;

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain, such as ghost-tool
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let text = args.rule.as_deref().map_or_else(|| Ok(manual::index()), manual::explain)?;
    output::print(text.as_bytes()).map(|()| Exit::Fine)
}
