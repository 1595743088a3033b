//! `mcp-loupe call`: one request, and its result as the official inspector prints it.

mod against;
mod args;
mod echo;

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use self::args::CallArgs;
use self::echo::Echo;
use super::against::AgainstArgs;
use super::connection::{ConnectArgs, Connection, parse_seconds};
use super::failure::{Exit, Failure};
use super::output::{self, Output, TextOrJson};
use super::progress::Progress;
use super::unattended::Unattended;
use crate::audit::phrases::nearest_name;
use crate::audit::report::escape;
use crate::client::{Error, Incomplete, Update};
use crate::config::call::Call;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::server::{Server, Transport};
use crate::secrets::MaskLevel;
use crate::wire::envelope::is_error_result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: CallArgs,
    /// How long to wait for the answer; progress extends it [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// `json` prints {"result":…} on one line, and a failure as {"error":…} on stderr
    #[arg(long, default_value = "text", help_heading = "Output")]
    format: TextOrJson,
    #[command(flatten)]
    against: AgainstArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    match call(&args).await {
        Ok(exit) => Ok(exit),
        Err(Failure { exit, message }) if args.format == TextOrJson::Json => {
            let code = match exit {
                Exit::Unauthorized => "auth_required",
                Exit::Unreachable => "unreachable",
                Exit::ToolError => "tool_is_error",
                _ => "error",
            };
            let error = json!({ "error": { "code": code, "message": message } });
            output::tell(&escape::json(&error.to_string()));
            Ok(exit)
        }
        Err(failure) => Err(failure),
    }
}

async fn call(args: &Args) -> Result<Exit, Failure> {
    args.request.check()?;
    args.output.check()?;
    args.request.files().try_for_each(|path| args.output.spare(path))?;
    let connection = args.connect.only_connection(args.timeout)?;
    connection.client.set_answerer(Rc::new(Unattended::with_roots()));
    if let Some(pair) = args.against.pair(&connection, &args.connect, args.timeout)? {
        return against::run(args, &pair).await;
    }
    let progress = Rc::new(Progress::new(args.connect.quiet));
    let caller = Caller { connection: &connection, request: &args.request, progress: &progress };
    // With --verbose, the frames show all that the echo would.
    let result = if args.connect.quiet || args.connect.verbose {
        caller.result().await
    } else {
        let echo = Echo::new(connection.client.log(), args.request.log_level.is_some(), &progress);
        echo.during(caller.result()).await
    };
    progress.clear();
    let ending = match result.map(|result| print(args, result)) {
        Ok(Err(failure)) if failure.exit == Exit::ToolError => Err(caller.explained(failure).await),
        Ok(ending) => ending,
        Err(failure) => Err(failure),
    };
    connection.client.close().await;
    ending.map(|()| Exit::Fine)
}

fn print(args: &Args, result: Value) -> Result<(), Failure> {
    let is_error = is_error_result(&result.to_string());
    let text = match args.format {
        TextOrJson::Json if args.output.file().is_none() => format!("{{\"result\":{result}}}\n"),
        _ => format!("{result:#}\n"),
    };
    args.output.write(escape::json(&text).as_bytes())?;
    match args.request.tool_name().filter(|_| is_error) {
        Some(name) => {
            Err(Failure { exit: Exit::ToolError, message: format!("{name} returned an error") })
        }
        None => Ok(()),
    }
}

struct Caller<'a> {
    connection: &'a Connection,
    request: &'a CallArgs,
    progress: &'a Rc<Progress>,
}

impl Caller<'_> {
    async fn result(&self) -> Result<Value, Failure> {
        let (client, method) = (&self.connection.client, self.request.method());
        let failure = |error: Error| self.connection.failure(&error);
        let server = self.connection.connect().await?;
        if let Some(level) = &self.request.log_level {
            let is_the_request = method == "logging/setLevel";
            if is_the_request || server.supports("/logging") {
                client.set_log_level(level).await.map_err(failure)?;
            }
            if is_the_request {
                return Ok(json!({}));
            }
        }
        let call = self.request.call(None);
        let listed = ItemKind::ALL.into_iter().find(|kind| kind.list_method() == method);
        match (method, listed) {
            ("initialize", _) => Ok(introduction(&server)),
            ("tools/call", _) => {
                self.send(self.request.call(self.tool(&server).await.as_ref())).await
            }
            (_, Some(kind)) if !self.request.wants_one_page() => {
                self.whole_list(kind, call.params).await
            }
            _ if call.is_notification() => {
                let sent = client.notify(method, call.params).await;
                sent.result.map(|_| json!({})).map_err(failure)
            }
            _ => self.send(call).await,
        }
    }

    /// The tool's definition, where the call depends on it: for the arguments' types, for the
    /// headers that mirror arguments, or to know whether it must run as a task.
    async fn tool(&self, server: &Server) -> Option<Item> {
        let mirrors = server.revision.is_modern() && server.transport != Transport::Stdio;
        if !(self.request.needs_schema() || mirrors || server.supports("/tasks")) {
            return None;
        }
        let tools = self.connection.client.list(ItemKind::Tool).await.items;
        tools.into_iter().find(|tool| Some(tool.key.as_str()) == self.request.tool_name())
    }

    async fn send(&self, Call { method, params }: Call) -> Result<Value, Failure> {
        let progress = self.progress.clone();
        let call = self.connection.client.request(&method, params);
        let call =
            call.on_update(move |update| describe(update).iter().for_each(|it| progress.show(it)));
        match call.await.result {
            Ok(result) => Ok(result.to_value()),
            Err(error @ Error::Rpc(_)) => {
                let failure = self.explained(self.connection.failure(&error)).await;
                let exit = if method == "tools/call" { Exit::ToolError } else { failure.exit };
                Err(Failure { exit, ..failure })
            }
            Err(error) => Err(self.connection.failure(&error)),
        }
    }

    /// Adds the nearest name to the refusal of a tool or prompt that is not listed. The list is
    /// read only now, since a server may answer to names that it does not list.
    async fn explained(&self, mut refusal: Failure) -> Failure {
        let Some((kind, name)) = self.request.subject() else { return refusal };
        let listing = self.connection.client.list(kind).await;
        let names = listing.items.iter().map(|item| item.key.as_str());
        if listing.incomplete.is_none() && names.clone().all(|listed| listed != name) {
            let nearest = nearest_name(name, names.filter(|listed| !listed.is_empty()));
            let hint = format!("\nThe server lists no {} named {name}{nearest}.", kind.noun());
            refusal.message += &self.connection.secrets().mask(&hint, MaskLevel::Distinctive);
        }
        refusal
    }

    async fn whole_list(&self, kind: ItemKind, params: Value) -> Result<Value, Failure> {
        let listing = self.connection.client.list_with(kind, params).await;
        match listing.incomplete {
            Some(Incomplete::Failed(error)) => Err(self.connection.failure(&error)),
            Some(cause) => {
                Err(format!("{cause} Ask for one page with --params-json '{{}}'.").into())
            }
            None => {
                let items: Value = listing.items.iter().map(|item| item.json.to_value()).collect();
                Ok(Value::from_iter([(kind.list_member(), items)]))
            }
        }
    }
}

/// The same members in either era.
fn introduction(server: &Server) -> Value {
    let mut introduction = json!({
        "serverInfo": server.identity(),
        "protocolVersion": server.revision.name(),
        "capabilities": server.capabilities(),
    });
    if let Some(instructions) = server.instructions() {
        introduction["instructions"] = instructions.into();
    }
    introduction
}

fn describe(update: Update) -> Option<String> {
    let (state, message) = match update {
        Update::Sent(_) | Update::CancelAnswered(_) => return None,
        Update::Progress { progress, total: Some(total), message } => {
            (format!("{progress}/{total}"), message)
        }
        Update::Progress { progress, message, .. } => (progress.to_string(), message),
        Update::Task { status, message, .. } => (format!("Task {status}"), message),
    };
    Some(format!("{state} {}", message.unwrap_or_default()))
}
