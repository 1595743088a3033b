use base64::prelude::*;
use futures_util::future::join;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::world::*;
use crate::oauth::*;

const NEEDS_WRITE: &str = r#"Bearer error="insufficient_scope", scope="write""#;

#[test]
fn the_verifier_matches_the_challenge_and_no_step_shows_a_secret() {
    let world = World::new(Settings::default());
    world.amend(REGISTER_URL, "client_secret", "issued-secret".into());
    world.sign_in();
    let verifier = &world.forms(TOKEN_URL)[0]["code_verifier"];
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
    assert_eq!(world.last_visit()["code_challenge"], challenge);
    let shown = format!("{:?} {:?}", world.account.steps(), world.notes);
    for secret in [verifier, "the-code", "access-1", "refresh-1", "issued-secret"] {
        assert!(!shown.contains(secret), "{secret}");
        assert!(world.concealed.borrow().iter().any(|known| known == secret), "{secret}");
    }
}

#[test]
fn a_bare_origin_is_sent_byte_for_byte_and_can_be_overridden_or_left_out() {
    for (resource, expected) in
        [("", Some("https://mcp.test")), ("api://depot", Some("api://depot")), ("none", None)]
    {
        let world = World::new(Settings { resource: resource.to_owned(), ..Settings::default() });
        world.amend(RESOURCE_URL, "resource", "https://mcp.test".into());
        world.sign_in();
        assert!(world.refuse(401, "Bearer", 0));
        let [exchange, refresh] = world.forms(TOKEN_URL).try_into().unwrap();
        for form in [world.last_visit(), exchange, refresh] {
            assert_eq!(form.get("resource").map(String::as_str), expected);
        }
    }
}

#[test]
fn an_expired_token_is_refreshed_once_and_the_old_refresh_token_kept() {
    let world = World::new(Settings::default());
    world.sign_in();
    world.serve(TOKEN_URL, 200, json!({ "access_token": "access-2" }));
    let expired = world.refusal(401, r#"Bearer error="invalid_token""#, 0);
    let recover = || world.account.recover(&world, &world.person, &expired);
    assert_eq!(finish(join(recover(), recover())), (true, true));
    let [_, refresh] = world.forms(TOKEN_URL).try_into().unwrap();
    assert_eq!(refresh["refresh_token"], "refresh-1");
    let grant = world.account.grant().unwrap();
    assert_eq!([grant.access_token, grant.refresh_token], ["access-2", "refresh-1"]);
    assert_eq!(world.person.asked.borrow().len(), 1);
}

#[test]
fn a_rejected_refresh_leads_to_a_sign_in_and_an_outage_loses_nothing() {
    for (status, asked, kept) in [(400, 2, ""), (503, 1, "refresh-1")] {
        let world = World::new(Settings::default());
        world.sign_in();
        world.serve(TOKEN_URL, status, json!({ "error": "invalid_grant" }));
        assert!(world.failed_sign_in().message.contains("invalid_grant"));
        assert_eq!(world.person.asked.borrow().len(), asked);
        assert_eq!(world.account.grant().unwrap().refresh_token, kept);
    }
}

#[test]
fn requests_refused_together_ask_once_whatever_the_answer() {
    for declines in [false, true] {
        let world = World::new(Settings::default());
        world.person.declines.replace(declines);
        let refusal = world.refusal(401, "Bearer", 0);
        let recover = || world.account.recover(&world, &world.person, &refusal);
        assert_eq!(finish(join(recover(), recover())), (!declines, !declines));
        assert_eq!(world.person.asked.borrow().len(), 1);
        assert_eq!(world.urls().contains(&REGISTER_URL.to_owned()), !declines);
    }
}

#[test]
fn scopes_come_from_the_user_the_challenge_or_the_resource_and_are_never_invented() {
    for (chosen, header, listed, expected) in [
        ("", "Bearer", Value::Null, None),
        ("", "Bearer", json!(["a", "b"]), Some("a b offline_access")),
        ("", "Bearer scope=c", json!(["a"]), Some("c offline_access")),
        ("mine", "Bearer scope=c", json!(["a"]), Some("mine")),
    ] {
        let world = World::new(Settings { scopes: chosen.to_owned(), ..Settings::default() });
        world.amend(RESOURCE_URL, "scopes_supported", listed);
        world.amend(ISSUER_URL, "scopes_supported", json!(["openid", "admin", "offline_access"]));
        assert!(world.refuse(401, header, 0));
        assert_eq!(world.last_visit().get("scope").map(String::as_str), expected);
    }
}

#[test]
fn a_step_up_names_the_scope_keeps_the_old_ones_and_does_not_loop() {
    let world = World::new(Settings::default());
    assert!(world.refuse(401, "Bearer scope=read", 0));
    assert!(world.refuse(403, NEEDS_WRITE, 0));
    assert_eq!(world.person.asked.borrow()[1].step_up.as_ref().unwrap().to_string(), "write");
    assert_eq!(world.last_visit()["scope"], "read write");
    assert!(!world.refuse(403, NEEDS_WRITE, 1));
    assert_eq!(world.person.asked.borrow().len(), 2);
}

#[test]
fn a_new_token_that_is_refused_points_at_the_audience() {
    let world = World::new(Settings::default());
    let claims = BASE64_URL_SAFE_NO_PAD.encode(r#"{"aud":"account"}"#);
    world.amend(TOKEN_URL, "access_token", format!("head.{claims}.signature").into());
    world.sign_in();
    assert!(!world.refuse(401, "Bearer", 1));
    let expected = format!(r#"audience {SERVER}. The token's own aud is "account"."#);
    assert!(world.account.failure().unwrap().message.ends_with(&expected));
}

#[test]
fn other_refusals_start_nothing() {
    let world = World::new(Settings::default());
    assert!(!world.refuse(403, "Bearer", 0));
    assert!(!world.refuse(401, "Basic realm=x", 0));
    assert!(world.urls().is_empty());
}

#[test]
fn an_answer_with_the_wrong_state_or_iss_is_neither_used_nor_shown() {
    for (sends_iss, answer, words) in [
        (false, "code=c", "lacks the state"),
        (false, "code=c&state=other", "lacks the state"),
        (false, "code=c&state=STATE&iss=https://id.test/", "iss is"),
        (true, "code=c&state=STATE", "lacks the iss"),
        (true, "error=forged&state=STATE&iss=https://other.test", "iss is"),
        (true, "error=access_denied&state=STATE&iss=https://id.test", "access_denied"),
    ] {
        let world = World::new(Settings::default());
        world.amend(ISSUER_URL, "authorization_response_iss_parameter_supported", sends_iss.into());
        world.person.answer.replace(answer.to_owned());
        let message = world.failed_sign_in().message;
        assert!(message.contains(words) && !message.contains("forged"), "{answer}: {message}");
        assert!(world.forms(TOKEN_URL).is_empty());
    }
}

#[test]
fn a_token_endpoint_without_cors_asks_for_the_bridge() {
    let world = World::new(Settings::default());
    world.serve(TOKEN_URL, 0, Value::Null);
    let failure = world.failed_sign_in();
    assert!(failure.needs_bridge && failure.stage == Stage::Token, "{failure:?}");
}

#[test]
fn a_secret_is_escaped_and_sent_in_the_one_way_that_the_issuer_offers() {
    let basic = format!("Basic {}", BASE64_STANDARD.encode("a%3Ab:p%2B%C3%A9"));
    for (offered, header, field) in [
        (Value::Null, Some(basic.as_str()), None),
        (json!(["none", "client_secret_post"]), None, Some("p+é")),
    ] {
        let (client_id, client_secret) = ("a:b".to_owned(), "p+é".to_owned());
        let world = World::new(Settings {
            client_id,
            client_secret,
            issuer: "https://id.test".into(),
            ..Settings::default()
        });
        world.amend(ISSUER_URL, "token_endpoint_auth_methods_supported", offered);
        world.sign_in();
        assert_eq!(world.sent.borrow().last().unwrap().0.headers.get("authorization"), header);
        assert_eq!(world.forms(TOKEN_URL)[0].get("client_secret").map(String::as_str), field);
    }
}

#[test]
fn signing_out_revokes_both_tokens_and_forgets_them_even_if_that_fails() {
    let (world, url) = (World::new(Settings::default()), "https://id.test/revoke");
    world.amend(ISSUER_URL, "revocation_endpoint", url.into());
    world.sign_in();
    assert!(finish(world.account.refresh_now(&world)));
    finish(world.account.sign_out(&world));
    let revoked: Vec<_> = world.forms(url).iter().map(|form| form["token"].clone()).collect();
    assert_eq!(revoked, ["refresh-1", "access-1"]);
    assert_eq!(world.account.authorization(), None);
}
