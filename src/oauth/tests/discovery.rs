use serde_json::{Value, json};

use super::world::*;
use crate::oauth::identity::site_document;
use crate::oauth::*;

#[test]
fn the_header_comes_first_then_each_well_known_form_and_every_attempt_is_shown() {
    let world = World::new(Settings::default());
    let tenant = "https://id.test/acme";
    let attempts = [
        "https://mcp.test/named",
        RESOURCE_URL,
        "https://mcp.test/.well-known/oauth-protected-resource",
        "https://id.test/.well-known/oauth-authorization-server/acme",
        "https://id.test/.well-known/openid-configuration/acme",
        "https://id.test/acme/.well-known/openid-configuration",
    ];
    world.serve_issuer(tenant);
    world.serve(RESOURCE_URL, 200, json!("<html>"));
    world.serve(attempts[2], 200, json!({ "resource": SERVER, "authorization_servers": [tenant] }));
    world.serve(attempts[5], 200, issuer_metadata(tenant));

    assert!(world.refuse(401, r#"Bearer resource_metadata="https://mcp.test/named""#, 0));
    assert_eq!(world.urls()[..6], attempts);
    for (index, step) in world.account.steps()[1..7].iter().enumerate() {
        assert!(step.text.contains(attempts[index]) && step.frame.is_some(), "{step:?}");
        assert_eq!(step.outcome == StepOutcome::Done, index % 3 == 2, "{step:?}");
    }
}

#[test]
fn a_server_without_metadata_gets_the_default_endpoints_and_the_person_is_told() {
    let world = World::new(Settings::default());
    world.serve(RESOURCE_URL, 404, Value::Null);
    world.serve("https://mcp.test/register", 201, json!({ "client_id": "c" }));
    world.serve("https://mcp.test/token", 200, json!({ "access_token": "t" }));
    world.sign_in();
    assert!(world.person.asked.borrow()[0].is_guess);
    assert_eq!(world.last_visit()["resource"], SERVER);
}

#[test]
fn metadata_that_could_not_be_read_is_not_taken_for_absent() {
    for (status, needs_bridge) in [(0, true), (503, false)] {
        let world = World::new(Settings::default());
        world.serve(RESOURCE_URL, status, Value::Null);
        let failure = world.failed_sign_in();
        assert_eq!((failure.stage, failure.needs_bridge), (Stage::Resource, needs_bridge));
    }
}

#[test]
fn faulty_metadata_stops_the_flow_before_anyone_is_asked() {
    for (url, member, value, words) in [
        (RESOURCE_URL, "resource", "https://other.test/v1/mcp", "not this server"),
        (RESOURCE_URL, "resource", "https://mcp.test/v", "not this server"),
        (RESOURCE_URL, "authorization_servers", "", "lists no authorization_servers"),
        (ISSUER_URL, "issuer", "https://id.test//", "must be identical"),
        (ISSUER_URL, "code_challenge_methods_supported", "", "requires PKCE"),
        (ISSUER_URL, "authorization_endpoint", "javascript:alert(1)", "must use https"),
        (
            ISSUER_URL,
            "authorization_endpoint",
            " JavaScript://id.test/%0aalert(1)",
            "must use https",
        ),
        (ISSUER_URL, "authorization_endpoint", "data:text/html,hi", "must use https"),
        (ISSUER_URL, "authorization_endpoint", "/authorize", "not a whole URL"),
        (ISSUER_URL, "authorization_endpoint", "https://id.test@other.test/", "user name"),
        (ISSUER_URL, "authorization_endpoint", "http://localhost/admin", "public server may not"),
        (ISSUER_URL, "token_endpoint", "http://id.test/token", "must use https"),
        (ISSUER_URL, "token_endpoint", "https://127.0.0.1/token", "public server may not"),
    ] {
        let world = World::new(Settings::default());
        world.amend(url, member, value.into());
        let failure = world.failed_sign_in();
        assert!(failure.message.contains(words), "{value}: {failure}");
        assert!(world.person.asked.borrow().is_empty());
    }
}

#[test]
fn what_a_public_server_supplies_stays_public_and_posts_are_never_redirected() {
    let world = World::new(Settings::default());
    world.sign_in();
    assert_eq!(world.urls(), [RESOURCE_URL, ISSUER_URL, REGISTER_URL, TOKEN_URL]);
    for (request, _) in world.sent.borrow().iter() {
        assert!(request.public_only, "{request:?}");
        assert_eq!(request.no_redirect, request.method == "POST");
    }
}

#[test]
fn a_new_issuer_gets_a_new_registration() {
    let world = World::new(Settings::default());
    world.sign_in();
    world.serve(TOKEN_URL, 200, json!({ "access_token": "access-2" }));
    assert!(world.refuse(401, "Bearer", 0));
    world.serve_issuer("https://new.test");
    world.amend(RESOURCE_URL, "authorization_servers", json!(["https://new.test"]));
    assert!(world.refuse(401, "Bearer", 1));
    let form = &world.forms("https://new.test/token")[0];
    assert_eq!(form["client_id"], "at https://new.test");
    assert!(!form.contains_key("refresh_token"));
}

#[test]
fn a_given_client_is_bound_to_its_first_issuer() {
    let world = World::new(Settings { client_id: "mine".to_owned(), ..Settings::default() });
    world.amend(TOKEN_URL, "refresh_token", Value::Null);
    world.sign_in();
    world.serve_issuer("https://new.test");
    world.amend(RESOURCE_URL, "authorization_servers", json!(["https://new.test"]));
    assert!(world.failed_sign_in().message.contains(r#"belongs to "https://id.test""#));
    let is_public = |url: &String| !url.contains("new.test") || url.contains("/.well-known/");
    assert!(world.urls().iter().all(is_public));
}

#[test]
fn a_client_secret_goes_to_no_issuer_that_only_the_server_names() {
    let (client_id, client_secret) = ("mine".to_owned(), "s".to_owned());
    let world = World::new(Settings { client_id, client_secret, ..Settings::default() });
    assert!(world.failed_sign_in().message.contains(r#"The server names "https://id.test""#));
    assert!(world.forms(TOKEN_URL).is_empty());
}

#[test]
fn a_hosted_page_uses_its_own_client_document_if_it_has_one() {
    let (page, url) =
        ("https://site.test/x/sign-in.html", "https://site.test/x/client-metadata.json");
    for (status, client_id) in [(200, url), (404, "at https://id.test")] {
        let world = World::new(Settings::default());
        world.person.redirect_uri.replace(page.to_owned());
        world.amend(ISSUER_URL, "client_id_metadata_document_supported", true.into());
        world.serve(url, status, site_document(page).filter(|_| status == 200).into());
        world.sign_in();
        assert_eq!(world.last_visit()["client_id"], client_id);
    }
    assert_eq!(site_document(page).unwrap()["application_type"], "web");
}

#[test]
fn without_a_way_to_register_the_message_names_the_redirect_uri() {
    let world = World::new(Settings::default());
    world.amend(ISSUER_URL, "registration_endpoint", Value::Null);
    let failure = world.failed_sign_in();
    assert!(failure.message.contains("redirect URI http://127.0.0.1:6274/sign-in.html"));
}

#[test]
fn any_value_in_any_member_ends_in_a_token_or_a_named_failure() {
    let mut random = fastrand::Rng::with_seed(9);
    let values = json!([null, 0, -1, 1e308, u64::MAX, true, "", "é\n".repeat(400), [], [1], {}]);
    let mut members = vec![(RESOURCE_URL, "resource"), (RESOURCE_URL, "authorization_servers")];
    members.extend(["issuer", "token_endpoint", "scopes_supported"].map(|name| (ISSUER_URL, name)));
    members.extend(["client_id", "client_secret"].map(|name| (REGISTER_URL, name)));
    members.extend(["access_token", "expires_in", "scope", "error"].map(|name| (TOKEN_URL, name)));
    for _ in 0..300 {
        let world = World::new(Settings::default());
        let (url, member) = random.choice(&members).unwrap();
        world.amend(url, member, random.choice(values.as_array().unwrap()).unwrap().clone());
        let is_signed_in = world.refuse(401, "Bearer", 0);
        assert_eq!(
            world.account.authorization().as_deref(),
            is_signed_in.then_some("Bearer access-1")
        );
        assert_eq!(world.account.failure().is_none(), is_signed_in);
    }
}
