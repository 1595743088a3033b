//! `mcp-loupe tools`, `resources` and `prompts`: what a server lists.

mod table;

use std::io;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Map, Value};
use terminal_size::terminal_size_of;

use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::output::{self, TextOrJson};
use super::unattended::Unattended;
use crate::audit::report::escape;
use crate::client::{Error, Incomplete, Listing};
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::rpc_error::code;

#[derive(clap::Args)]
pub struct Args {
    /// How long to wait for each answer [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// `json` prints the definitions whole
    #[arg(long, default_value = "text", help_heading = "Output")]
    format: TextOrJson,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub async fn run(kind: ItemKind, args: Args) -> Result<Exit, Failure> {
    let connection = args.connect.only_connection(args.timeout)?;
    connection.client.set_answerer(Rc::new(Unattended::with_roots()));
    let ending = list(&connection, kind, &args).await;
    connection.client.close().await;
    ending
}

async fn list(connection: &Connection, kind: ItemKind, args: &Args) -> Result<Exit, Failure> {
    let is_declared = connection.connect().await?.declares(kind);
    let capability = kind.capability();
    let kinds: Vec<_> =
        ItemKind::ALL.into_iter().filter(|it| it.capability() == capability).collect();
    let (mut items, mut failure) = (Vec::new(), None);
    for &kind in kinds.iter().filter(|_| is_declared) {
        let listing = connection.client.list(kind).await;
        if !lacks_templates(kind, &listing) {
            failure = failure.or_else(|| cut_short(connection, kind, &listing));
        } else if !args.connect.quiet {
            output::tell(&format!("The server has no method {}.", kind.list_method()));
        }
        items.extend(listing.items);
    }
    let text = match args.format {
        TextOrJson::Text => {
            table::write(&items, terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()))
        }
        TextOrJson::Json => {
            let mut lists = definitions(&kinds, &items);
            lists.extend((!is_declared).then(|| ("declared".to_owned(), false.into())));
            lists.extend(failure.iter().map(|it| ("incomplete".to_owned(), (*it.message).into())));
            escape::json(&format!("{:#}\n", Value::Object(lists)))
        }
    };
    output::print(text.as_bytes())?;
    if let Some(failure) = failure {
        return Err(failure);
    }
    if !is_declared {
        output::tell(&format!(
            "The server does not declare the {capability} capability, so it was not asked. To ask \
             all the same, use `mcp-loupe call --method {}`.",
            kind.list_method()
        ));
    } else if items.is_empty() && !args.connect.quiet {
        output::tell(&format!("The server lists no {capability}."));
    }
    Ok(Exit::Fine)
}

/// Many servers that have resources and no templates leave the method out.
fn lacks_templates(kind: ItemKind, listing: &Listing) -> bool {
    let Some(Incomplete::Failed(Error::Rpc(error))) = &listing.incomplete else { return false };
    kind == ItemKind::Template
        && listing.pages.len() == 1
        && error.code() == Some(code::METHOD_NOT_FOUND)
}

fn cut_short(connection: &Connection, kind: ItemKind, listing: &Listing) -> Option<Failure> {
    let Failure { exit, message } = match listing.incomplete.as_ref()? {
        Incomplete::Failed(error) => connection.failure(error),
        cause => cause.to_string().into(),
    };
    let message = format!("the list of {}s is incomplete. {message}", kind.noun());
    Some(Failure { exit, message })
}

fn definitions(kinds: &[ItemKind], items: &[Item]) -> Map<String, Value> {
    let list = |kind: &ItemKind| {
        let items = items.iter().filter(|item| item.kind == *kind);
        (kind.list_member().to_owned(), items.map(|item| item.json.to_value()).collect())
    };
    kinds.iter().map(list).collect()
}
