//! Where identity providers differ from the specification.

use std::rc::Rc;

use serde_json::{Value, json};

use super::world::*;
use crate::oauth::*;

const OTHER: &str = "https://other.test";
const OTHER_URL: &str = "https://other.test/.well-known/oauth-authorization-server";

fn with_secret(issuer: &str) -> Settings {
    let (client_id, client_secret) = ("mine".to_owned(), "my-secret".to_owned());
    Settings { client_id, client_secret, issuer: issuer.to_owned(), ..Settings::default() }
}

fn answer_with_iss(world: &World, iss: &str) {
    world.person.answer.replace(format!("code=the-code&state=STATE&iss={iss}"));
}

fn posted_to(world: &World) -> Vec<String> {
    let sent = world.sent.borrow();
    sent.iter().filter(|(it, _)| it.method == "POST").map(|(it, _)| it.url.clone()).collect()
}

#[test]
fn a_final_slash_on_either_side_is_a_warning_and_the_iss_must_still_be_exact() {
    for (listed, own) in [("https://id.test/", ISSUER), (ISSUER, "https://id.test/")] {
        for settings in [Settings::default(), with_secret(listed), with_secret(own)] {
            let world = World::new(settings);
            world.amend(RESOURCE_URL, "authorization_servers", json!([listed]));
            world.amend(ISSUER_URL, "issuer", own.into());
            world.amend(TOKEN_URL, "refresh_token", Value::Null);
            answer_with_iss(&world, listed);
            assert!(world.failed_sign_in().message.contains("iss is"));
            answer_with_iss(&world, own);
            world.sign_in();
            assert!(world.warnings().contains("strict hosts refuse"));
            // By now a given client is bound to the metadata's spelling.
            world.sign_in();
        }
    }
}

#[test]
fn an_issuer_with_another_path_needs_trust_and_then_its_tenant_endpoints_serve() {
    let (world, tenant) = (World::new(Settings::default()), "https://id.test/acme");
    world.serve_issuer(tenant);
    world.amend(RESOURCE_URL, "authorization_servers", json!([tenant]));
    let mut metadata = issuer_metadata(tenant);
    metadata["issuer"] = ISSUER.into();
    world.serve(&format!("{ISSUER_URL}/acme"), 200, metadata);
    world.choose(Choice::TrustIssuer(ISSUER.to_owned()));
    assert!(posted_to(&world).is_empty() && world.person.asked.borrow().is_empty());

    answer_with_iss(&world, tenant);
    assert!(world.failed_sign_in().message.contains("iss is"));
    answer_with_iss(&world, ISSUER);
    world.sign_in();
    world.sign_in();
    let [_, refresh] = world.forms("https://id.test/acme/token").try_into().unwrap();
    assert_eq!(refresh["grant_type"], "refresh_token");
    assert!(world.warnings().contains("another issuer"));
}

/// The server lists `OTHER`, whose metadata says that it is `ISSUER`.
fn claimed_by_another_host(settings: Settings) -> World {
    let world = World::new(settings);
    world.serve_issuer(OTHER);
    world.amend(RESOURCE_URL, "authorization_servers", json!([OTHER]));
    world.amend(OTHER_URL, "issuer", ISSUER.into());
    world
}

#[test]
fn another_host_is_believed_if_tokens_come_from_the_trusted_one() {
    let world = claimed_by_another_host(with_secret(ISSUER));
    world.serve("https://id.test/v2/token", 200, json!({ "access_token": "t" }));
    world.amend(OTHER_URL, "token_endpoint", "https://id.test/v2/token".into());
    world.sign_in();
    assert_eq!(posted_to(&world), ["https://id.test/v2/token"]);
    assert_eq!(world.person.asked.borrow()[0].site, OTHER);
}

#[test]
fn a_host_that_only_claims_the_trusted_issuer_gets_no_code_secret_or_token() {
    for keeps_only_revocation in [false, true] {
        let world = claimed_by_another_host(with_secret(ISSUER));
        if keeps_only_revocation {
            world.amend(OTHER_URL, "token_endpoint", TOKEN_URL.into());
            world.amend(OTHER_URL, "revocation_endpoint", "https://other.test/revoke".into());
        }
        world.sign_in();
        finish(world.account.sign_out(&world));
        world.serve(ISSUER_URL, 404, Value::Null);
        assert!(world.failed_sign_in().message.contains("no metadata of that issuer confirms"));
        assert_eq!(posted_to(&world), [TOKEN_URL]);
    }
}

#[test]
fn a_registration_stays_with_the_endpoints_that_it_was_made_for() {
    let world = claimed_by_another_host(Settings::default());
    world.amend(TOKEN_URL, "refresh_token", Value::Null);
    world.choose(Choice::TrustIssuer(ISSUER.to_owned()));
    world.sign_in();
    world.serve(ISSUER_URL, 404, Value::Null);
    world.sign_in();
    assert_eq!(world.forms(TOKEN_URL)[0]["client_id"], "at https://id.test");
    assert_eq!(world.forms("https://other.test/token")[0]["client_id"], "at https://other.test");
}

#[test]
fn a_server_that_is_its_own_issuer_under_another_name_can_be_trusted_too() {
    let world = World::new(Settings::default());
    world.serve(RESOURCE_URL, 404, Value::Null);
    let own = "https://mcp.test/.well-known/oauth-authorization-server";
    world.serve(own, 200, issuer_metadata(ISSUER));
    world.serve(ISSUER_URL, 404, Value::Null);
    world.choose(Choice::TrustIssuer(ISSUER.to_owned()));
    world.sign_in();
}

#[test]
fn trust_in_one_issuer_covers_no_other_and_a_misleading_name_is_not_offered() {
    let world = claimed_by_another_host(with_secret("https://third.test"));
    let failure = world.failed_sign_in();
    assert!(failure.message.contains("credentials were not sent") && failure.choice.is_none());
    for name in ["id", "https://id.test@other.test", "https://id.test/\u{202e}x"] {
        let world = World::new(Settings::default());
        world.amend(ISSUER_URL, "issuer", name.into());
        assert_eq!(world.failed_sign_in().choice, None);
    }
}

#[test]
fn unlisted_pkce_is_sent_only_by_choice() {
    let world = World::new(Settings::default());
    world.amend(ISSUER_URL, "code_challenge_methods_supported", Value::Null);
    world.choose(Choice::AssumePkce);
    assert!(world.account.failure().unwrap().message.ends_with("--oauth-assume-pkce."));
    world.sign_in();
    assert_eq!(world.last_visit()["code_challenge_method"], "S256");
    assert!(world.warnings().contains("cannot tell if it is checked"));
}

#[test]
fn the_consent_prompt_can_be_left_out_and_offline_access_stays() {
    let world = World::new(Settings { scopes: "a offline_access".into(), ..Settings::default() });
    world.person.answer.replace("error=access_denied&state=STATE".to_owned());
    assert_eq!(world.failed_sign_in().choice, None);
    world.person.answer.replace("error=consent_required&state=STATE".to_owned());
    world.choose(Choice::OmitPrompt);
    assert_eq!(world.last_visit()["prompt"], "consent");
    assert_eq!(world.failed_sign_in().choice, None);
    assert_eq!(world.last_visit().get("prompt"), None);
    assert_eq!(world.last_visit()["scope"], "a offline_access");
}

#[test]
fn an_assertion_names_the_issuer_or_by_choice_the_very_endpoint_that_gets_it() {
    let signer: Signer = Rc::new(|claims| Box::pin(async move { Ok(claims["aud"].to_string()) }));
    let world = World::new(Settings {
        client_id: "mine".into(),
        signer: Some(signer),
        ..Settings::default()
    });
    world.amend(ISSUER_URL, "revocation_endpoint", "https://id.test/revoke".into());
    world.amend(TOKEN_URL, "error", "invalid_client".into());
    world.choose(Choice::SignForEndpoint);
    world.amend(TOKEN_URL, "error", Value::Null);
    world.sign_in();
    world.sign_in();
    // The token is still the one that was got so.
    world.account.settings.borrow_mut().signs_for_endpoint = false;
    assert!(world.account.concessions().has_signed_for_endpoint);
    world.account.settings.borrow_mut().signs_for_endpoint = true;
    finish(world.account.sign_out(&world));
    let audiences = |url| -> Vec<_> {
        world.forms(url).iter().map(|form| form["client_assertion"].replace('"', "")).collect()
    };
    assert_eq!(audiences(TOKEN_URL), [ISSUER, TOKEN_URL, TOKEN_URL]);
    assert_eq!(audiences("https://id.test/revoke"), ["https://id.test/revoke"; 2]);
}

#[test]
fn choices_are_stored_and_a_key_is_not() {
    for choice in [Choice::AssumePkce, Choice::OmitPrompt, Choice::SignForEndpoint] {
        let mut settings = Settings::default();
        choice.apply(&mut settings);
        assert!(!settings.is_default());
        let saved =
            World::new(Settings { client_key: "PEM".into(), ..settings }).account.save(true);
        assert!(!saved.to_string().contains("PEM"));
        let tab = World::new(Settings { client_key: "own".into(), ..Settings::default() }).account;
        tab.restore(&saved).unwrap();
        assert_eq!(tab.save(true), saved);
        assert_eq!(tab.settings.borrow().client_key, "own");
    }
}
