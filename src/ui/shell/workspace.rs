//! One connection's tabs, with its frames below them.

use leptos::prelude::*;

use super::actions::{self, Action};
use super::changes::ChangesNotice;
use super::link::copy_tests_link;
use super::overview::Overview;
use crate::secrets::Sharer;
use crate::ui::access::{ConnectionFailure, PairBridge, RecoveryNotice};
use crate::ui::audit::AuditScreen;
use crate::ui::baseline::BaselinePanel;
use crate::ui::commands::command_box;
use crate::ui::compose::{self, ComposeScreen};
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::frames::FramesPane;
use crate::ui::logs::LogsScreen;
use crate::ui::model::ModelScreen;
use crate::ui::prompts::PromptsScreen;
use crate::ui::recording;
use crate::ui::resources::ResourcesScreen;
use crate::ui::state::{Connection, Status, Tab, use_connection};
use crate::ui::testing::{Elsewhere, TestsScreen};
use crate::ui::tools::ToolsScreen;
use crate::ui::widgets::{Badge, Empty, Glyph, Icon, Split, Tone, move_among_tabs};
use crate::web::host::runtime;
use crate::workspace::commands::SignedInSetup;

#[component]
pub fn Workspace() -> impl IntoView {
    let connection = use_connection();
    let actions = if connection.is_log() { &[][..] } else { &actions::IN_TAB_BAR };
    view! {
        <div class="tab-bar">
            <div class="tabs" role="tablist" aria-label="Screens" on:keydown=move_among_tabs>
                {connection.tabs().map(|tab| tab_button(connection, tab)).collect_view()}
            </div>
            {actions.iter().map(|action| action_button(connection, action)).collect_view()}
        </div>
        <Split id="frames" vertical=true initial=0.64 first=Screen second=Frames />
    }
    .into_any()
}

/// In a task of its own: the first time, it and the screen together would block input for 100 ms.
#[component]
fn Frames() -> impl IntoView {
    let is_due = RwSignal::new(false);
    let turn = runtime().yield_now();
    leptos::task::spawn_local(async move {
        turn.await;
        is_due.try_set(true);
    });
    move || is_due.get().then(|| view! { <FramesPane /> })
}

fn ended(connection: Connection, why: &str) -> AnyView {
    let (cause, stderr) = why.split_once('\n').unwrap_or((why, ""));
    let stderr = (!stderr.is_empty()).then(|| {
        view! { <div class="stderr-tail" tabindex="0"><pre>{visible(stderr)}</pre></div> }
    });
    view! {
        <div class="banner warning row" role="alert">
            <div class="grow">{cause.to_owned()} {stderr} " This is what it last offered."</div>
            <button on:click=move |_| connection.restart_as_edited()>"Start again"</button>
        </div>
    }
    .into_any()
}

fn tab_button(connection: Connection, tab: Tab) -> AnyView {
    let is_selected = move || connection.tab.get() == tab;
    let badge = move || {
        match tab {
            Tab::Audit => return connection.audit_badge.get().map(|it| (it.tone, it.text)),
            Tab::Tests => return connection.tests_badge.get().map(|it| (it.tone, it.text)),
            Tab::Model => {
                return connection.model_waits.get().then(|| (Tone::Accent, "waits".to_owned()));
            }
            _ => {}
        }
        let lists: Vec<_> = tab.kinds().map(|kind| connection.list(kind).get()).collect();
        let count: usize = lists.iter().map(|list| list.items.len()).sum();
        let tone = match () {
            () if lists.iter().any(|list| list.problem.is_some()) => Tone::Warning,
            () if lists.iter().any(|list| !list.changes.is_empty()) => Tone::Accent,
            () => Tone::Neutral,
        };
        lists.iter().any(|list| list.is_loaded).then(|| (tone, format::count(count)))
    };
    view! {
        <button
            role="tab"
            id=format!("tab-{}", tab.name())
            aria-selected=move || is_selected().to_string()
            aria-controls="screen"
            tabindex=move || if is_selected() { "0" } else { "-1" }
            on:click=move |_| connection.tab.set(tab)
        >
            {tab.name()}
            {move || badge().map(|(tone, text)| view! { " " <Badge tone>{text}</Badge> })}
        </button>
    }
    .into_any()
}

fn action_button(connection: Connection, (action, glyph): &'static (Action, Glyph)) -> AnyView {
    let key = action.key_name().map(|key| format!(" ({key})")).unwrap_or_default();
    view! {
        <button
            class="quiet tab-action"
            aria-label=action.title
            title=format!("{}{key}", action.title)
            on:click=move |_| action.perform(connection.app)
        >
            <Icon glyph=*glyph />
            <span>{action.title}</span>
        </button>
    }
    .into_any()
}

#[derive(Clone, Copy, PartialEq)]
enum Showing {
    Tab(Tab),
    RecordedFindings,
    Idle,
    Waiting,
    NeedsBridge,
    Failure,
}

#[component]
fn Screen() -> impl IntoView {
    let connection = use_connection();
    // Through a restart the screen stays as it is, so that the user keeps their place.
    let showing = Memo::new(move |_| match (&*connection.status.read(), connection.tab.get()) {
        (_, Tab::Logs) => Showing::Tab(Tab::Logs),
        (Status::Saved, Tab::Compose | Tab::Tests | Tab::Model) => Showing::Tab(Tab::Overview),
        (Status::Saved, Tab::Audit) => Showing::RecordedFindings,
        (Status::Saved, tab) => Showing::Tab(tab),
        (Status::Failed(_), _) => Showing::Failure,
        (Status::NeedsBridge, _) => Showing::NeedsBridge,
        (_, tab) if connection.server.read().is_some() => Showing::Tab(tab),
        (Status::Connecting | Status::Lost(_), _) => Showing::Waiting,
        _ => Showing::Idle,
    });
    let screen = move || {
        match showing.get() {
        Showing::Tab(Tab::Overview) => view! { <Overview /> }.into_any(),
        Showing::Tab(Tab::Tools) => view! { <ToolsScreen /> }.into_any(),
        Showing::Tab(Tab::Resources) => view! { <ResourcesScreen /> }.into_any(),
        Showing::Tab(Tab::Prompts) => view! { <PromptsScreen /> }.into_any(),
        Showing::Tab(Tab::Audit) => view! { <AuditScreen baseline=BaselinePanel /> }.into_any(),
        Showing::Tab(Tab::Logs) => view! { <LogsScreen /> }.into_any(),
        Showing::Tab(Tab::Compose) => view! { <ComposeScreen /> }.into_any(),
        Showing::Tab(Tab::Tests) => {
            view! { <TestsScreen elsewhere=Elsewhere { compose: compose::open, copy_link: copy_tests_link } /> }.into_any()
        }
        Showing::Tab(Tab::Model) => view! { <ModelScreen /> }.into_any(),
        Showing::RecordedFindings => recording::findings_screen(connection),
        Showing::Failure => view! { <ConnectionFailure /> }.into_any(),
        Showing::NeedsBridge => view! { <NeedsBridge /> }.into_any(),
        Showing::Idle => view! {
            <Empty title="Not started">
                <div class="stack">
                    {move || super::header::preview(connection.app, &connection.setup.read())}
                    <p>"Press Connect if this is what you want. If it came from a link, be sure that you trust it."</p>
                </div>
            </Empty>
        }
        .into_any(),
        Showing::Waiting => view! {
            <div class="empty">
                <span class="spinner" />
                <strong>"Waiting for the server"</strong>
                <p>
                    {move || connection.setup.read().is_command().then_some("A first npx or uvx download takes a while. ")}
                    "Whatever the server says shows in the traffic below."
                </p>
            </div>
        }
        .into_any(),
    }
    };
    let notice = move || match connection.status.get() {
        Status::Closed(why) if connection.server.read().is_some() => Some(ended(connection, &why)),
        _ => None,
    };
    view! {
        {notice}
        {move || recording::notice(connection)}
        <RecoveryNotice />
        <ChangesNotice />
        <div
            id="screen"
            class="pane"
            role="tabpanel"
            aria-labelledby=move || format!("tab-{}", connection.tab.get().name())
        >
            {screen}
        </div>
    }
}

#[component]
fn NeedsBridge() -> impl IntoView {
    let connection = use_connection();
    let setup = connection.setup.get_untracked();
    let server = SignedInSetup { setup: setup.clone(), authorization: None };
    let write = move |sharer: &mut Sharer| {
        let words = server.words(sharer);
        sharer.command("stdio-bridge", &words)
    };
    let reason = if setup.is_command() {
        "A web page cannot start a program. The bridge does that for it."
    } else {
        "Settings say to go through the bridge, and this page has none."
    };
    // Pairing is all that was missing.
    Effect::new(move || {
        if connection.app.bridge.read().is_some() {
            untrack(|| connection.restart());
        }
    });
    view! {
        <div class="scroll pad">
            <div class="narrow stack">
                <h2>"This server needs the bridge"</h2>
                <p>{reason} " Run this in a terminal, and it opens a page of its own, already connected:"</p>
                {command_box(connection, write)}
                <PairBridge server=connection />
            </div>
        </div>
    }
}
