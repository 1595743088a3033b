//! `mcp-loupe`: the engine on the command line.

mod call;
mod connection;
mod failure;
mod official;
mod output;
mod progress;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::failure::{Exit, Failure};
use super::{host, server_args};

const EXAMPLES: &str = "\
Examples:
  mcp-loupe audit node server.js
  mcp-loupe audit --baseline server.snapshot.json --output report.html http://localhost:3000/mcp
  mcp-loupe call node server.js --method tools/call --tool-name find --tool-arg title=Emma

Exit codes:
  0  Fine
  1  Wrong usage, or an unexpected error
  3  The server wants authorization
  4  The server cannot be reached or started
  5  The tool returned an error
  6  Findings at or above --fail-on, or a breaking change";

/// Audits, compares and calls MCP servers.
#[derive(Parser)]
#[command(name = "mcp-loupe", version, after_help = EXAMPLES)]
enum Program {
    /// Send one request and print its result. `--cli` means the same
    Call(call::Args),
    /// Print the script that completes this program's flags in a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let program = match parse() {
        Ok(program) => program,
        Err(code) => return code,
    };
    // Whichever way this ends, the host stops every server that was started.
    ExitCode::from(host::run(async {
        tokio::select! {
            biased;
            code = host::interrupted() => code,
            ending = run(program) => ending.unwrap_or_else(|failure| failure.tell()) as u8,
        }
    }))
}

fn parse() -> Result<Program, ExitCode> {
    let mut arguments: Vec<_> = server_args::arguments().collect();
    if !arguments.get(1).is_some_and(|it| <Program as clap::Subcommand>::has_subcommand(it)) {
        arguments = official::translated(arguments).map_err(|it| it.tell() as u8)?;
    }
    server_args::parse(arguments.into_iter())
}

async fn run(program: Program) -> Result<Exit, Failure> {
    match program {
        Program::Call(args) => call::run(args).await,
        Program::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Program::command(), "mcp-loupe", &mut script);
            output::print(&script).map(|()| Exit::Fine)
        }
    }
}
