//! A request as the flags of `mcp-loupe call`.

use serde_json::Value;

/// The flags that people know, where they fit, and `--params-json` for the rest.
pub fn call_flags(method: &str, mut params: Value) -> Vec<String> {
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
