//! A result or an error: rendered, as a tree, or as the bytes that came.

use leptos::prelude::*;
use serde_json::json;

use super::runs::{Run, Runs};
use super::stderr;
use super::structured::structured;
use crate::client::{Error, RequestOutcome};
use crate::content::text::clipped;
use crate::protocol::item::ItemKind;
use crate::protocol::rpc_error::RpcError;
use crate::ui::access::sign_in_failure;
use crate::ui::content::{Blocks, JsonTree, Messages, TextView, in_turn, visible};
use crate::ui::questions::required_visits;
use crate::ui::resources::verification;
use crate::ui::state::Connection;
use crate::ui::widgets::Empty;
use crate::wire::envelope::is_error_result;
use crate::wire::json::{Json, Members};

const MESSAGE_BYTES: usize = 4_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Rendered,
    Json,
    Raw,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Rendered, Self::Json, Self::Raw];
    pub const NAMES: &[&str] = &["Rendered", "JSON", "Raw"];
}

pub fn view(connection: Connection, run: Run, mode: Signal<Mode>) -> AnyView {
    let shown = move || {
        let (outcome, mode) = (run.outcome.get()?, mode.get());
        Some(untrack(|| ended(connection, run.clone(), outcome, mode)))
    };
    shown.into_any()
}

fn ended(connection: Connection, run: Run, mut outcome: RequestOutcome, mode: Mode) -> AnyView {
    // The end of stderr may begin with what earlier calls wrote.
    if stderr::was_written(connection, &outcome)
        && let Err(Error::Exited { stderr, .. }) = &mut outcome.result
    {
        stderr.clear();
    }
    let cause = match &outcome.result {
        Ok(result) if !is_error_result(result.text()) => None,
        Err(Error::Cancelled) => None,
        Err(error) if error.wants_authorization() => sign_in_failure(connection),
        _ => stderr::during(connection, &outcome),
    };
    // A result that was read all the same, such as one that is not UTF-8.
    let flaws = outcome
        .response
        .filter(|_| outcome.result.is_ok())
        .and_then(|id| Some(connection.log().borrow().get(id)?.flaws));
    let flaws = flaws.unwrap_or_default().fixes().map(|(flaw, fix)| {
        view! { <p class="notice warning">{format!("The server sent {}. {fix}", flaw.as_sent())}</p> }
    });
    let flaws = flaws.collect_view();
    let body = match (mode, outcome.result, outcome.response) {
        (Mode::Raw, _, Some(id)) => {
            return match connection.log().borrow().get(id).map(|it| it.text().into_owned()) {
                Some(text) => view! { <TextView text label="The response" /> }.into_any(),
                None => view! { <Empty title="The log has dropped this frame">"JSON still shows the result."</Empty> }
                    .into_any(),
            };
        }
        (Mode::Json, Ok(json) | Err(Error::Rpc(RpcError(json))), _) => {
            return in_turn(json.text().len(), move || {
                view! { <JsonTree json=json.clone() label="Result as JSON" /> }.into_any()
            });
        }
        (_, Ok(result), _) => {
            in_turn(result.text().len(), move || rendered(connection, &run, &result))
        }
        (_, Err(Error::Cancelled), _)
            if run.news.read().task.as_ref().is_none_or(|it| it.1 != "cancelled") =>
        {
            let text = "Loupe told the server to cancel it, and stopped waiting. It may have run all the same.";
            view! { <p class="notice prose">{text}</p> }.into_any()
        }
        (_, Err(error), _) => failure(&error),
    };
    view! { <div class="scroll pad stack" tabindex="0" role="group" aria-label="Answer">{flaws}{body}{cause}</div> }.into_any()
}

fn rendered(connection: Connection, run: &Run, result: &Json) -> AnyView {
    let follow = Some(Callback::new(move |uri: String| {
        connection.show_item(ItemKind::Resource, &uri);
        let params = json!({ "uri": uri });
        Runs::start(connection, (ItemKind::Resource, uri), params);
    }));
    let members = Members::of(result.text()).unwrap_or(Members(Vec::new()));
    let kind = run.subject.0;
    let name = match kind {
        ItemKind::Tool => "content",
        ItemKind::Resource | ItemKind::Template | ItemKind::Skill => "contents",
        ItemKind::Prompt => "messages",
    };
    let main = match members.get(name).map(|text| result.part(text)) {
        Some(json) if json.text().strip_prefix('[').is_some_and(|it| it.trim_start() == "]") => {
            view! { <p class="hint">"The server's "<code>{name}</code>" is an empty list."</p> }.into_any()
        }
        Some(json) if kind == ItemKind::Prompt => view! { <Messages json follow /> }.into_any(),
        Some(json) => view! { <Blocks json follow /> }.into_any(),
        None => view! {
            <p class="notice warning">"The server's result has no "<code>{name}</code>". This is all of it:"</p>
            <div class="block"><JsonTree json=result.clone() label="Result as JSON" /></div>
        }
        .into_any(),
    };
    let has_failed = is_error_result(result.text());
    let failed = has_failed
        .then(|| view! { <p class="notice error">"The tool ran, and reports an error."</p> });
    let description = if kind == ItemKind::Prompt { members.string("description") } else { None };
    let description = description.map(|text| view! { <p class="muted prose">{message(&text)}</p> });
    let structured = (kind == ItemKind::Tool).then(|| {
        // An error need not have the shape of a success.
        let schema = run.item.as_ref().and_then(|tool| tool.json.member("outputSchema"));
        let schema = schema.filter(|schema| !has_failed && schema.text() != "null");
        structured(members.get("structuredContent").map(|text| result.part(text)), schema)
    });
    let meta = members.get("_meta").map(|text| {
        let json = result.part(text);
        view! { <details><summary class="muted mono">"_meta"</summary><div class="block"><JsonTree json label="_meta" /></div></details> }
    });
    let verified = run.item.as_ref().filter(|_| kind == ItemKind::Skill).map(|skill| {
        let uri = run.params.value()["uri"].as_str().unwrap_or_default();
        verification(skill.json.clone(), uri.to_owned(), result.clone())
    });
    (failed, verified, description, main, structured, meta).into_any()
}

fn failure(error: &Error) -> AnyView {
    let Error::Rpc(error) = error else {
        let class = match error {
            Error::Cancelled => "notice prose",
            Error::Blocked(_) | Error::Usage(_) | Error::TimedOut(_) => "notice prose warning",
            _ => "notice prose error",
        };
        return view! { <p class=class>{message(&error.to_string())}</p> }.into_any();
    };
    let code = error.code().map_or("with no code".to_owned(), |code| code.to_string());
    let data = error
        .0
        .member("data")
        .map(|json| view! { <div class="block"><JsonTree json label="The error's data" /></div> });
    view! {
        <div class="notice error">
            <strong>"The server answered with error "{code}</strong>
            <p class="prose">{message(error.message())}</p>
        </div>
        {required_visits(error)}
        {data}
    }
    .into_any()
}

fn message(text: &str) -> AnyView {
    visible(&clipped(text, MESSAGE_BYTES))
}
