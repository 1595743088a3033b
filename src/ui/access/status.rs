//! The header's word on the sign-in, and the dialog behind it.

use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::prompt::prompt_dialog;
use super::settings::keep_secrets;
use super::state::Access;
use super::steps::{scope_badges, steps};
use crate::oauth::{Grant, UserAgent};
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{CopyButton, Dialog, Glyph, Icon};
use crate::web::host::runtime;

const KEY: Glyph = Glyph("M5.2 7.8a3 3 0 1 0 .01 0zM7.4 8.6L13.2 2.8M11 5l2 2");

/// Why a refused request was not sent again with a token.
pub fn sign_in_failure(connection: Connection) -> Option<AnyView> {
    let failure = untrack(|| connection.state::<Access>().account())?.failure()?;
    let text = visible(&format!("The sign-in stopped: {failure}"));
    Some(view! { <p class="notice warning prose">{text}</p> }.into_any())
}

#[component]
pub fn SignInStatus() -> impl IntoView {
    let connection = use_connection();
    let access: Access = connection.state();
    let grant = Memo::new(move |_| access.account()?.grant());
    let is_open = RwSignal::new(false);
    let label = move || if grant.read().is_some() { "Signed in" } else { "Signed out" };
    let has_steps = move || access.account().is_some_and(|account| !account.steps().is_empty());
    view! {
        <button
            class="quiet sign-in-status"
            class:ok=move || grant.read().is_some()
            aria-label=label
            title="Tokens, and the sign-in step by step"
            hidden=move || grant.read().is_none() && !has_steps()
            on:click=move |_| is_open.set(true)
        >
            <Icon glyph=KEY />
            <span>{label}</span>
        </button>
        {move || is_open.get().then(|| dialog(connection, access, grant, is_open))}
        {prompt_dialog(connection, access)}
    }
    .into_any()
}

fn dialog(
    connection: Connection,
    access: Access,
    grant: Memo<Option<Grant>>,
    is_open: RwSignal<bool>,
) -> AnyView {
    let show_frame = Callback::new(move |frame| {
        is_open.set(false);
        connection.show_frame(frame, None);
    });
    let parties = move || untrack(|| access.account().zip(connection.client.get()));
    let refresh = move |_| {
        let Some((account, client)) = parties() else { return };
        spawn_local(async move {
            let _turn = access.take_turn().await;
            account.refresh_now(&client).await;
        });
    };
    let sign_out = move |_| {
        let Some((account, client)) = parties() else { return };
        // Its streams were opened with the token, and would go on.
        let is_signed_in = |open: &Connection| {
            untrack(|| open.state::<Access>().account()).is_some_and(|it| Rc::ptr_eq(&it, &account))
        };
        connection
            .app
            .connections
            .get_untracked()
            .into_iter()
            .filter(is_signed_in)
            .for_each(|it| it.disconnect());
        spawn_local(async move { account.sign_out(&client).await });
    };
    let cannot_refresh = move || grant.read().as_ref().is_none_or(|it| it.refresh_token.is_empty());
    let held = move || match grant.get() {
        Some(grant) => facts(grant),
        None => "No token is held. The next request that the server refuses offers a sign-in."
            .into_any(),
    };
    view! {
        <Dialog title="Authorization" wide=true on_close=Callback::new(move |()| is_open.set(false))>
            <div>{held}</div>
            <div class="row wrap">
                <div class="grow">{access.login.get_untracked().map(keep_secrets)}</div>
                <button disabled=cannot_refresh on:click=refresh>"Refresh token"</button>
                <button disabled=move || grant.read().is_none() on:click=sign_out>"Sign out"</button>
            </div>
            {steps(access, Some(show_frame))}
        </Dialog>
    }
    .into_any()
}

fn facts(grant: Grant) -> AnyView {
    let mono = |text: String| view! { <code>{text}</code> }.into_any();
    let claims = grant.claims().map(|claims| {
        view! {
            <details>
                <summary class="muted">"As the token states them, unverified"</summary>
                <pre class="code">{format!("{claims:#}")}</pre>
            </details>
        }
        .into_any()
    });
    let rows = [
        ("Issuer", Some(mono(grant.issuer))),
        ("Client", Some(mono(grant.client.id))),
        ("Resource", grant.resource.map(mono)),
        ("Scopes", Some(scope_badges(&grant.granted))),
        ("Expires", grant.expires.map(|time| expiry(time).into_any())),
        ("Access token", masked("Copy access token", grant.access_token)),
        ("Refresh token", masked("Copy refresh token", grant.refresh_token)),
        ("Claims", claims),
    ];
    let row = |(name, value): (&'static str, Option<AnyView>)| {
        Some(view! { <dt>{name}</dt> <dd>{value?}</dd> }.into_any())
    };
    view! { <dl class="facts">{rows.into_iter().filter_map(row).collect_view()}</dl> }.into_any()
}

fn masked(label: &'static str, token: String) -> Option<AnyView> {
    (!token.is_empty()).then(|| {
        view! {
            <span class="row token">
                <code>"••••••••••••"</code>
                <CopyButton label text=Callback::new(move |()| token.clone()) />
            </span>
        }
        .into_any()
    })
}

fn expiry(time: Duration) -> String {
    let (amount, unit) = match time.saturating_sub(runtime().now()).as_secs() {
        0 => return "It has expired".to_owned(),
        seconds @ ..120 => (seconds, "second"),
        seconds @ ..7_200 => (seconds / 60, "minute"),
        seconds @ ..172_800 => (seconds / 3_600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    format!("In {}", format::plural(usize::try_from(amount).unwrap_or(usize::MAX), unit))
}
