//! `mcp-loupe record`: passes bytes between a host and a server, and writes them down.
//!
//! A relay (`stdio` or `http`) only copies what it passes into the `queue`. One thread, the
//! `scribe`, does all else, so that no parser and no disk is in a message's way.

mod destination;
mod endpoint;
mod exchanges;
mod folder;
mod http;
mod inflate;
mod observer;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod os;
mod queue;
mod scribe;
mod stdio;
mod tapped;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use url::Url;

use self::scribe::Scribe;
use super::failure::Failure;
use crate::config::command_line::parse_url;
use crate::config::target::{Address, Endpoint};
use crate::native::paths::from_home;
use crate::native::tls_args::TlsArgs;
use crate::wire::seam::Launch;

const USAGE: &str = "\
mcp-loupe record [--output FILE] -- COMMAND [ARG]...
       mcp-loupe record [--output FILE] --port N URL";

#[derive(clap::Args)]
#[command(override_usage = USAGE)]
pub struct Args {
    /// The command that starts the server, after `--`; or with --port, its URL
    #[arg(value_name = "COMMAND | URL", required = true)]
    words: Vec<String>,
    /// Record in this file, and not in the state folder. An earlier recording there is continued
    #[arg(short, long, value_name = "FILE", value_parser = output_path)]
    output: Option<PathBuf>,
    /// Listen on this port of 127.0.0.1, and print the URL to give the host. 0 picks a port
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    tls: TlsArgs,
}

fn output_path(text: &str) -> Result<PathBuf, &'static str> {
    if text == "-" { Err("stdout is the host's, so name a file") } else { Ok(from_home(text)) }
}

pub fn run(args: Args) -> ExitCode {
    let ending = match args.port {
        Some(port) => over_http(args, port),
        None => over_stdio(args),
    };
    ending.unwrap_or_else(|failure| ExitCode::from(failure.tell() as u8))
}

fn over_stdio(Args { words, output, tls, .. }: Args) -> Result<ExitCode, Failure> {
    if ["http://", "https://"].iter().any(|scheme| words[0].starts_with(scheme)) {
        return Err("a URL needs --port N, where the host can reach the recorder".into());
    }
    if !tls.words().is_empty() {
        return Err("--ca-cert and --insecure are for a URL, with --port".into());
    }
    let command = as_given(&words);
    let signals = os::Signals::hold();
    let address = Address::Command(Launch { argv: words, ..Launch::default() });
    stdio::relay(&command, signals, Scribe::start(address, output)?)
}

fn over_http(Args { words, output, tls, .. }: Args, port: u16) -> Result<ExitCode, Failure> {
    let [url] = &words[..] else {
        return Err("--port takes one URL. For a command, leave it out".into());
    };
    let url = parse_url(url).map_err(|error| error.to_string())?;
    let server = Url::parse(&url).map_err(|error| error.to_string())?;
    tls.apply()?;
    os::survive_size_limit();
    let address = Address::Url(Endpoint { url, ..Endpoint::default() });
    http::relay(server, port, || Scribe::start(address, output))
}

/// Flags are parsed as text, but a server gets its arguments byte for byte.
fn as_given(words: &[String]) -> Vec<OsString> {
    let all: Vec<_> = std::env::args_os().collect();
    let last = &all[all.len().saturating_sub(words.len())..];
    if last.iter().map(|word| word.to_string_lossy()).eq(words.iter().map(String::as_str)) {
        last.to_vec()
    } else {
        words.iter().map(OsString::from).collect()
    }
}
