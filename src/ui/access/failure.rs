//! The screen for a connection that failed: the ladder of checks, the cause, and the ways out.

use leptos::prelude::*;

use super::pair::{PairBridge, pairing_command};
use super::state::Access;
use super::steps::{mark, steps};
use crate::client::diagnosis::{Diagnosis, FRAMEWORKS, Fix, Rung, RungStatus};
use crate::oauth::Choice;
use crate::ui::commands::plain_command_box;
use crate::ui::state::{Connection, Modal, RouteChoice, use_connection};
use crate::ui::widgets::{CopyButton, Segmented, Tone};
use crate::web::host::Bridge;
use crate::wire::host::Route;

#[component]
pub fn ConnectionFailure() -> impl IntoView {
    let connection = use_connection();
    let access: Access = connection.state();
    let content = move || match access.diagnosis.get() {
        Some(diagnosis) => untrack(|| explanation(connection, access, diagnosis)),
        None => view! {
            <div class="empty" role="status">
                <span class="spinner" />
                <strong>"The connection failed"</strong>
                <p>"Finding out why…"</p>
            </div>
        }
        .into_any(),
    };
    view! { <section class="scroll diagnosis" aria-label="Diagnosis" tabindex="0">{content}</section> }
        .into_any()
}

fn explanation(connection: Connection, access: Access, diagnosis: Diagnosis) -> AnyView {
    let headline = diagnosis.headline();
    let Diagnosis { detail, doubt, excerpt, frame, fixes, ladder, .. } = diagnosis;
    let show_frame = Callback::new(move |frame| connection.show_frame(frame, None));
    let evidence = frame.map(|frame| {
        view! { <button on:click=move |_| show_frame.run(frame)>"Show the frame"</button> }
    });
    let broken = access.account().and_then(|account| account.failure());
    let has_broken = broken.is_some();
    let is_oauth = broken.as_ref().is_some_and(|failure| !failure.is_guess);
    let choice = broken.and_then(|failure| failure.choice).map(|it| choose(connection, access, it));
    let excerpt = (!excerpt.is_empty() && !is_oauth)
        .then(|| view! { <pre class="code excerpt" tabindex="0">{excerpt}</pre> });
    view! {
        <div class="failure">
            <ol class="ladder" aria-label="Checks">{ladder.into_iter().map(rung).collect_view()}</ol>
            <div class="stack grow">
                <div role="alert">
                    <h2>{headline}</h2>
                    <p class="prose">{detail}</p>
                </div>
                {excerpt}
                {doubt.map(|text| view! { <p class="muted">{text}</p> })}
                {choice}
                <div class="row wrap">
                    <button on:click=move |_| connection.restart_as_edited()>"Try again"</button>
                    <button on:click=move |_| connection.app.modal.set(Some(Modal::Settings))>
                        "Change settings"
                    </button>
                    {evidence}
                </div>
                {fixes.into_iter().map(|it| fix(connection, it)).collect_view()}
                {has_broken.then(|| steps(access, Some(show_frame)))}
            </div>
        </div>
    }
    .into_any()
}

fn rung((rung, verdict): (Rung, RungStatus)) -> AnyView {
    let (tone, label) = match verdict {
        RungStatus::Passed => (Tone::Ok, "Passed"),
        RungStatus::Failed => (Tone::Error, "Failed"),
        RungStatus::Untested => (Tone::Neutral, "Not tested"),
    };
    view! { <li class=tone.class()>{mark(tone, label)} {rung.title()}</li> }.into_any()
}

fn fix(connection: Connection, fix: Fix) -> AnyView {
    match fix {
        Fix::Advice(text) => view! { <p class="notice accent">{text}</p> }.into_any(),
        Fix::Retry { label, target } => {
            way_out(label, Box::new(move || connection.connect_to(target.clone())))
        }
        Fix::Bridge { arguments } => bridge(connection, arguments),
        Fix::Trust(certificate) => super::certificate::offer(connection, certificate),
        Fix::Code(samples) => code(samples),
    }
}

fn choose(connection: Connection, access: Access, choice: Choice) -> AnyView {
    let label = match &choice {
        Choice::TrustIssuer(issuer) => format!("Trust the issuer {issuer}"),
        Choice::AssumePkce => "Assume PKCE and go on".to_owned(),
        Choice::OmitPrompt => "Leave out prompt=consent".to_owned(),
        Choice::SignForEndpoint => "Sign with the token endpoint as aud".to_owned(),
    };
    let go_on = move || {
        let Some(login) = access.login.get_untracked() else { return };
        login.change_settings(&|settings| choice.apply(settings));
        connection.restart();
    };
    way_out(label, Box::new(go_on))
}

fn way_out(label: String, action: Box<dyn Fn()>) -> AnyView {
    // The second half of a double click could land on the next failure's button.
    let click = move |event: leptos::ev::MouseEvent| {
        if event.detail() < 2 {
            action();
        }
    };
    view! { <button class="primary retry" on:click=click>{label}</button> }.into_any()
}

fn bridge(connection: Connection, arguments: Vec<String>) -> AnyView {
    let relay = move || {
        if connection.setup.read_untracked().route == RouteChoice::Direct {
            connection.set_route(RouteChoice::Auto);
        }
        connection.restart();
    };
    let has_bridge = connection.app.bridge.read().is_some();
    if has_bridge && connection.route.get() == Some(Route::Direct) {
        return way_out("Go through the bridge".to_owned(), Box::new(relay));
    }
    // Pairing here is the user's answer to this failure.
    Effect::new(move |before: Option<()>| {
        if connection.app.bridge.read().is_some() && before.is_some() {
            untrack(relay);
        }
    });
    let is_paired = |bridge: &Bridge| bridge.address().origin() != window().origin();
    if connection.app.bridge.read().as_ref().is_some_and(is_paired) {
        return view! {
            <h3>"Start the bridge again, with this server"</h3>
            {pairing_command(connection)}
        }
        .into_any();
    }
    view! {
        <h3>"Get around it with the bridge"</h3>
        {plain_command_box(connection.app, move |shell| shell.command("stdio-bridge", &arguments))}
        {(!has_bridge).then(|| view! { <PairBridge server=connection /> })}
    }
    .into_any()
}

fn code(samples: [String; 4]) -> AnyView {
    let selected = RwSignal::new(0);
    let sample = Signal::derive(move || samples.get(selected.get()).cloned().unwrap_or_default());
    view! {
        <div class="row wrap fix-title">
            <h3 class="grow">"Fix the server"</h3>
            <Segmented label="Framework" options=&FRAMEWORKS selected />
            <CopyButton label="Copy" text=Callback::new(move |()| sample.get_untracked()) />
        </div>
        <pre class="code sample">{sample}</pre>
    }
    .into_any()
}
