//! Names each setting of an entry that Loupe does not use, with what does the same.

use serde_json::Value;

use crate::config::target::Address;

/// More than any client has.
const MOST_NOTES: usize = 30;

const READ: &str = "name type transport transportType disabled enabled protocolEra protocolVersion";
const READ_FOR_COMMAND: &str = "command args env environment envFile env_vars cwd cleanEnv";
const READ_FOR_URL: &str =
    "url httpUrl serverUrl headers http_headers env_http_headers bearer_token_env_var";
/// These concern what the client shows or lets its model do, not how it reaches the server.
const BESIDE_THE_POINT: &str = "description note icon source gallery version trust required tools \
    alwaysAllow autoApprove alwaysLoad includeTools excludeTools disabledTools enabled_tools \
    disabled_tools default_tools_approval_mode supports_parallel_tool_calls";

/// Members, in lower case and without underscores, and the flag that does the same.
const FLAGS: [(&str, &str); 11] = [
    ("oauth auth oauth.enabled", "--sign-in"),
    ("oauth.clientid auth.clientid", "--sign-in --client-id"),
    ("oauth.clientsecret auth.clientsecret", "--client-secret"),
    ("oauth.scopes oauth.scope auth.scopes scopes", "--oauth-scope"),
    ("oauth.callbackport oauth.callbackurl oauth.redirecturi", "--callback-url"),
    ("oauth.clientmetadataurl", "--client-metadata-url"),
    ("oauthresource", "--oauth-resource"),
    ("headershelper httpheadershelper bearertoken authprovidertype", "--header"),
    ("timeout tooltimeoutsec", "--timeout"),
    ("startuptimeoutsec startuptimeoutms", "--connect-timeout"),
    ("dev.watch", "stdio-bridge --watch"),
];

/// No note quotes a value, which may be secret.
pub fn notes(server: &Value, address: &Address) -> Vec<String> {
    let own = match address {
        Address::Command(_) => READ_FOR_COMMAND,
        Address::Url(_) => READ_FOR_URL,
    };
    let mut notes = Vec::new();
    for (name, value) in set_members(server) {
        if [READ, own, BESIDE_THE_POINT].iter().any(|names| lists(names, name)) {
            continue;
        }
        match (name, value) {
            ("oauth" | "auth" | "dev", Value::Object(_)) => {
                notes.extend(set_members(value).map(|(inner, _)| note(&format!("{name}.{inner}"))));
            }
            ("sandboxEnabled", _) => {
                notes.push("sandboxEnabled is not used: the server runs with no sandbox".into());
            }
            _ => notes.push(note(name)),
        }
    }
    for (name, _) in server["env"].as_object().into_iter().flatten().filter(|it| it.1.is_null()) {
        notes.push(format!("env.{name} is null, which does not unset it; --clean-env does"));
    }
    notes.truncate(MOST_NOTES);
    notes
}

fn set_members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let is_set = |(name, value): &(&str, &Value)| match value {
        _ if name.starts_with(['$', '_', '/']) => false,
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(elements) => !elements.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => true,
    };
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value)).filter(is_set)
}

fn note(member: &str) -> String {
    let plain = member.to_ascii_lowercase().replace('_', "");
    match FLAGS.iter().find(|(members, _)| lists(members, &plain)) {
        Some((_, flag)) => format!("{member} is not used; in its place, use {flag}"),
        None => format!("{member} is not used"),
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
