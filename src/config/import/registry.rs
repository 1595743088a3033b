//! The MCP registry's `server.json`: one entry for each remote and each package.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Found, elements, scalar};
use crate::config::entry::Entry;
use crate::config::placeholder::Placeholder;
use crate::config::target::{Address, Endpoint, TransportChoice};
use crate::wire::seam::{Headers, Launch};

pub fn entries(document: &Value) -> Vec<Found> {
    // The registry's API wraps each description, and lists them under `servers`.
    let listed = elements(&document["servers"]).iter().chain([document]);
    listed.flat_map(|item| ways_to_run(item.get("server").unwrap_or(item))).collect()
}

fn ways_to_run(server: &Value) -> Vec<Found> {
    let Some(full_name) = server["name"].as_str() else { return Vec::new() };
    let short_name = full_name.rsplit('/').next().unwrap_or(full_name);
    let remotes = elements(&server["remotes"]).iter().map(|way| (&way["type"], way, true));
    let packages = elements(&server["packages"]).iter();
    let ways: Vec<_> =
        remotes.chain(packages.map(|way| (member(way, "registryType"), way, false))).collect();
    let (mut found, mut kinds) = (Vec::new(), BTreeSet::new());
    for &(kind, way, is_remote) in &ways {
        let kind = kind.as_str().unwrap_or("unknown");
        let mut name = format!("{short_name}-{kind}");
        if ways.len() == 1 {
            name = short_name.to_owned();
        } else if !kinds.insert(kind) {
            name += &format!("-{}", found.len() + 1);
        }
        let mut inputs = Inputs::default();
        let address = if is_remote { inputs.remote(way, kind) } else { inputs.package(way, kind) };
        found.push((name.clone(), address.map(|address| inputs.into_entry(name, address))));
    }
    found
}

/// A member by its present name, or by the snake-case one of the first schemas.
fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    let older = || {
        let split = |c: char| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase());
        &object[name.chars().flat_map(split).collect::<String>()]
    };
    object.get(name).unwrap_or_else(older)
}

/// The values that a description leaves to the user.
#[derive(Default)]
struct Inputs(Vec<Placeholder>);

impl Inputs {
    fn remote(&mut self, remote: &Value, kind: &str) -> Result<Address, String> {
        let transport = match kind {
            "streamable-http" => TransportChoice::Http,
            "sse" => TransportChoice::Sse,
            other => return Err(format!("the {other} transport is not supported")),
        };
        let url = self.with_variables(remote["url"].as_str().ok_or("no URL")?, remote);
        Ok(Address::Url(Endpoint {
            url,
            transport,
            headers: Headers(self.pairs(&remote["headers"])),
        }))
    }

    fn package(&mut self, package: &Value, kind: &str) -> Result<Address, String> {
        if package["transport"]["type"].as_str().is_some_and(|transport| transport != "stdio") {
            let url = package["transport"]["url"].as_str().unwrap_or("its URL");
            return Err(format!("this package serves HTTP: start it, then connect to {url}"));
        }
        let identifier = package["identifier"].as_str().filter(|name| !name.starts_with('-'));
        let identifier = identifier.ok_or("the package has no usable identifier")?;
        let version = package["version"].as_str().filter(|version| *version != "latest");
        let pinned = |joint| version.map_or(identifier.to_owned(), |v| [identifier, v].join(joint));
        let has_tag = identifier.rsplit('/').next().is_some_and(|image| image.contains(':'));
        let (runner, own_arguments, reference): (_, &[&str], _) = match kind {
            "npm" => ("npx", &["-y"], pinned("@")),
            "pypi" => ("uvx", &[], pinned("@")),
            "nuget" => ("dnx", &["--yes"], pinned("@")),
            "oci" if has_tag => ("docker", &["run", "-i", "--rm"], identifier.to_owned()),
            "oci" => ("docker", &["run", "-i", "--rm"], pinned(":")),
            other => return Err(format!("{other} packages have to be installed by hand")),
        };
        let env = self.pairs(member(package, "environmentVariables"));
        let mut argv: Vec<_> =
            [&[runner], own_arguments].concat().into_iter().map(String::from).collect();
        let for_runner = self.arguments(member(package, "runtimeArguments"));
        argv.extend(for_runner.into_iter().filter(|word| !own_arguments.contains(&word.as_str())));
        if kind == "oci" {
            argv.extend(env.iter().flat_map(|(name, _)| ["-e".to_owned(), name.clone()]));
        }
        argv.push(reference);
        let for_server = self.arguments(member(package, "packageArguments"));
        if kind == "nuget" && !for_server.is_empty() {
            argv.push("--".to_owned());
        }
        argv.extend(for_server);
        Ok(Address::Command(Launch { argv, env, ..Launch::default() }))
    }

    fn arguments(&mut self, arguments: &Value) -> Vec<String> {
        let mut words = Vec::new();
        for argument in elements(arguments) {
            let flag = argument["name"].as_str().filter(|_| argument["type"] != "positional");
            let hint = member(argument, "valueHint").as_str();
            let name = hint.or(flag).unwrap_or("argument").trim_start_matches('-');
            let says_nothing_of_a_value = argument
                .as_object()
                .is_some_and(|members| members.keys().all(|key| key == "type" || key == "name"));
            let value = self.value(name, argument);
            if value.is_some() || says_nothing_of_a_value {
                words.extend(flag.map(str::to_owned).into_iter().chain(value));
            }
        }
        words
    }

    fn pairs(&mut self, list: &Value) -> Vec<(String, String)> {
        let pair = |input: &Value| {
            let name = input["name"].as_str()?;
            Some((name.to_owned(), self.value(name, input)?))
        };
        elements(list).iter().filter_map(pair).collect()
    }

    /// A fixed value, or a placeholder. `None` for an optional input, which is left out.
    fn value(&mut self, name: &str, input: &Value) -> Option<String> {
        if let Some(value) = scalar(&input["value"]) {
            return Some(self.with_variables(&value, input));
        }
        let is_wanted = member(input, "isRequired") == true || !input["default"].is_null();
        is_wanted.then(|| self.ask(name, input))
    }

    /// Turns each `{name}` into a placeholder. Many descriptions never declare theirs.
    fn with_variables(&mut self, text: &str, holder: &Value) -> String {
        let (mut written, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
                written += before.strip_suffix('$').unwrap_or(before);
                written += &self.ask(name, holder["variables"].get(name).unwrap_or(holder));
            } else {
                written += &rest[..rest.len() - after.len()];
            }
            rest = after;
        }
        written + rest
    }

    fn ask(&mut self, name: &str, input: &Value) -> String {
        let mut name = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        if !name.starts_with(char::is_alphabetic) {
            name.insert(0, '_');
        }
        let written = format!("${{{name}}}");
        self.0.push(Placeholder {
            name,
            description: scalar(&input["description"]),
            default: scalar(&input["default"]),
            secret: member(input, "isSecret") == true,
        });
        written
    }

    fn into_entry(self, name: String, address: Address) -> Entry {
        let mut entry = Entry::new(name, address.into());
        for placeholder in &mut entry.placeholders {
            if let Some(declared) = self.0.iter().find(|input| input.name == placeholder.name) {
                *placeholder = declared.clone();
            }
        }
        entry
    }
}
