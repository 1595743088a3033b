//! The layouts of desktop apps, editors and coding agents.

use serde_json::{Map, Value};

use super::dialect::{Dialect, with_named_separator};
use super::{Found, elements, scalar, unused};
use crate::config::entry::Entry;
use crate::config::target::{Address, Endpoint, ProtocolChoice, Target, TransportChoice};
use crate::config::words;
use crate::protocol::revision::{Era, UnknownRevision};
use crate::wire::seam::{Headers, Launch};

/// Where clients keep their table of servers, as JSON pointers. Several share the first.
const TABLES: [(&str, Option<Dialect>); 7] = [
    ("/mcpServers", None),
    ("/servers", Some(Dialect::VsCode)),
    ("/context_servers", Some(Dialect::Other)),
    ("/mcp_servers", Some(Dialect::Other)),
    ("/mcp/servers", Some(Dialect::VsCode)),
    ("/mcp.servers", Some(Dialect::VsCode)),
    ("/amp.mcpServers", Some(Dialect::Other)),
];
const URL_MEMBERS: [&str; 3] = ["httpUrl", "url", "serverUrl"];

pub fn entries(document: &Value, path: &str) -> Vec<Found> {
    entries_with_values(document, path).into_iter().map(|(found, _)| found).collect()
}

/// Each with the part of the document that it was read from.
pub fn entries_with_values<'a>(document: &'a Value, path: &str) -> Vec<(Found, &'a Value)> {
    let inputs = elements(document.pointer("/mcp/inputs").unwrap_or(&document["inputs"]));
    let mut found = Vec::new();
    for (dialect, servers) in tables(document) {
        let dialect = dialect.unwrap_or_else(|| Dialect::of_shared_layout(path, &servers));
        for (name, server) in servers {
            let entry = entry(&name, server, dialect).map(|entry| described(entry, inputs));
            found.push(((name, entry), server));
        }
    }
    found
}

/// Servers by name, and whose they are if their place in the file tells.
type Table<'a> = (Option<Dialect>, Vec<(String, &'a Value)>);

fn tables(document: &Value) -> Vec<Table<'_>> {
    if names_a_server(document) {
        return vec![(None, vec![(name_of(document), document)])];
    }
    let table = |(pointer, dialect)| Some((dialect, members(document.pointer(pointer)?)));
    let mut tables: Vec<_> = TABLES.into_iter().filter_map(table).collect();
    // Claude Code keeps a table for each project, beside its own.
    for (project, settings) in members(&document["projects"]) {
        let of_project = members(&settings["mcpServers"]).into_iter();
        let named = of_project.map(|(name, server)| (format!("{name} ({project})"), server));
        tables.push((Some(Dialect::ClaudeCode), named.collect()));
    }
    if tables.iter().all(|(_, servers)| servers.is_empty()) {
        let holder = document.get("mcp").filter(|it| !names_a_server(it)).unwrap_or(document);
        let mut servers = members(holder);
        servers.retain(|(_, server)| names_a_server(server));
        tables.push((None, servers));
    }
    tables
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

fn entry(name: &str, server: &Value, dialect: Dialect) -> Result<Entry, String> {
    let kind = ["type", "transport", "transportType"].iter().find_map(|key| text(&server[key]));
    let kind = kind.map(|kind| kind.to_ascii_lowercase().replace(['-', '_'], ""));
    let mut address = match (kind.as_deref(), command_of(server), url_of(server)) {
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
    let notes = [dialect.translate(&mut address), unused::notes(server, &address)].concat();
    let is_command = matches!(address, Address::Command(_));
    let mut entry =
        Entry::new(name.to_owned(), Target { protocol: protocol(server)?, ..address.into() });
    entry.disabled = server["disabled"] == true || server["enabled"] == false;
    entry.notes = notes;
    if is_command {
        entry.env_file = match &server["envFile"] {
            file @ (Value::Null | Value::String(_)) => text(file).map(with_named_separator),
            _ => return Err("envFile must be one path".to_owned()),
        };
        entry.starts_in_workspace = dialect == Dialect::VsCode;
        let passed_on = elements(&server["env_vars"]).iter();
        entry.passed_on = passed_on.filter_map(|it| scalar(it.get("name").unwrap_or(it))).collect();
        let own = entry.leave_own_variables();
        if matches!(dialect, Dialect::ClaudeCode | Dialect::Gemini) {
            entry.filled_if_set = own;
        }
    }
    Ok(entry)
}

/// Whether a `command` with no `args` beside it holds its arguments too.
pub fn is_whole_line(command: &str) -> bool {
    let first = command.split_once(char::is_whitespace);
    first.is_some_and(|(program, _)| !program.contains(['/', '\\', '$']))
}

fn launch(server: &Value, command: &str) -> Result<Launch, String> {
    // Older versions of Zed nest the rest inside `command`.
    let holder = if server["command"].is_object() { &server["command"] } else { server };
    let mut argv = match (&server["command"], &holder["args"]) {
        (list @ Value::Array(_), _) => strings(list, "command")?,
        (_, Value::Null) if is_whole_line(command) => {
            words::split(command).map_err(|error| error.to_string())?
        }
        _ => vec![command.to_owned()],
    };
    argv.extend(strings(&holder["args"], "args")?);
    let env = [pairs(holder, "env")?, pairs(holder, "environment")?].concat();
    let cwd = text(&server["cwd"]).map(str::to_owned);
    let is_broken_path = |path: &&String| {
        path.get(1..2) == Some(":") && path.contains(['\t', '\n', '\r', '\u{8}', '\u{c}'])
    };
    if let Some(path) = argv.iter().chain(&cwd).find(is_broken_path) {
        return Err(format!(r"{path:?} holds a control character; write each backslash as \\"));
    }
    Ok(Launch { argv, env, cwd, clean_env: server["cleanEnv"] == true })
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
        } else if placeholder.name == "pathSeparator" {
            // For the page, which cannot know the system. Windows takes this one too.
            placeholder.default = Some("/".to_owned());
        }
    }
    entry
}
