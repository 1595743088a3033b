//! `mcp-loupe skills`: lists a server's skills and verifies their files, or prints one file.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use serde_json::{Value, json};

use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::output::{self, TextOrJson};
use super::progress::Progress;
use crate::audit::phrases::counted;
use crate::audit::report::escape;
use crate::client::{Error, Incomplete};
use crate::content::skill::{Skill, Verification, bytes_of};
use crate::protocol::item::{Item, ItemKind};
use crate::secrets::MaskLevel;

#[derive(clap::Args)]
pub struct Args {
    /// Print one file, if it matches its entry: a skill's name, NAME/PATH, or a URI
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    read: Option<String>,
    /// How long to wait for each answer [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    #[arg(long, default_value = "text", help_heading = "Output")]
    format: TextOrJson,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    let connection = args.connect.only_connection(args.timeout)?;
    let ending = async {
        let skills = list(&connection).await?;
        match &args.read {
            Some(wanted) => print_file(&connection, skills, wanted).await,
            None => print_all(&connection, &skills, &args).await,
        }
    };
    let ending = ending.await;
    connection.client.close().await;
    ending
}

async fn list(connection: &Connection) -> Result<Vec<Item>, Failure> {
    if !connection.connect().await?.declares(ItemKind::Skill) {
        return Err(format!("the server does not declare {}", ItemKind::Skill.capability()).into());
    }
    let listing = connection.client.list(ItemKind::Skill).await;
    match listing.incomplete {
        Some(Incomplete::Failed(error)) => Err(connection.failure(&error)),
        Some(cause) => Err(cause.to_string().into()),
        None => Ok(listing.items),
    }
}

/// A refusal is the skill's fault. Any other failure ends the command.
async fn read(
    connection: &Connection,
    skill: Skill<'_>,
    uri: &str,
) -> Result<(Verification, Value), Failure> {
    match connection.client.request("resources/read", json!({ "uri": uri })).await.result {
        Ok(result) => Ok((skill.verify(uri, result.value()), result.to_value())),
        Err(error @ Error::Rpc(_)) => {
            let why = format!(
                "{} cannot be read. {}",
                skill.path(uri),
                connection.failure(&error).message
            );
            Ok((Verification::Failed(why), Value::Null))
        }
        Err(error) => Err(connection.failure(&error)),
    }
}

async fn print_all(connection: &Connection, skills: &[Item], args: &Args) -> Result<Exit, Failure> {
    let progress = Progress::new(args.connect.quiet);
    let (mut text, mut rows, mut exit) = (String::new(), Vec::new(), Exit::Fine);
    let mut seen = HashSet::new();
    for item in skills {
        progress.show(&format!("Reading {}", item.key));
        let skill = Skill(item.json.value());
        let mut faults: Vec<_> = skill.faults().into_iter().map(|(_, fault)| fault).collect();
        if !seen.insert(&item.key) {
            faults.push("It is listed twice.".to_owned());
        }
        match connection.client.request("skills/get", json!({ "uri": item.key })).await.result {
            Ok(result) => faults.extend(skill.differs_from(&result.value()["skill"])),
            Err(error) => {
                faults.push(format!("skills/get fails. {}", connection.failure(&error).message))
            }
        }
        for uri in skill.files() {
            let read = read(connection, skill, uri).await.inspect_err(|_| progress.clear());
            if let (Verification::Failed(why), _) = read? {
                faults.push(why);
            }
        }
        let (outcome, extent) = match () {
            () if !faults.is_empty() => ("failed", counted(faults.len(), "fault")),
            () if skill.is_dynamic() => ("dynamic", "no digests to verify".to_owned()),
            () => ("verified", counted(skill.files().len(), "file")),
        };
        if !faults.is_empty() {
            exit = Exit::Findings;
        }
        let [name, description] =
            ["name", "description"].map(|it| item.text(it).unwrap_or_default());
        let head = format!("{name}  {}  {outcome}: {extent}", item.key);
        let lines = [description].into_iter().chain(faults.iter().map(String::as_str));
        text += &(escape::line(&head) + "\n");
        text.extend(lines.map(|line| format!("  {}\n", escape::line(line))));
        rows.push(json!({ "skill": skill.0, "outcome": outcome, "faults": faults }));
    }
    progress.clear();
    let text = match args.format {
        TextOrJson::Json => escape::json(&format!("{:#}\n", json!({ "skills": rows }))),
        TextOrJson::Text if skills.is_empty() => "The server lists no skills.\n".to_owned(),
        TextOrJson::Text => text,
    };
    output::print(connection.secrets().mask(&text, MaskLevel::Given).as_bytes()).map(|()| exit)
}

async fn print_file(
    connection: &Connection,
    mut skills: Vec<Item>,
    wanted: &str,
) -> Result<Exit, Failure> {
    // A list may be partial, and then only `skills/get` knows the skill.
    if wanted.contains("://")
        && wanted.ends_with("/SKILL.md")
        && skills.iter().all(|it| it.key != wanted)
    {
        let outcome = connection.client.request("skills/get", json!({ "uri": wanted })).await;
        let result = outcome.result.map_err(|error| connection.failure(&error))?;
        skills =
            Vec::from_iter(result.member("skill").map(|json| Item::new(ItemKind::Skill, json)));
    }
    let (skill, uri) = find(&skills, wanted)?;
    if let Some((_, fault)) = skill.faults().pop() {
        return Err(Failure {
            exit: Exit::Findings,
            message: format!("the skill's entry is invalid. {fault}"),
        });
    }
    let (verification, result) = read(connection, skill, uri).await?;
    match verification {
        Verification::Failed(message) => return Err(Failure { exit: Exit::Findings, message }),
        Verification::Dynamic => {
            output::tell("The skill is dynamic, so it has no digest to verify.")
        }
        Verification::Verified => {}
    }
    let mut bytes = bytes_of(uri, &result)?;
    if io::stdout().is_terminal() {
        bytes = escape::lines(&String::from_utf8_lossy(&bytes)).into_bytes();
    }
    output::print(&bytes).map(|()| Exit::Fine)
}

fn find<'a>(skills: &'a [Item], wanted: &str) -> Result<(Skill<'a>, &'a str), String> {
    let (name, path) = wanted.split_once('/').unwrap_or((wanted, "SKILL.md"));
    let mut found = Vec::new();
    for item in skills {
        let (skill, is_named) = (Skill(item.json.value()), item.text("name") == Some(name));
        let is_it = |uri: &&str| *uri == wanted || is_named && skill.path(uri) == path;
        found.extend(skill.files().into_iter().filter(is_it).map(|uri| (skill, uri)));
    }
    // A nested skill's files are also those of the skill around it.
    found.sort_by_key(|(skill, uri)| (*uri, std::cmp::Reverse(skill.uri().len())));
    found.dedup_by_key(|(_, uri)| *uri);
    match found[..] {
        [only] => Ok(only),
        [] => Err(match skills.iter().find(|it| it.text("name") == Some(name)) {
            Some(item) => {
                let skill = Skill(item.json.value());
                let paths: Vec<_> = skill.files().into_iter().map(|uri| skill.path(uri)).collect();
                format!("{name} has no file {path}; it has: {}", paths.join(", "))
            }
            None => format!("no listed skill has {wanted}; leave out --read to see them"),
        }),
        _ => {
            let uris: Vec<_> = found.iter().map(|(_, uri)| *uri).collect();
            Err(format!("several skills have that name; give one of: {}", uris.join(", ")))
        }
    }
}
