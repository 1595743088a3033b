//! The selected frame, whole.

use std::borrow::Cow;

use leptos::prelude::*;

use super::Pane;
use super::actions::actions;
use super::diff::diff_view;
use super::http::exchange_view;
use super::row::{title, waiting};
use crate::content::text::clipped;
use crate::log::escapes;
use crate::log::frame::{Direction, Exchange, Frame, FrameId, Kind};
use crate::log::store::Log;
use crate::secrets::{MaskLevel, without_colours};
use crate::ui::commands::ShowsCredentials;
use crate::ui::content::{JsonTree, TextView, in_turn, visible};
use crate::ui::format;
use crate::ui::state::{Connection, Mark};
use crate::ui::widgets::{Empty, Glyph, IconButton, Segmented, Tone};
use crate::wire::host::Route;
use crate::wire::json::Json;

pub const TREE: usize = 0;
const RAW: usize = 1;
const HTTP: usize = 2;
const DIFF: usize = 3;
const LISTED_MARKS: usize = 20;
const MARK_BYTES: usize = 600;

/// What may change about a frame after it was logged.
#[derive(Clone, PartialEq)]
struct Facts {
    title: String,
    summary: String,
    partner: Option<FrameId>,
    remarks: Vec<Mark>,
}

pub fn detail(connection: Connection, pane: Pane, id: FrameId) -> AnyView {
    let ShowsCredentials(shows_credentials) = connection.state();
    let facts = Memo::new(move |_| {
        connection.log_version.track();
        read(connection, id, |log, frame| facts(connection, log, id, frame))
    });
    let exchange = Memo::new(move |_| {
        connection.log_version.track();
        read(connection, id, |log, frame| exchange(shows_credentials.get(), log, frame)).flatten()
    });
    if facts.read_untracked().is_none() {
        return view! {
            <Empty title="This frame is gone">"It was dropped to stay within the log's memory limit, or is not in this file."</Empty>
        }
        .into_any();
    }
    let views: &[&str] = &["Tree", "Raw", "HTTP", "Diff"];
    let pointer = Signal::derive(move || connection.frame.read().as_ref()?.pointer.clone());
    let body_of = move |id| {
        read(connection, id, |log, frame| text(shows_credentials.get(), log, frame, frame.body))
    };
    let body = move || match pane.view.get() {
        TREE if read(connection, id, |_, frame| frame.kind) == Some(Kind::Stderr) => {
            // A traceback may still be growing.
            facts.track();
            let text = body_of(id).unwrap_or_default();
            as_text(String::from_utf8_lossy(&without_colours(text.as_bytes())).into_owned())
        }
        TREE => tree(body_of(id).unwrap_or_default(), pointer),
        RAW => as_text(
            read(connection, id, |log, frame| text(shows_credentials.get(), log, frame, frame.raw))
                .unwrap_or_default(),
        ),
        HTTP => match &*exchange.read() {
            Some(exchange) => {
                exchange_view(exchange, connection.route.get() == Some(Route::Direct))
            }
            None => {
                view! { <Empty title="Not over HTTP">"Raw has all there is to this frame."</Empty> }
                    .into_any()
            }
        },
        _ => match pane.base.get().filter(|base| *base != id).and_then(body_of) {
            Some(base) => diff_view(base, body_of(id).unwrap_or_default()),
            None => choose_base(pane, id),
        },
    };
    let base = move || {
        let base = pane.base.get().filter(|base| *base != id && pane.view.get() == DIFF)?;
        let name = read(connection, base, |log, frame| {
            format!("{} at {}", title(log, frame), format::clock(frame.time))
        })?;
        Some(view! {
            <div class="row frame-facts">
                <span class="muted truncate grow">"Changes from " {name}</span>
                <button class="link" on:click=move |_| pane.base.set(Some(id))>"Compare with this one instead"</button>
            </div>
        })
    };
    view! {
        <div class="toolbar">
            <Segmented label="Show the frame as" options=views selected=pane.view />
            <span class="grow" />
            {actions(connection, id)}
            <IconButton glyph=Glyph::CLOSE label="Close the frame" on_click=move |_| connection.frame.set(None) />
        </div>
        {move || facts.get().map(|facts| facts_view(connection, id, facts))}
        {base}
        <div class="pane">{body}</div>
    }
    .into_any()
}

pub fn read<T>(
    connection: Connection,
    id: FrameId,
    look: impl FnOnce(&Log, &Frame) -> T,
) -> Option<T> {
    let log = connection.log();
    let log = log.borrow();
    Some(look(&log, &log.get(id)?))
}

fn facts(connection: Connection, log: &Log, id: FrameId, frame: &Frame) -> Facts {
    let latency = log.latency(frame).map(format::duration);
    let latency = latency.or_else(|| waiting(frame).map(str::to_owned));
    let exchange = frame.exchange.filter(|_| frame.direction == Direction::In);
    let coding = exchange.and_then(|opener| log.exchange(opener)?.decoded_from());
    let size = format::size(frame.body.len())
        + &coding.map(|it| format!(", decoded from {it}")).unwrap_or_default();
    let summary = [Some(format::clock(frame.time)), Some(size), latency];
    let flaws = (!frame.flaws.is_empty())
        .then(|| Mark { tone: Tone::Warning, text: format!("Flaw: {}.", frame.flaws.describe()) });
    let marks = connection.marks.read();
    let findings = marks.frames.get(&id).into_iter().flatten().take(LISTED_MARKS).cloned();
    Facts {
        title: title(log, frame),
        summary: summary.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        partner: frame.partner,
        remarks: flaws.into_iter().chain(findings).collect(),
    }
}

fn facts_view(connection: Connection, id: FrameId, facts: Facts) -> AnyView {
    let partner = facts.partner.map(|partner| {
        view! {
            <button class="link" on:click=move |_| connection.show_frame(partner, None)>
                {if partner > id { "Go to response" } else { "Go to request" }}
            </button>
        }
    });
    let remark = |mark: &Mark| view! { <p class=mark.tone.on("notice")>{visible(&clipped(&mark.text, MARK_BYTES))}</p> };
    view! {
        <div class="row frame-facts">
            <b class="mono truncate">{facts.title}</b>
            <span class="muted truncate grow">{facts.summary}</span>
            {partner}
        </div>
        <div class="frame-remarks" tabindex="0" role="group" aria-label="Flaws and findings" hidden=facts.remarks.is_empty()>
            {facts.remarks.iter().map(remark).collect_view()}
        </div>
    }
    .into_any()
}

fn exchange(shows_credentials: bool, log: &Log, frame: &Frame) -> Option<Exchange> {
    let exchange = log.exchange(frame.exchange?)?;
    Some(if shows_credentials { exchange.clone() } else { exchange.masked(&log.secrets) })
}

/// MCP messages are shown as they are. Other HTTP bodies are where tokens are issued.
fn text(shows_credentials: bool, log: &Log, frame: &Frame, bytes: &[u8]) -> String {
    let is_masked = frame.kind == Kind::Http && !shows_credentials;
    let bytes = if is_masked {
        log.secrets.mask_bytes(bytes, MaskLevel::Guessed)
    } else {
        Cow::Borrowed(bytes)
    };
    str::from_utf8(&bytes).map_or_else(|_| escapes::to_text(&bytes), str::to_owned)
}

fn as_text(text: String) -> AnyView {
    if text.is_empty() {
        return view! { <Empty title="No body">"HTTP has its headers."</Empty> }.into_any();
    }
    view! { <TextView text label="The frame's bytes" /> }.into_any()
}

/// A large body is checked in one task and laid out in the next.
fn tree(text: String, reveal: Signal<Option<String>>) -> AnyView {
    let bytes = text.len();
    in_turn(bytes, move || match Json::parse(&text) {
        Ok(json) => in_turn(bytes, move || {
            view! { <JsonTree json=json.clone() label="The frame as a tree" reveal /> }.into_any()
        }),
        Err(_) => as_text(text.clone()),
    })
}

fn choose_base(pane: Pane, id: FrameId) -> AnyView {
    if pane.base.get() == Some(id) {
        return view! { <Empty title="Now select another frame">"It will be compared with this one."</Empty> }.into_any();
    }
    view! {
        <Empty title="Compare two frames">
            <button on:click=move |_| pane.base.set(Some(id))>"Compare with this one"</button>
        </Empty>
    }
    .into_any()
}
