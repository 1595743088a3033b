use super::*;
use crate::config::command_line::parse;
use crate::config::import;
use crate::protocol::revision::Revision;
use crate::wire::seam::Headers;

fn servers() -> Vec<(String, Target)> {
    let remote = |url: &str, transport| {
        let headers = Headers(vec![("Authorization".into(), "Bearer ${TOKEN}".into())]);
        Target::from(Address::Url(Endpoint { url: url.into(), transport, headers }))
    };
    let Ok(Address::Command(launch)) = parse("KEY=${KEY} A=1 'my server' ${A} ${PORT:-81}") else {
        panic!("not a command");
    };
    let local = Address::Command(Launch { cwd: Some("/srv".into()), clean_env: true, ..launch });
    let protocol = ProtocolChoice::Revision(Revision::V2025_03_26);
    vec![
        ("old".into(), Target { protocol, ..remote("http://h/events", TransportChoice::Sse) }),
        ("new".into(), remote("https://h/mcp", TransportChoice::Http)),
        ("local".into(), local.into()),
        ("untried".into(), remote("https://h/sse?a=1", TransportChoice::Auto)),
    ]
}

fn exported(client: Client) -> Value {
    serde_json::from_str(&client.file(&servers())).unwrap()
}

/// What each client's manual says of its file, as a JSON Schema.
fn documented(client: Client) -> Value {
    let text = json!({ "type": "string" });
    let table = json!({ "type": "object", "additionalProperties": text });
    let shape = |required: &[&str], members: Value| {
        let is_lenient = client == Client::ClaudeCode;
        json!({ "required": required, "properties": members, "additionalProperties": is_lenient })
    };
    let mut local =
        json!({ "command": text, "args": { "type": "array", "items": text }, "env": table });
    let mut remote =
        json!({ "url": { "type": "string", "pattern": "^https?://." }, "headers": table });
    if client != Client::ClaudeDesktop {
        local["type"] = json!({ "const": "stdio" });
    }
    if client != Client::Cursor {
        remote["type"] = json!({ "enum": ["http", "sse"] });
    }
    let shapes = match client {
        Client::ClaudeCode => vec![shape(&["command"], local), shape(&["type", "url"], remote)],
        Client::ClaudeDesktop => vec![shape(&["command"], local)],
        Client::Cursor => vec![shape(&["type", "command"], local), shape(&["url"], remote)],
        Client::VsCode => {
            local["cwd"] = text.clone();
            vec![shape(&["type", "command"], local), shape(&["type", "url"], remote)]
        }
    };
    let key = if client == Client::VsCode { "servers" } else { "mcpServers" };
    let servers = json!({ "type": "object", "additionalProperties": { "oneOf": shapes } });
    json!({ "required": [key], "properties": { key: servers }, "additionalProperties": false })
}

#[test]
fn each_export_fits_the_documented_shape_of_its_client() {
    for client in Client::ALL {
        let validator = jsonschema::validator_for(&documented(client)).unwrap();
        let file = exported(client);
        assert!(validator.is_valid(&file), "{client:?}: {file:#}");
        let untyped = json!({ "mcpServers": { "a": { "url": "https://h/mcp" } } });
        assert_eq!(validator.is_valid(&untyped), client == Client::Cursor);
        assert_eq!(import::read(file.to_string().as_bytes(), "").unwrap().entries.len(), 4);
    }
}

#[test]
fn the_usual_export_imports_as_the_same_targets() {
    let mut servers = servers();
    servers.pop();
    let entries = import::read(Client::default().file(&servers).as_bytes(), "").unwrap().entries;
    assert_eq!(Vec::from_iter(entries.into_iter().map(|it| (it.name, it.target))), servers);
}

#[test]
fn placeholders_are_written_as_each_client_fills_them() {
    for (client, pointer) in
        [(Client::VsCode, "/servers/local"), (Client::Cursor, "/mcpServers/local")]
    {
        let local = exported(client).pointer(pointer).cloned().unwrap();
        assert_eq!(
            (&local["args"], &local["env"]["KEY"]),
            (&json!(["${A}", "81"]), &json!("${env:KEY}"))
        );
    }
    let words = "-y mcp-remote http://h/events --transport sse-only --allow-http --header \
        Authorization:${AUTHORIZATION_HEADER}";
    let args = Vec::from_iter(words.split(' '));
    assert_eq!(
        exported(Client::ClaudeDesktop)["mcpServers"]["old"],
        json!({ "command": "npx", "args": args, "env": { "AUTHORIZATION_HEADER": "Bearer ${TOKEN}" } })
    );
}

#[test]
fn what_is_guessed_or_left_behind_is_said() {
    let notes =
        |client: Client| Vec::from_iter(servers().iter().map(|it| client.notes(&it.1).join(" ")));
    assert_eq!(
        notes(Client::VsCode),
        ["", "", "", "The type, sse, is a guess. Connect to find it out."]
    );
    assert_eq!(notes(Client::Cursor)[2], "Cursor documents no setting for the working folder.");
    assert!(notes(Client::ClaudeDesktop)[1].ends_with("write the values in yourself."));
}
