//! One request to a server, whoever wrote it: a form, Compose, the command line or the audit.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: String,
    /// Null where there are none.
    pub params: Value,
}

impl Call {
    pub fn new(method: &str, params: Value) -> Self {
        Self { method: method.to_owned(), params }
    }

    pub fn is_notification(&self) -> bool {
        self.method.starts_with("notifications/")
    }

    /// The tool that it calls, if it calls one.
    pub fn tool(&self) -> Option<&str> {
        if self.method == "tools/call" { self.params["name"].as_str() } else { None }
    }

    /// As `mcp-loupe call` takes it: the flags that people know, and `--params-json` for the rest.
    pub fn into_flags(self) -> Vec<String> {
        let (method, mut params) = (self.method.as_str(), self.params);
        let mut words = Vec::new();
        let mut flag = |name: &str, value: &str| {
            if value.starts_with('-') {
                words.push(format!("{name}={value}"));
            } else {
                words.extend([name.to_owned(), value.to_owned()]);
            }
        };
        flag("--method", method);
        let named: &[(&str, &str)] = match method {
            // The command line makes its own handshake.
            "initialize" => return words,
            "tools/call" => &[("--tool-name", "name"), ("--tool-args-json", "arguments")],
            "prompts/get" => &[("--prompt-name", "name")],
            "resources/read" => &[("--uri", "uri")],
            "logging/setLevel" => &[("--log-level", "level")],
            _ => &[],
        };
        for (name, key) in named {
            match (&params[key], *key == "arguments") {
                (Value::String(text), false) => flag(name, text),
                (object @ Value::Object(_), true) => flag(name, &object.to_string()),
                _ => continue,
            }
            params.as_object_mut().map(|params| params.shift_remove(*key));
        }
        if !params.is_null() && params.as_object().is_none_or(|rest| !rest.is_empty()) {
            flag("--params-json", &params.to_string());
        }
        words
    }
}
