//! The Baseline panel of the Audit tab: keeps snapshots, and compares the server with one.

mod actions;
mod changes;
mod jobs;
mod last_session;
mod shelf;

use leptos::prelude::*;

use self::actions::{Action, Baseline, Panel};
use self::changes::Changes;
use self::last_session::LastSession;
use self::shelf::Saved;
use crate::ui::audit::AuditState;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Empty, FileButton, Glyph, Icon, IconButton};

pub fn install(connection: &Connection) {
    last_session::keep(*connection);
}

#[component]
pub fn BaselinePanel() -> impl IntoView {
    let connection = use_connection();
    let panel: Panel = connection.state();
    let audit = AuditState::of(&connection);
    let act = Callback::new(move |action| panel.act(connection, action));
    panel.list_saved();
    let outcome = move || match (panel.busy.get(), audit.comparison.get()) {
        (_, Some(comparison)) => {
            view! { <Changes comparison baseline=panel.baseline_name.get_untracked() /> }.into_any()
        }
        (true, None) => {
            let doing = move || if audit.running.get() { "Auditing…" } else { "Working…" };
            view! { <p class="row muted" role="status"><span class="spinner" />{doing}</p> }
                .into_any()
        }
        (false, None) => view! {
            <Empty title="Nothing compared yet">
                "Keep a snapshot at each release, and compare the next release with it."
            </Empty>
        }
        .into_any(),
    };
    view! {
        <section class="baseline scroll pad stack" aria-label="Baseline">
            <fieldset class="baseline-cards" disabled=move || panel.busy.get()>
                <Keep act />
                <CompareWith act saved=panel.saved />
            </fieldset>
            {move || panel.problem.get().map(|it| view! { <p class="notice error" role="alert">{it}</p> })}
            {outcome}
        </section>
    }
}

#[component]
fn Keep(act: Callback<Action>) -> impl IntoView {
    view! {
        <div class="card stack">
            <h3>"Keep a snapshot"</h3>
            <div class="row wrap">
                <button on:click=move |_| act.run(Action::Save)>"Save in browser"</button>
                <button on:click=move |_| act.run(Action::Download)>
                    <Icon glyph=Glyph::DOWNLOAD />
                    "Download snapshot"
                </button>
            </div>
            <p class="hint">
                "Keeping one and comparing both audit the server anew. "
                <code>"mcp-loupe snapshot"</code>
                " writes the same file."
            </p>
        </div>
    }
}

#[component]
fn CompareWith(act: Callback<Action>, saved: RwSignal<Vec<Saved>>) -> impl IntoView {
    let connection = use_connection();
    let last = connection.state::<LastSession>().text;
    let has_last = Memo::new(move |_| last.read().is_some());
    let compare = move |baseline| act.run(Action::Compare(baseline));
    let others = move || {
        let mut others = connection.app.connections.get();
        others.retain(|other| *other != connection && other.is_connected());
        let button = |other: Connection| {
            view! {
                <button on:click=move |_| compare(Baseline::Server(other))>
                    <span class="truncate">{format!("Server {}", other.distinct_label())}</span>
                </button>
            }
        };
        others.into_iter().map(button).collect_view()
    };
    let hint = move || match connection.app.connections.read().len() {
        1 => "To compare staging with production, connect to both.",
        _ => "Another server is audited first, with its own settings.",
    };
    view! {
        <div class="card stack">
            <h3>"Compare with"</h3>
            <div class="row wrap">
                <FileButton
                    label="A snapshot file…"
                    on_file=Callback::new(move |(name, bytes)| compare(Baseline::File(name, bytes)))
                />
                <button
                    disabled=move || !has_last.get()
                    title=move || match has_last.get() {
                        true => "Its lists, as they were before this connection or restart",
                        false => "This browser has kept no earlier session with this server",
                    }
                    on:click=move |_| compare(Baseline::LastSession)
                >
                    "The last session"
                </button>
                {others}
            </div>
            <p class="hint">{hint}</p>
            <ul class="baseline-saved" aria-label="Saved snapshots">
                {move || saved.get().into_iter().map(|it| saved_row(it, act)).collect_view()}
            </ul>
        </div>
    }
}

fn saved_row(saved: Saved, act: Callback<Action>) -> impl IntoView {
    let (name, time) = (saved.name.clone(), saved.time.clone());
    let on_click = move |action: fn(Saved) -> Action| {
        let saved = saved.clone();
        move |_| act.run(action(saved.clone()))
    };
    view! {
        <li class="row">
            <span class="truncate">{name}</span>
            <span class="hint grow truncate">{time}</span>
            <button on:click=on_click(|it| Action::Compare(Baseline::Saved(it)))>"Compare"</button>
            <IconButton
                glyph=Glyph::DOWNLOAD
                label="Download this snapshot"
                on_click=on_click(Action::DownloadSaved)
            />
            <IconButton
                glyph=Glyph::TRASH
                label="Delete this snapshot"
                on_click=on_click(Action::Delete)
            />
        </li>
    }
}
