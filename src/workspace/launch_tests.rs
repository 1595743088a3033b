//! What a command's environment means must survive wherever the command goes.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use super::commands::SignedInSetup;
use super::details::Details;
use super::link::Link;
use super::setup::Setup;
use crate::config::command_line::to_arguments;
use crate::config::export::Client;
use crate::config::target::TransportChoice;
use crate::secrets::{Keep, Secrets, Sharer, Syntax};

const REMOTE: &str = "AUTH_HEADER=Zq81mN4vXw7Lp0Rt5Yb3K npx mcp-remote https://h/mcp --header Authorization:${AUTH_HEADER}";

fn typed(text: &str, clean_env: bool) -> Setup {
    Details { clean_env, ..Details::default() }.setup(text, None).unwrap()
}

fn command(setup: &Setup) -> String {
    let secrets = setup.secrets();
    let server = SignedInSetup { setup: setup.clone(), authorization: None };
    server.audit_line(&mut Sharer::new(&secrets, Syntax::Shell, Keep::default()), &[])
}

#[test]
fn a_clean_environment_is_stored_linked_copied_and_told_apart() {
    let (clean, usual) = (typed("node s.js", true), typed("node s.js", false));
    let stored = serde_json::to_string(&clean.shared_keeping(&BTreeSet::new())).unwrap();
    assert_eq!(serde_json::from_str::<Setup>(&stored).unwrap(), clean);
    assert_eq!(Details::of(&clean).setup("node s.js", None).unwrap(), clean);
    assert_eq!(command(&clean), "mcp-loupe audit --clean-env -- node s.js");

    let link = Link {
        setup: clean.clone(),
        tab: "tools".into(),
        item: None,
        arguments: None,
        tests: None,
    };
    let secrets = Secrets::default();
    let query = link.query(&mut Sharer::new(&secrets, Syntax::Placeholder, Keep::default()));
    assert_eq!(Link::read(&query), Some(Ok(link)));

    assert!(!clean.is_same_server(&usual));
    assert_ne!(clean.storage_key("/a").current, usual.storage_key("/a").current);
    assert!(!serde_json::to_string(&usual).unwrap().contains("clean"));
}

#[test]
fn a_variable_that_the_program_expands_stays_out_of_its_arguments() {
    let setup = typed(REMOTE, false);
    let stored = setup.shared_keeping(&BTreeSet::new());
    assert_eq!(stored.asks.len(), 1);
    let again = stored.with_values(&|_| Some("Zq81mN4vXw7Lp0Rt5Yb3K".into())).unwrap();
    assert_eq!(
        to_arguments(&again.target().unwrap().filled()),
        to_arguments(setup.target().unwrap())
    );
    assert_eq!(
        command(&setup),
        r#"mcp-loupe audit -e "AUTH_HEADER=${AUTH_HEADER:?}" -- npx mcp-remote https://h/mcp --header 'Authorization:${AUTH_HEADER}'"#
    );
    assert!(setup.secrets().all().iter().all(|secret| !secret.value.contains("AUTH_HEADER")));
}

#[test]
fn such_a_server_keeps_the_key_that_it_was_stored_under() {
    let identity = "npx\0mcp-remote\0https://h/mcp\0--header\0Authorization:${AUTHORIZATION}\0\0/a";
    let digest = hex::encode(&Sha256::digest(identity)[..12]);
    assert_eq!(typed(REMOTE, false).storage_key("/a").current, digest);
}

#[test]
fn the_transport_that_was_found_is_exported_until_the_address_changes() {
    let setup = Setup { found: Some(TransportChoice::Sse), ..typed("https://h/mcp", false) };
    let kind = |text: &str| {
        let edited = Details::of(&setup).setup(text, Some(&setup)).unwrap();
        let secrets = Secrets::default();
        let entry = edited.exported(&mut Sharer::new(&secrets, Syntax::Placeholder, Keep::All));
        let entry = entry.unwrap();
        let is_guess = !Client::ClaudeCode.notes(&entry.1).is_empty();
        (Client::ClaudeCode.file(&[entry]).contains(r#""type": "sse""#), is_guess)
    };
    assert_eq!([kind("https://h/mcp"), kind("https://other/mcp")], [(true, false), (false, true)]);
}
