//! Holds the direction of imports that `docs/architecture.md` describes.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only those before it.
const LAYERS: &[&str] = &[
    "wire",
    "protocol",
    "config",
    "secrets",
    "log",
    "recorder",
    "schema",
    "content",
    "session",
    "oauth",
    "client",
    "demo",
    "model",
    "audit",
    "replay",
    "workspace",
    "worker",
    "web",
    "ui",
    "native",
    "internals",
    "bin",
];

/// Paths that only some folders may name.
const CONFINED: &[(&str, &[&str])] = &[
    ("leptos", &["ui"]),
    ("web_sys", &["worker", "web", "ui"]),
    ("js_sys", &["worker", "web", "ui"]),
    ("wasm_bindgen", &["worker", "web", "ui"]),
    ("tokio", &["native"]),
    ("reqwest", &["native"]),
    ("std::fs", &["native", "internals"]),
    ("std::net::Tcp", &["native"]),
    ("std::process", &["native", "internals", "bin"]),
    ("SystemTime", &["native"]),
    ("Instant::", &["native"]),
];

/// The bridge moves bytes and knows no MCP.
const NOT_FOR_THE_BRIDGE: &[&str] =
    &["protocol", "log", "recorder", "session", "oauth", "client", "audit"];

fn faults(path: &str, source: &str) -> Vec<String> {
    let layer = path.split(['/', '.']).next().unwrap();
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let Some(own) = rank(layer) else { return vec![format!("{path} is in no layer")] };
    let is_bridge = ["native/bridge/", "native/host/"].iter().any(|it| path.starts_with(it));
    let lines = source.lines().take_while(|line| *line != "mod tests {");
    let mut faults = Vec::new();
    for line in lines.filter(|line| !line.trim_start().starts_with("//")) {
        for rest in line.split("crate::").skip(1) {
            let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            // A braced import has no name here, and would hide its layers.
            if rank(used).is_none_or(|used| used > own)
                || (is_bridge && NOT_FOR_THE_BRIDGE.contains(&used))
            {
                faults.push(format!("{path} imports crate::{rest}"));
            }
        }
        let is_stray =
            |(name, homes): &&(&str, &[&str])| line.contains(name) && !homes.contains(&layer);
        faults.extend(CONFINED.iter().filter(is_stray).map(|(it, _)| format!("{path} uses {it}")));
    }
    faults
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut found, mut checked) = (Vec::new(), 0);
    for file in sources(&root) {
        let path = file.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        if path != "lib.rs" && !path.contains("/tests/") && !path.ends_with("tests.rs") {
            found.extend(faults(&path, &fs::read_to_string(&file).unwrap()));
            checked += 1;
        }
    }
    assert!(checked > LAYERS.len());
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Leptos keeps the first such handler when it rebuilds the view, and its values are gone by then.
#[test]
fn no_component_is_given_an_event_handler_as_an_attribute() {
    let mut components = 0;
    for file in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ui")) {
        let source = fs::read_to_string(&file).unwrap().replace("=>", "").replace("->", "");
        for tag in source.split('<').filter(|tag| tag.starts_with(char::is_uppercase)) {
            let attributes = tag.split('>').next().unwrap();
            assert!(!attributes.contains(" on:"), "{}: <{attributes}>", file.display());
            components += 1;
        }
    }
    assert!(components > 100);
}

#[test]
fn each_kind_of_leak_is_caught() {
    for (path, source) in [
        ("wire/a.rs", "use crate::client::Client;"),
        ("wire/a.rs", "use crate::{client, log};"),
        ("session/a.rs", "    tokio::spawn(work);"),
        ("web/a.rs", "use leptos::prelude::*;"),
        ("native/bridge/a.rs", "use crate::protocol::item;"),
        ("utils.rs", ""),
    ] {
        assert_eq!(faults(path, source).len(), 1, "{path}: {source}");
    }
    assert!(faults("client/a.rs", "use crate::wire::json;").is_empty());
}
