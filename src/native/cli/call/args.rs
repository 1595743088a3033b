//! The flags that say what `call` sends.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::config::call::Call;
use crate::config::command_line::parse_pair;
use crate::native::cli::json_flag::JsonFlag;
use crate::protocol::LOG_LEVELS;
use crate::protocol::item::{Item, ItemKind};
use crate::schema::typing;

type Object = Map<String, Value>;

#[derive(clap::Args)]
#[command(next_help_heading = "Request", about = None, long_about = None)]
pub struct CallArgs {
    /// Such as tools/list or initialize [default: what --tool-name, --uri or --prompt-name implies]
    #[arg(long)]
    method: Option<String>,
    /// For tools/call
    #[arg(long, value_name = "NAME")]
    tool_name: Option<String>,
    /// An argument, typed by the tool's schema
    #[arg(long = "tool-arg", value_name = "KEY=VALUE", value_parser = parse_pair)]
    tool_args: Vec<(String, String)>,
    /// All the arguments, as they are. @FILE reads a file, and @- stdin
    #[arg(long, value_name = "JSON", conflicts_with = "tool_args")]
    tool_args_json: Option<JsonFlag>,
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
    /// The parameters of any method. The flags above add to them. @FILE reads a file, and @- stdin
    #[arg(long, value_name = "JSON")]
    params_json: Option<JsonFlag>,
}

impl CallArgs {
    /// Empty where none is given or implied, which `check` refuses.
    pub fn method(&self) -> &str {
        self.method.as_deref().or(self.implied().first().map(|(_, it)| *it)).unwrap_or_default()
    }

    /// Each method that the flags point to, after a flag that does.
    fn implied(&self) -> Vec<(&'static str, &'static str)> {
        let flags = [
            (self.tool_name.is_some(), "--tool-name", "tools/call"),
            (!self.tool_args.is_empty(), "--tool-arg", "tools/call"),
            (self.tool_args_json.is_some(), "--tool-args-json", "tools/call"),
            (self.uri.is_some(), "--uri", "resources/read"),
            (self.prompt_name.is_some(), "--prompt-name", "prompts/get"),
            (!self.prompt_args.is_empty(), "--prompt-args", "prompts/get"),
        ];
        let given = flags.into_iter().filter(|(is_given, ..)| *is_given);
        let mut implied: Vec<_> = given.map(|(_, flag, method)| (flag, method)).collect();
        implied.dedup_by_key(|(_, method)| *method);
        implied
    }

    /// Says what is missing, or would be ignored, before any server is started.
    pub fn check(&self) -> Result<(), String> {
        match (&self.method, self.implied().as_slice()) {
            (None, []) => {
                return Err(
                    "say what to send: --tool-name, --uri, --prompt-name or --method".into()
                );
            }
            (None, [(one, its), (other, others), ..]) => {
                return Err(format!(
                    "{one} means {its} and {other} means {others}, but call sends one request. If \
                     one of them is the server's own, put -- before its command."
                ));
            }
            _ => {}
        }
        let method = self.method();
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
        self.tool_name.as_deref().or_else(|| self.name_in_params())
    }

    fn name_in_params(&self) -> Option<&str> {
        self.params_json.as_ref()?.object.get("name")?.as_str()
    }

    /// The tool or prompt that is asked for.
    pub fn subject(&self) -> Option<(ItemKind, &str)> {
        match self.method() {
            "tools/call" => Some((ItemKind::Tool, self.tool_name()?)),
            "prompts/get" => {
                Some((ItemKind::Prompt, self.prompt_name.as_deref().or(self.name_in_params())?))
            }
            _ => None,
        }
    }

    /// Those that the flags were read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.tool_args_json.iter().chain(&self.params_json).filter_map(|it| it.file.as_deref())
    }

    pub fn needs_schema(&self) -> bool {
        self.tool_args.iter().any(|(_, text)| typing::depends_on_schema(text))
    }

    pub fn wants_one_page(&self) -> bool {
        self.cursor.is_some() || self.params_json.is_some()
    }

    /// `tool` is the definition of the tool to call, where it is known.
    pub fn call(&self, tool: Option<&Item>) -> Call {
        let mut params = object_of(self.params_json.as_ref());
        let level = self.log_level.as_ref().filter(|_| self.method() == "logging/setLevel");
        let name = self.tool_name.as_ref().or(self.prompt_name.as_ref());
        let (uri, cursor) = (self.uri.as_ref(), self.cursor.as_ref());
        for (member, text) in [("name", name), ("uri", uri), ("cursor", cursor), ("level", level)] {
            params.extend(text.map(|text| (member.to_owned(), json!(text))));
        }

        let schema = tool.map_or(&Value::Null, |tool| tool.get("inputSchema"));
        let mut arguments = object_of(self.tool_args_json.as_ref());
        arguments.extend(valued(&self.tool_args, |name, text| typing::typed(text, name, schema)));
        arguments.extend(valued(&self.prompt_args, |_, text| text.into()));
        let is_call = self.method() == "tools/call";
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
        Call::new(self.method(), params.into())
    }
}

fn object_of(flag: Option<&JsonFlag>) -> Object {
    flag.map(|flag| flag.object.clone()).unwrap_or_default()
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
