//! What the server says of itself, and how the session began.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;

use super::card::server_card;
use super::status::route_name;
use crate::content::text::{clipped, spelled_out};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::protocol::item::ItemKind;
use crate::protocol::server::Server;
use crate::ui::access::certificate_notice;
use crate::ui::content::visible;
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::widgets::{Badge, Tone};
use crate::ui::{format, recording};

/// What a server wrote is cut to this many bytes here. Its frame has the whole.
const MOST_BYTES: usize = 24_000;
const MOST_ROWS: usize = 24;

#[component]
pub fn Overview() -> impl IntoView {
    let connection = use_connection();
    let about_server = move || {
        let server = connection.server.get()?;
        let kinds = ItemKind::ALL
            .into_iter()
            .filter(|kind| *kind != ItemKind::Skill || server.declares(*kind));
        Some(view! {
            {identity(connection, &server)}
            <div class="counts">{kinds.map(|kind| count(connection, kind)).collect_view()}</div>
        })
    };
    let its_words = move || {
        let server = connection.server.get().filter(|_| connection.handshake.read().is_some())?;
        let server_card = untrack(|| server_card(connection, server.clone()));
        Some(view! {
            {card("Instructions", instructions(&server))}
            {move || server_card().map(|body| card("Server card", body))}
        })
    };
    // A recorded host of 2026-07-28 may never have asked.
    let greeting = move || {
        let server = connection.server.get().filter(|_| connection.handshake.read().is_some())?;
        Some(view! {
            {card("Handshake", handshake(connection, &server))}
            {card("Capabilities", capabilities(server.capabilities(), "The server declares none."))}
        })
    };
    let is_log = connection.is_log();
    let host = move || {
        let host = recording::host(connection)?;
        let body = view! { <h2>{cut(&host.label(), 200)}</h2>{capabilities(host.capabilities.value(), "It declares no capabilities.")} };
        Some(card("Host", body.into_any()))
    };
    view! {
        <div class="scroll" tabindex="0">
            <div class="overview">
                <div class="stack">
                    {is_log.then(|| recording::gaps(connection))}
                    {about_server}
                    {is_log.then(|| card("Latest calls", recording::latest_calls(connection)))}
                    {is_log.then(|| card("Use of tools", recording::tool_use(connection)))}
                    {its_words}
                </div>
                <div class="stack">{is_log.then_some(host)}{greeting}</div>
            </div>
        </div>
    }
}

fn card(title: &'static str, body: AnyView) -> AnyView {
    view! {
        <section class="card stack" aria-label=title>
            <h3 class="eyebrow">{title}</h3>
            {body}
        </section>
    }
    .into_any()
}

fn cut(text: &str, bytes: usize) -> String {
    spelled_out(&clipped(text, bytes))
}

fn identity(connection: Connection, server: &Server) -> AnyView {
    let text = |member: &str| server.identity()[member].as_str().map(|text| cut(text, 1200));
    let lifecycle = if server.revision.is_modern() { "no handshake" } else { "with a handshake" };
    let route = connection.route.get_untracked().map_or("as recorded", route_name);
    let facts = [
        ("Name", text("name").filter(|_| text("title").is_some())),
        ("Protocol", Some(format!("{}, {lifecycle}", server.revision))),
        ("Transport", Some(format!("{}, {route}", server.transport.label()))),
        ("Website", text("websiteUrl")),
    ];
    let fact = |(name, value): (&'static str, Option<String>)| {
        value.map(|value| view! { <dt>{name}</dt> <dd>{value}</dd> })
    };
    let title = text("title").or_else(|| text("name"));
    view! {
        <section class="identity stack" aria-label="Identity">
            <div class="row wrap">
                <h2>{title.unwrap_or_else(|| "A server with no name".to_owned())}</h2>
                {text("version").map(|version| view! { <Badge>{cut(&version, 40)}</Badge> })}
                <span class="grow" />
                {(!connection.is_log()).then(|| ping(connection, server.revision.is_modern()))}
            </div>
            {text("description").map(|text| view! { <p class="muted prose">{text}</p> })}
            <dl class="facts">{facts.into_iter().map(fact).collect_view()}</dl>
            {certificate_notice(connection)}
        </section>
    }
    .into_any()
}

fn ping(connection: Connection, is_modern: bool) -> AnyView {
    // The modern revision has no ping, and discovery is the request that every server answers.
    let method = if is_modern { "server/discover" } else { "ping" };
    let outcome = RwSignal::new(None::<(Tone, String, Option<FrameId>)>);
    let send = move |_| {
        let Some(client) = connection.client.get_untracked() else { return };
        outcome.set(Some((Tone::Neutral, "Waiting…".to_owned(), None)));
        spawn_local(async move {
            let reply = client.request(method, Value::Null).await;
            outcome.try_set(Some(match reply.result {
                Ok(_) => {
                    let text = format!("Answered in {}", format::duration(reply.elapsed));
                    (Tone::Ok, text, reply.response)
                }
                Err(error) => (Tone::Error, cut(&error.to_string(), 200), None),
            }));
        });
    };
    let shown = move |(tone, text, frame): (Tone, String, Option<FrameId>)| {
        match frame {
        Some(frame) => view! {
            <button class="link" on:click=move |_| connection.show_frame(frame, None)>{text}</button>
        }
        .into_any(),
        None => view! { <span class=tone.on("toned")>{text}</span> }.into_any(),
    }
    };
    view! {
        <span aria-live="polite">{move || outcome.get().map(shown)}</span>
        <button title=format!("Sends {method}") disabled=move || !connection.is_connected() on:click=send>
            "Ping"
        </button>
    }
    .into_any()
}

fn count(connection: Connection, kind: ItemKind) -> AnyView {
    let list = connection.list(kind);
    let number = move || match &*list.read() {
        list if list.is_loaded => format::count(list.items.len()),
        list if list.loading => "…".to_owned(),
        _ => "–".to_owned(),
    };
    let remark = move || {
        let list = list.read();
        let read_only = list.items.iter().filter(|item| item.is_read_only()).count();
        match () {
            () if list.problem.is_some() => "incomplete".to_owned(),
            () if !list.is_loaded && connection.is_log() => "not listed".to_owned(),
            () if !list.is_loaded && !list.loading => "not offered".to_owned(),
            () if read_only > 0 => format!("{} read-only", format::count(read_only)),
            () => String::new(),
        }
    };
    view! {
        <button class="count" on:click=move |_| connection.tab.set(Tab::of(kind))>
            <strong>{number}</strong>
            " "
            <span>{kind.noun()} {move || (list.read().items.len() != 1).then_some("s")}</span>
            " "
            <small class="hint">{remark}</small>
        </button>
    }
    .into_any()
}

fn instructions(server: &Server) -> AnyView {
    match server.instructions().filter(|text| !text.trim().is_empty()) {
        Some(text) => view! {
            <div class="prose instructions" tabindex="0">{visible(&clipped(text, MOST_BYTES))}</div>
        }
        .into_any(),
        None => view! {
            <p class="muted">"None. A server can send instructions to tell a model how to use it."</p>
        }
        .into_any(),
    }
}

fn capabilities(declared: &Value, if_none: &'static str) -> AnyView {
    let declared = declared.as_object().filter(|declared| !declared.is_empty());
    let Some(declared) = declared else {
        return view! { <p class="muted">{if_none}</p> }.into_any();
    };
    let row = |(name, value): (&String, &Value)| {
        let feature = |(name, value): (&String, &Value)| {
            let is_off = matches!(value, Value::Bool(false) | Value::Null);
            let text = cut(name, 60) + if is_off { ": off" } else { "" };
            view! { <Badge tone=if is_off { Tone::Neutral } else { Tone::Ok }>{text}</Badge> }
        };
        let features = value.as_object().into_iter().flatten().take(MOST_ROWS).map(feature);
        let plain = match value {
            Value::Object(features) => features.is_empty().then(|| "declared".to_owned()),
            other => Some(cut(&other.to_string(), 60)),
        };
        view! {
            <dt class="mono">{cut(name, 30)}</dt>
            <dd class="row wrap">
                {features.collect_view()}
                {plain.map(|text| view! { <Badge>{text}</Badge> })}
            </dd>
        }
    };
    view! { <dl class="facts">{declared.iter().take(MOST_ROWS).map(row).collect_view()}</dl> }
        .into_any()
}

fn handshake(connection: Connection, server: &Server) -> AnyView {
    let rows = move || {
        let (first, end) = connection.handshake.get()?;
        let log = connection.log();
        let log = log.borrow();
        let frames = log.frames_from(first).take_while(|(id, _)| *id < end);
        let steps = frames.filter(|(_, frame)| is_step(frame)).take(MOST_ROWS);
        Some(steps.map(|(id, frame)| step(connection, &log, id, &frame)).collect_view())
    };
    let remark = server.revision.is_modern().then(|| {
        view! {
            <p class="hint">
                "This protocol version has no initialize and no notifications/initialized. Every request carries the version."
            </p>
        }
    });
    view! { <ol class="handshake">{rows}</ol> {remark} }.into_any()
}

fn is_step(frame: &Frame) -> bool {
    match frame.kind {
        Kind::Notification => frame.direction == Direction::Out,
        Kind::Request | Kind::Result | Kind::Error => {
            matches!(frame.method, "initialize" | "server/discover")
        }
        _ => false,
    }
}

fn step(connection: Connection, log: &Log, id: FrameId, frame: &Frame) -> AnyView {
    let latency = log.latency(frame).map(format::duration);
    let (tone, what) = match frame.kind {
        Kind::Result => (Tone::Ok, format!("result in {}", latency.unwrap_or_default())),
        Kind::Error if frame.method == "server/discover" => (Tone::Neutral, "declined".to_owned()),
        Kind::Error => (Tone::Error, "error".to_owned()),
        Kind::Request if latency.is_none() => (Tone::Neutral, "no answer".to_owned()),
        Kind::Request => (Tone::Neutral, "request".to_owned()),
        _ => (Tone::Ok, "sent".to_owned()),
    };
    let is_out = frame.direction == Direction::Out;
    view! {
        <li>
            <button class="quiet" on:click=move |_| connection.show_frame(id, None)>
                <span class=if is_out { "toned accent" } else { "toned ok" }>
                    {if is_out { "→" } else { "←" }}
                </span>
                <span class="mono grow truncate">{frame.method.to_owned()}</span>
                " "
                <span class=tone.on("toned hint")>{what}</span>
            </button>
        </li>
    }
    .into_any()
}
