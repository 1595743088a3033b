use serde_json::{Value, json};

use super::world::*;
use crate::oauth::*;

fn format_1() -> Value {
    serde_json::from_str(include_str!("sign-in-format-1.json")).unwrap()
}

#[test]
fn secrets_are_saved_only_when_asked_and_come_back_whole() {
    let (client_id, client_secret) = ("mine".to_owned(), "my-secret".to_owned());
    let world = World::new(Settings {
        client_id,
        client_secret,
        issuer: "https://id.test".into(),
        ..Settings::default()
    });
    world.sign_in();
    let plain = world.account.save(false).to_string();
    assert!(["my-secret", "access-1", "refresh-1"].iter().all(|secret| !plain.contains(secret)));
    for with_secrets in [false, true] {
        let later = World::new(Settings::default()).account;
        assert_eq!(later.restore(&world.account.save(with_secrets)), Ok(with_secrets));
        assert_eq!(later.grant(), world.account.grant().filter(|_| with_secrets));
        assert_eq!(later.settings.borrow().client_id, "mine");
    }
}

#[test]
fn format_1_still_refreshes() {
    let world = World::new(Settings::default());
    assert_eq!(world.account.restore(&format_1()), Ok(true));
    assert_eq!(world.account.authorization().unwrap(), "Bearer old-access");
    world.sign_in();
    assert_eq!(world.urls(), [TOKEN_URL]);
    assert_eq!(world.forms(TOKEN_URL)[0]["refresh_token"], "old-refresh");
}

#[test]
fn what_is_newer_damaged_or_for_another_server_is_refused() {
    for (member, value, words) in [
        ("format", json!(2), "newer"),
        ("secrets", json!({ "grant": { "accessToken": "old-access" } }), "damaged"),
        ("server", json!("another"), "damaged"),
    ] {
        let mut saved = format_1();
        saved[member] = value;
        let account = World::new(Settings::default()).account;
        assert!(account.restore(&saved).unwrap_err().contains(words));
        assert_eq!(account.authorization(), None);
    }
}
