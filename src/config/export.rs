//! A target as an `mcpServers` entry, which most clients read.

use serde_json::{Map, Value, json};

use super::target::{Address, ProtocolChoice, Target, TransportChoice};

/// A whole file with these servers.
pub fn mcp_servers(servers: &[(String, Target)]) -> String {
    let entries = servers.iter().map(|(name, target)| (name.clone(), entry(target)));
    format!("{:#}\n", json!({ "mcpServers": entries.collect::<Map<_, _>>() }))
}

fn entry(target: &Target) -> Value {
    let (mut entry, member, pairs) = match &target.address {
        Address::Command(launch) => {
            let arguments = launch.argv.get(1..).unwrap_or_default();
            let mut entry = json!({ "command": launch.argv.first(), "args": arguments });
            if let Some(folder) = &launch.cwd {
                entry["cwd"] = folder.as_str().into();
            }
            (entry, "env", &launch.env)
        }
        Address::Url(endpoint) => {
            let entry = match endpoint.transport {
                TransportChoice::Auto => json!({ "url": endpoint.url }),
                TransportChoice::Http => json!({ "type": "http", "url": endpoint.url }),
                TransportChoice::Sse => json!({ "type": "sse", "url": endpoint.url }),
            };
            (entry, "headers", &endpoint.headers.0)
        }
    };
    for (name, value) in pairs {
        entry[member][name] = value.as_str().into();
    }
    match target.protocol {
        ProtocolChoice::Auto => {}
        ProtocolChoice::Era(era) => entry["protocolEra"] = json!(era),
        ProtocolChoice::Revision(revision) => entry["protocolVersion"] = revision.name().into(),
    }
    entry
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::target::Endpoint;
    use crate::config::{command_line, import};
    use crate::protocol::revision::Revision;
    use crate::wire::seam::Headers;

    fn targets() -> [Target; 2] {
        let headers = Headers(vec![("Authorization".into(), "Bearer hunter2".into())]);
        let endpoint =
            Endpoint { url: "http://h/sse".into(), transport: TransportChoice::Sse, headers };
        let protocol = ProtocolChoice::Revision(Revision::V2025_03_26);
        let command = command_line::parse("KEY=hunter2 'my server' 'a b'").unwrap();
        [Target { protocol, ..Address::Url(endpoint).into() }, command.into()]
    }

    #[test]
    fn an_export_imports_as_the_same_targets() {
        let [remote, local] = targets();
        let file = mcp_servers(&[("remote".into(), remote), ("local".into(), local)]);
        let entries = import::read(file.as_bytes()).unwrap().entries;
        assert_eq!(entries.into_iter().map(|it| it.target).collect::<Vec<_>>(), targets());
    }
}
