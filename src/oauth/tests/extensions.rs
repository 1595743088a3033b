//! DPoP, enterprise-managed authorization and workload identity federation.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::world::*;
use crate::oauth::assertion::JWT_BEARER;
use crate::oauth::*;
use crate::wire::seam::HttpRequest;

const PROVIDER: &str = "https://idp.test";
const PROVIDER_TOKEN_URL: &str = "https://idp.test/token";

/// Its proofs are their bare claims.
fn with_proof_key() -> World {
    let proof_key: ProofKey = Rc::new(|claims| Some(claims.to_string()));
    let world = World::new(Settings { proof_key: Some(proof_key), ..Settings::default() });
    world.amend(TOKEN_URL, "token_type", "DPoP".into());
    world
}

fn proofs_sent(world: &World) -> usize {
    world.sent.borrow().iter().filter(|(request, _)| request.headers.get("dpop").is_some()).count()
}

#[test]
fn a_token_is_bound_only_where_that_is_required_and_stays_so_on_refresh() {
    for (challenge, is_required, scheme, proofs) in [
        ("DPoP", false, "DPoP", 2),
        ("Bearer", true, "DPoP", 2),
        ("Bearer, DPoP", false, "Bearer", 0),
    ] {
        let world = with_proof_key();
        world.amend(RESOURCE_URL, "dpop_bound_access_tokens_required", is_required.into());
        world.amend(TOKEN_URL, "token_type", scheme.into());
        assert!(world.refuse(401, challenge, 0) && world.refuse(401, challenge, 0));
        assert_eq!(world.account.authorization().unwrap(), format!("{scheme} access-1"));
        assert_eq!(proofs_sent(&world), proofs);
    }
}

#[test]
fn a_bearer_token_gives_way_to_a_bound_one_and_never_the_reverse() {
    let world = with_proof_key();
    world.amend(TOKEN_URL, "token_type", "Bearer".into());
    world.sign_in();
    world.amend(TOKEN_URL, "token_type", "DPoP".into());
    assert!(world.refuse(401, "DPoP", 1));
    assert!(world.refuse(403, r#"Bearer error="insufficient_scope", scope="write""#, 0));
    assert_eq!(proofs_sent(&world), 2);
}

#[test]
fn a_proof_is_new_each_time_and_has_the_servers_nonce_and_no_query() {
    let world = with_proof_key();
    let request = HttpRequest::new("GET", format!("{SERVER}?key=k"));
    assert_eq!(world.account.proof(&request, Duration::ZERO), None);
    let request = request.with("Authorization", "DPoP access-1");
    let proof = || -> Value {
        serde_json::from_str(&world.account.proof(&request, Duration::ZERO).unwrap()).unwrap()
    };
    let first = proof();
    let mut head = world.refusal(401, r#"DPoP error="use_dpop_nonce""#, 0).head;
    assert!(!world.account.learn_nonce(&head));
    head.headers.set("DPoP-Nonce", "n-1");
    assert!(world.account.learn_nonce(&head));
    let second = proof();
    assert_ne!(first["jti"], second["jti"]);
    assert_eq!([&first["nonce"], &second["nonce"]], [&Value::Null, &json!("n-1")]);
    assert_eq!([&second["htm"], &second["htu"]], ["GET", SERVER]);
}

#[test]
fn what_keeps_a_token_from_being_bound_is_named() {
    for (url, member, value, words) in [
        (TOKEN_URL, "token_type", json!("Bearer"), "did not bind the token"),
        (ISSUER_URL, "dpop_signing_alg_values_supported", json!(["PS256"]), "with PS256"),
    ] {
        let world = with_proof_key();
        world.amend(url, member, value);
        assert!(!world.refuse(401, "DPoP", 0));
        assert!(world.account.failure().unwrap().message.contains(words));
    }
}

#[test]
fn a_refused_proof_costs_no_token() {
    let world = with_proof_key();
    assert!(world.refuse(401, "DPoP", 0));
    assert!(!world.refuse(401, r#"DPoP error="invalid_dpop_proof""#, 0));
    assert!(world.account.failure().unwrap().message.contains("refuses the DPoP proof"));
    assert_eq!(world.forms(TOKEN_URL).len(), 1);
}

#[test]
fn the_page_says_what_needs_the_command_line() {
    for (url, member, value) in [
        (RESOURCE_URL, "dpop_bound_access_tokens_required", json!(true)),
        (TOKEN_URL, "error", json!("invalid_dpop_proof")),
        (ISSUER_URL, "grant_types_supported", json!([JWT_BEARER])),
    ] {
        let world = World::new(Settings::default());
        world.amend(url, member, value);
        assert!(world.failed_sign_in().message.contains("needs the command line"), "{member}");
    }
}

#[test]
fn a_workloads_token_goes_only_to_an_issuer_that_was_given() {
    let token: TokenSource = Rc::new(|| "workload-jwt".to_owned());
    let world = World::new(Settings { workload_token: Some(token), ..Settings::default() });
    assert!(world.failed_sign_in().message.contains("token was not sent"));
    world.account.settings.borrow_mut().issuer = ISSUER.to_owned();
    world.sign_in();
    let [form] = world.forms(TOKEN_URL).try_into().unwrap();
    assert_eq!([&form["grant_type"], &form["assertion"]], [JWT_BEARER, "workload-jwt"]);
    assert!(!form.contains_key("client_id"));
    assert!(world.concealed.borrow().contains(&form["assertion"]));
}

fn enterprise(issued_token_type: &str) -> World {
    let provider = IdentityProvider {
        issuer: PROVIDER.to_owned(),
        client_id: "at-idp".to_owned(),
        client_secret: String::new(),
        id_token: None,
    };
    let identity_provider = Some(provider);
    let world =
        World::new(Settings { client_id: "mine".into(), identity_provider, ..Settings::default() });
    world.serve_issuer(PROVIDER);
    let issued_token_type = format!("urn:ietf:params:oauth:token-type:{issued_token_type}");
    let tokens = json!({
        "id_token": "id-token", "access_token": "the-jag", "issued_token_type": issued_token_type,
    });
    world.serve(PROVIDER_TOKEN_URL, 200, tokens);
    world
}

#[test]
fn the_id_token_stays_with_the_identity_provider_and_its_id_jag_is_redeemed() {
    let world = enterprise("id-jag");
    world.sign_in();
    let visit = world.last_visit();
    assert_eq!([&visit["client_id"], &visit["scope"]], ["at-idp", "openid"]);
    let [_, exchange] = world.forms(PROVIDER_TOKEN_URL).try_into().unwrap();
    let sent = ["subject_token", "audience", "resource"].map(|name| &exchange[name]);
    assert_eq!(sent, ["id-token", ISSUER, SERVER]);
    let [redeemed] = world.forms(TOKEN_URL).try_into().unwrap();
    assert_eq!([&redeemed["assertion"], &redeemed["client_id"]], ["the-jag", "mine"]);
    assert!(!format!("{redeemed:?}").contains("id-token"));
    let concealed = world.concealed.borrow();
    assert!(["id-token", "the-jag"].iter().all(|it| concealed.contains(&(*it).to_owned())));
}

#[test]
fn a_token_that_is_no_id_jag_is_not_passed_on() {
    let world = enterprise("access_token");
    assert_eq!(world.failed_sign_in().stage, Stage::IdentityProvider);
    assert!(world.forms(TOKEN_URL).is_empty());
}
