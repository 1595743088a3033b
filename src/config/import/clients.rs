//! The layouts of desktop apps, editors and coding agents.

use serde_json::{Map, Value};

use super::{Found, elements, scalar};
use crate::config::entry::Entry;
use crate::config::target::{Address, Endpoint, ProtocolChoice, Target, TransportChoice};
use crate::config::words;
use crate::protocol::revision::{Era, UnknownRevision};
use crate::wire::seam::{Headers, Launch};

/// Where clients keep their table of servers, as JSON pointers.
const TABLES: [&str; 7] = [
    "/mcpServers",
    "/servers",
    "/context_servers",
    "/mcp_servers",
    "/mcp/servers",
    "/mcp.servers",
    "/amp.mcpServers",
];
const URL_MEMBERS: [&str; 3] = ["httpUrl", "url", "serverUrl"];

pub fn entries(document: &Value) -> Vec<Found> {
    let inputs = elements(document.pointer("/mcp/inputs").unwrap_or(&document["inputs"]));
    let read = |(name, server): (String, &Value)| {
        let entry = entry(&name, server).map(|entry| described(entry, inputs));
        (name, entry)
    };
    servers(document).into_iter().map(read).collect()
}

fn servers(document: &Value) -> Vec<(String, &Value)> {
    if names_a_server(document) {
        return vec![(name_of(document), document)];
    }
    let tables = TABLES.iter().filter_map(|pointer| document.pointer(pointer));
    let mut servers: Vec<_> = tables.flat_map(members).collect();
    // Claude Code keeps a table for each project, beside its own.
    for (project, settings) in members(&document["projects"]) {
        let of_project = members(&settings["mcpServers"]).into_iter();
        servers.extend(of_project.map(|(name, server)| (format!("{name} ({project})"), server)));
    }
    if servers.is_empty() {
        servers = members(document.get("mcp").filter(|it| !names_a_server(it)).unwrap_or(document));
        servers.retain(|(_, server)| names_a_server(server));
    }
    servers
}

fn members(table: &Value) -> Vec<(String, &Value)> {
    match table {
        Value::Object(named) => named.iter().map(|(name, value)| (name.clone(), value)).collect(),
        _ => elements(table).iter().map(|server| (name_of(server), server)).collect(),
    }
}

fn names_a_server(value: &Value) -> bool {
    command_of(value).is_some() || url_of(value).is_some()
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

fn url_of(server: &Value) -> Option<(&'static str, &str)> {
    URL_MEMBERS.into_iter().find_map(|member| Some((member, text(&server[member])?)))
}

fn command_of(server: &Value) -> Option<&str> {
    let command = &server["command"];
    text(command).or(text(&command["path"])).or(text(&command[0]))
}

/// For an entry that stands alone: its host, or its program.
fn name_of(server: &Value) -> String {
    let host = url_of(server).and_then(|(_, url)| {
        let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
        authority.rsplit('@').next()
    });
    let program = command_of(server).and_then(|command| command.rsplit(['/', '\\']).next());
    text(&server["name"]).or(host).or(program).unwrap_or("server").to_owned()
}

fn entry(name: &str, server: &Value) -> Result<Entry, String> {
    let kind = ["type", "transport", "transportType"].iter().find_map(|key| text(&server[key]));
    let kind = kind.map(|kind| kind.to_ascii_lowercase().replace(['-', '_'], ""));
    let address = match (kind.as_deref(), command_of(server), url_of(server)) {
        (_, None, None) => return Err("no command or URL".to_owned()),
        (None | Some("stdio" | "local"), Some(command), _) | (_, Some(command), None) => {
            Address::Command(launch(server, command)?)
        }
        (kind, _, Some((member, url))) => {
            let transport = match (kind, member) {
                (Some("sse"), _) => TransportChoice::Sse,
                (Some("http" | "streamablehttp"), _) | (None, "httpUrl") => TransportChoice::Http,
                (None | Some("remote"), _) => TransportChoice::Auto,
                (Some("stdio" | "local"), _) => return Err("a stdio entry with no command".into()),
                (Some(other), _) => return Err(format!("the {other} transport is not supported")),
            };
            Address::Url(Endpoint { url: url.to_owned(), transport, headers: headers(server)? })
        }
    };
    let mut entry =
        Entry::new(name.to_owned(), Target { protocol: protocol(server)?, ..address.into() });
    entry.disabled = server["disabled"] == true || server["enabled"] == false;
    if let Some(file) = text(&server["envFile"]) {
        entry.notes.push(format!("its envFile, {file}, is not read"));
    }
    Ok(entry)
}

fn launch(server: &Value, command: &str) -> Result<Launch, String> {
    // Older versions of Zed nest the rest inside `command`.
    let holder = if server["command"].is_object() { &server["command"] } else { server };
    let is_whole_line = |(program, _): (&str, _)| !program.contains(['/', '\\', '$']);
    let mut argv = match (&server["command"], &holder["args"]) {
        (list @ Value::Array(_), _) => strings(list, "command")?,
        (_, Value::Null) if command.split_once(char::is_whitespace).is_some_and(is_whole_line) => {
            words::split(command).map_err(|error| error.to_string())?
        }
        _ => vec![command.to_owned()],
    };
    argv.extend(strings(&holder["args"], "args")?);
    let mut env = [pairs(holder, "env")?, pairs(holder, "environment")?].concat();
    for (_, value) in &mut env {
        // Gemini CLI writes a variable without braces.
        if let Some(name) = value.strip_prefix('$').filter(|name| is_variable(name)) {
            *value = format!("${{{name}}}");
        }
    }
    let cwd = text(&server["cwd"]).map(str::to_owned);
    let is_broken_path = |path: &&String| {
        path.get(1..2) == Some(":") && path.contains(['\t', '\n', '\r', '\u{8}', '\u{c}'])
    };
    if let Some(path) = argv.iter().chain(&cwd).find(is_broken_path) {
        return Err(format!(r"{path:?} holds a control character; write each backslash as \\"));
    }
    Ok(Launch { argv, env, cwd, ..Launch::default() })
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn headers(server: &Value) -> Result<Headers, String> {
    let mut headers = [pairs(server, "headers")?, pairs(server, "http_headers")?].concat();
    let from_environment = pairs(server, "env_http_headers")?.into_iter();
    headers.extend(from_environment.map(|(name, variable)| (name, format!("${{{variable}}}"))));
    if let Some(variable) = text(&server["bearer_token_env_var"]) {
        headers.push(("Authorization".to_owned(), format!("Bearer ${{{variable}}}")));
    }
    Ok(Headers(headers))
}

fn protocol(server: &Value) -> Result<ProtocolChoice, String> {
    Ok(match (text(&server["protocolVersion"]), text(&server["protocolEra"])) {
        (Some(name), _) => {
            ProtocolChoice::Revision(name.parse().map_err(|e: UnknownRevision| e.to_string())?)
        }
        (None, Some("legacy")) => ProtocolChoice::Era(Era::Legacy),
        (None, Some("modern")) => ProtocolChoice::Era(Era::Modern),
        (None, None | Some("auto")) => ProtocolChoice::Auto,
        (None, Some(other)) => return Err(format!("{other:?} is not a protocolEra")),
    })
}

fn strings(list: &Value, member: &str) -> Result<Vec<String>, String> {
    let read = match list {
        Value::Null => Some(Vec::new()),
        _ => list.as_array().and_then(|list| list.iter().map(scalar).collect()),
    };
    read.ok_or_else(|| format!("{member} must be a list of strings"))
}

fn pairs(server: &Value, member: &str) -> Result<Vec<(String, String)>, String> {
    let read = |table: &Map<String, Value>| {
        let set = table.iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Some((name.clone(), scalar(value)?))).collect()
    };
    let read = match &server[member] {
        Value::Null => Some(Vec::new()),
        table => table.as_object().and_then(read),
    };
    read.ok_or_else(|| format!("{member} must map names to strings"))
}

/// Adds what VS Code's `inputs` say of each placeholder.
fn described(mut entry: Entry, inputs: &[Value]) -> Entry {
    for placeholder in &mut entry.placeholders {
        if let Some(input) = inputs.iter().find(|input| input["id"] == placeholder.name) {
            placeholder.description = scalar(&input["description"]);
            placeholder.default = scalar(&input["default"]);
            placeholder.secret = input["password"] == true;
        }
    }
    entry
}
