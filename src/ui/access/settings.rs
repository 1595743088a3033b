//! The OAuth part of the settings. It applies at once, to the one URL in the field.

use std::rc::Rc;

use leptos::prelude::*;
use url::Url;

use super::login::Login;
use crate::oauth::{CLIENT_DOCUMENT, Settings, site_document};
use crate::ui::widgets::download;
use crate::web::popup;

type Held = StoredValue<Rc<Login>, LocalStorage>;
type Part = fn(&mut Settings) -> &mut String;
type Switch = fn(&mut Settings) -> &mut bool;

#[rustfmt::skip]
const FIELDS: [(&str, &str, &str, Part); 8] = [
    ("Client ID", "Registered on request", "mono", |it| &mut it.client_id),
    ("Client secret", "None", "mono secret", |it| &mut it.client_secret),
    ("Client key", "PEM, which is never stored", "mono secret", |it| &mut it.client_key),
    ("Key ID", "None", "mono", |it| &mut it.client_key_id),
    ("Scopes", "As advertised", "mono", |it| &mut it.scopes),
    ("Resource", "As published; none omits it", "mono", |it| &mut it.resource),
    ("Issuer", "As the server names it; a secret needs it", "mono", |it| &mut it.issuer),
    ("Client document URL", "This site's, if it has one", "mono", |it| &mut it.client_document),
];

#[rustfmt::skip]
const SWITCHES: [(&str, Switch); 4] = [
    ("Use client credentials: the client signs in as itself", |it| &mut it.client_credentials),
    ("Assume PKCE where S256 is not listed (Entra ID, Cognito)", |it| &mut it.assumes_pkce),
    ("Leave out prompt=consent (Entra ID)", |it| &mut it.omits_prompt),
    ("Sign with the token endpoint as aud (Okta)", |it| &mut it.signs_for_endpoint),
];

#[component]
pub fn SignInSettings(url: Signal<String>) -> impl IntoView {
    let login = Url::parse(&url.read_untracked()).ok().map(Login::of);
    let is_used = |login: &Rc<Login>| !untrack(|| login.account()).settings.borrow().is_default();
    let open = login.as_ref().is_some_and(is_used);
    let publish = site_document(&popup::redirect_uri()).map(|document| {
        let text = format!("{document:#}\n");
        let save = move |_| download(CLIENT_DOCUMENT, "application/json", text.as_bytes());
        view! { <button class="link" on:click=save>"Download this site's client document"</button> }
    });
    view! {
        <details class="sign-in-settings" open=open>
            <summary>"OAuth sign-in"</summary>
            <div class="stack">
                <p class="hint">
                    {if login.is_some() {
                        "Most servers need none of this. It applies from the next sign-in. "
                    } else {
                        "Type the server's URL first: these settings are kept for each URL. "
                    }}
                    "The redirect URI is " <code>{popup::redirect_uri()}</code> " " {publish}
                </p>
                {login.map(fields)}
            </div>
        </details>
    }
    .into_any()
}

fn fields(login: Rc<Login>) -> AnyView {
    let mut settings = untrack(|| login.account()).settings.borrow().clone();
    let held: Held = StoredValue::new_local(login.clone());
    let field =
        |(label, placeholder, class, part): (&'static str, &'static str, &'static str, Part)| {
            let changed = move |event| {
                let text = event_target_value(&event);
                held.get_value()
                    .change_settings(&|settings| *part(settings) = text.trim().to_owned());
            };
            view! {
                <label class="field">
                    <span>{label}</span>
                    <input
                        class=class
                        placeholder=placeholder
                        autocomplete="off"
                        spellcheck="false"
                        prop:value=part(&mut settings).clone()
                        on:input=changed
                    />
                </label>
            }
            .into_any()
        };
    let inputs = Vec::from(FIELDS.map(field));
    let switches = Vec::from(SWITCHES.map(|(label, switch)| {
        let changed = move |is_on| held.get_value().change_settings(&|it| *switch(it) = is_on);
        check(label, Signal::stored(*switch(&mut settings)), Box::new(changed))
    }));
    view! { <div class="sign-in-fields">{inputs}</div> {switches} {keep_secrets(login)} }.into_any()
}

pub fn keep_secrets(login: Rc<Login>) -> AnyView {
    let held: Held = StoredValue::new_local(login);
    check(
        "Keep tokens and the client secret in this browser",
        Signal::derive(move || held.get_value().keeps_secrets()),
        Box::new(move |keeps| held.get_value().keep_secrets(keeps)),
    )
}

fn check(label: &'static str, is_on: Signal<bool>, changed: Box<dyn Fn(bool)>) -> AnyView {
    view! {
        <label class="check">
            <input type="checkbox" prop:checked=is_on on:change=move |event| changed(event_target_checked(&event)) />
            {label}
        </label>
    }
    .into_any()
}
