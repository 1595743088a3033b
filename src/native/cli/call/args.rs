//! The flags that say what `call` sends.

use serde_json::{Map, Value, json};

use crate::config::call::Call;
use crate::config::command_line::parse_pair;
use crate::protocol::LOG_LEVELS;
use crate::protocol::item::Item;
use crate::schema::typing;

type Object = Map<String, Value>;

#[derive(clap::Args)]
#[command(next_help_heading = "Request", about = None, long_about = None)]
pub struct CallArgs {
    /// Such as tools/list, tools/call, resources/read, prompts/get or initialize
    #[arg(long, required = true)]
    pub method: String,
    /// For tools/call
    #[arg(long, value_name = "NAME")]
    tool_name: Option<String>,
    /// An argument, typed by the tool's schema
    #[arg(long = "tool-arg", value_name = "KEY=VALUE", value_parser = parse_pair)]
    tool_args: Vec<(String, String)>,
    /// All the arguments, as they are
    #[arg(long, value_name = "JSON", value_parser = parse_object, conflicts_with = "tool_args")]
    tool_args_json: Option<Object>,
    /// For resources/read
    #[arg(long)]
    uri: Option<String>,
    /// For prompts/get
    #[arg(long, value_name = "NAME")]
    prompt_name: Option<String>,
    /// An argument of the prompt
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    prompt_args: Vec<(String, String)>,
    /// For logging/setLevel. With another method, show the server's log from this level up
    #[arg(long, value_name = "LEVEL", value_parser = LOG_LEVELS)]
    pub log_level: Option<String>,
    /// Add to `_meta`. A value that is JSON is sent as JSON
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    metadata: Vec<(String, String)>,
    /// The same, for tools/call only
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    tool_metadata: Vec<(String, String)>,
    /// Print only this page of a list
    #[arg(long)]
    cursor: Option<String>,
    /// The parameters of any method. The flags above add to them
    #[arg(long, value_name = "JSON", value_parser = parse_object)]
    params_json: Option<Object>,
}

fn parse_object(text: &str) -> Result<Object, String> {
    serde_json::from_str(text).map_err(|error| format!("it must be a JSON object: {error}"))
}

impl CallArgs {
    /// Says what is missing, or would be ignored, before any server is started.
    pub fn check(&self) -> Result<(), String> {
        let method = self.method.as_str();
        let (flag, member) = match method {
            "tools/call" => ("--tool-name", "name"),
            "prompts/get" => ("--prompt-name", "name"),
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => ("--uri", "uri"),
            "logging/setLevel" => ("--log-level", "level"),
            _ => ("", ""),
        };
        if !flag.is_empty() && self.call(None).params.get(member).is_none() {
            return Err(format!("{method} needs {flag}"));
        }
        let has_tool_flags = self.tool_name.is_some() || self.has_tool_arguments();
        if has_tool_flags && method != "tools/call" {
            return Err("--tool-name and its arguments go with --method tools/call".into());
        }
        if (self.prompt_name.is_some() || !self.prompt_args.is_empty()) && method != "prompts/get" {
            return Err("--prompt-name and --prompt-args go with --method prompts/get".into());
        }
        Ok(())
    }

    fn has_tool_arguments(&self) -> bool {
        !self.tool_args.is_empty() || self.tool_args_json.is_some()
    }

    pub fn tool_name(&self) -> Option<&str> {
        self.tool_name.as_deref().or_else(|| self.params_json.as_ref()?.get("name")?.as_str())
    }

    pub fn needs_schema(&self) -> bool {
        self.tool_args.iter().any(|(_, text)| typing::depends_on_schema(text))
    }

    pub fn wants_one_page(&self) -> bool {
        self.cursor.is_some() || self.params_json.is_some()
    }

    /// `tool` is the definition of the tool to call, where it is known.
    pub fn call(&self, tool: Option<&Item>) -> Call {
        let mut params = self.params_json.clone().unwrap_or_default();
        let level = self.log_level.as_ref().filter(|_| self.method == "logging/setLevel");
        let name = self.tool_name.as_ref().or(self.prompt_name.as_ref());
        let (uri, cursor) = (self.uri.as_ref(), self.cursor.as_ref());
        for (member, text) in [("name", name), ("uri", uri), ("cursor", cursor), ("level", level)] {
            params.extend(text.map(|text| (member.to_owned(), json!(text))));
        }

        let schema = tool.map_or(&Value::Null, |tool| tool.get("inputSchema"));
        let mut arguments = self.tool_args_json.clone().unwrap_or_default();
        arguments.extend(valued(&self.tool_args, |name, text| typing::typed(text, name, schema)));
        arguments.extend(valued(&self.prompt_args, |_, text| text.into()));
        let is_call = self.method == "tools/call";
        // Some servers refuse a call without `arguments`, even for a tool that takes none.
        if !arguments.is_empty() || is_call && self.params_json.is_none() {
            add(&mut params, "arguments", arguments);
        }

        let as_json = |_: &str, text: &str| serde_json::from_str(text).unwrap_or(text.into());
        let mut meta = valued(&self.metadata, as_json);
        if is_call {
            meta.extend(valued(&self.tool_metadata, as_json));
        }
        if !meta.is_empty() {
            add(&mut params, "_meta", meta);
        }
        Call::new(&self.method, params.into())
    }
}

fn valued(pairs: &[(String, String)], value: impl Fn(&str, &str) -> Value) -> Object {
    pairs.iter().map(|(name, text)| (name.clone(), value(name, text))).collect()
}

fn add(params: &mut Object, member: &str, more: Object) {
    match params.get_mut(member) {
        Some(Value::Object(given)) => given.extend(more),
        _ => _ = params.insert(member.to_owned(), more.into()),
    }
}
