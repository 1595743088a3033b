//! `mcp-loupe card`: prints a server's card, and where it contradicts the server.

use std::time::Duration;

use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::output;
use crate::audit::report::escape;

#[derive(clap::Args)]
pub struct Args {
    /// How long to wait for each answer [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    let connection = args.connect.only_connection(args.timeout)?;
    let ending = print(&connection, args.connect.quiet).await;
    connection.client.close().await;
    ending
}

async fn print(connection: &Connection, is_quiet: bool) -> Result<Exit, Failure> {
    let server = connection.connect().await?;
    let found = connection.client.card(true).await.map_err(|error| connection.failure(&error))?;
    let (card, _) = found.ok_or(
        "no card was found, at /server-card after the server's URL or in /.well-known/ai-catalog.json",
    )?;
    if !card.json.value().is_null() {
        output::print(escape::json(&format!("{:#}\n", card.json.value())).as_bytes())?;
    }
    card.unchecked().into_iter().filter(|_| !is_quiet).for_each(output::tell);
    let faults = card.faults(&server);
    if faults.is_empty() {
        return Ok(Exit::Fine);
    }
    Err(Failure { exit: Exit::Findings, message: faults.join("\n") })
}
