//! The MCP registry's `server.json`: one entry for each remote and each package.

use std::collections::BTreeSet;

use serde_json::Value;

use super::runner::{Package, Runner};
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

/// Members that show a named argument to take a value.
const SIGNS_OF_A_VALUE: [&str; 5] = ["default", "valueHint", "placeholder", "choices", "variables"];

/// Whether a named argument is a flag with no value. The schema has no word for one, so this goes
/// by what the description does not say.
fn is_switch(argument: &Value) -> bool {
    if let Some(value) = scalar(&argument["value"]) {
        return value.is_empty();
    }
    let required = member(argument, "isRequired");
    let has_sign = member(argument, "isSecret") == true
        || SIGNS_OF_A_VALUE.iter().any(|name| !member(argument, name).is_null());
    match argument["format"].as_str() {
        _ if has_sign => false,
        Some(format) => format == "boolean" && required == true,
        // A description of something required is there to ask the user for it.
        None if required == true => argument["description"].is_null(),
        None => required != false,
    }
}

/// The values that a description leaves to the user, and what the user should know of it.
#[derive(Default)]
struct Inputs {
    asked: Vec<Placeholder>,
    notes: Vec<String>,
}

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
        let given = |name| member(package, name).as_str().filter(|text| !text.is_empty());
        let (registry, hint) = (given("registryBaseUrl"), given("runtimeHint"));
        let Runner { words: mut argv, mut env, reference, note } =
            Package { kind, identifier, version, registry, hint }.runner()?;
        self.notes.extend(note);
        env.extend(self.pairs(member(package, "environmentVariables")));
        let mut for_runner = self.arguments(member(package, "runtimeArguments"));
        for_runner.retain(|word| !argv[1..].contains(word));
        argv.extend(for_runner);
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
            if let Some(flag) = flag.filter(|_| is_switch(argument)) {
                if argument["description"].is_string()
                    && argument["format"].is_null()
                    && argument["value"].is_null()
                {
                    self.notes.push(format!(
                        "{flag} is passed alone; if it takes a value, give it a valueHint"
                    ));
                }
                words.push(flag.to_owned());
            } else if let Some(value) = self.value(name, argument) {
                words.extend(flag.map(str::to_owned).into_iter().chain([value]));
            } else {
                let name = flag.unwrap_or(name);
                self.notes.push(format!("the optional argument {name} is left out"));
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
        self.asked.push(Placeholder {
            name,
            description: scalar(&input["description"]),
            default: scalar(&input["default"]),
            secret: member(input, "isSecret") == true,
        });
        written
    }

    fn into_entry(self, name: String, address: Address) -> Entry {
        let mut entry = Entry { notes: self.notes, ..Entry::new(name, address.into()) };
        for placeholder in &mut entry.placeholders {
            if let Some(declared) = self.asked.iter().find(|input| input.name == placeholder.name) {
                *placeholder = declared.clone();
            }
        }
        entry
    }
}
