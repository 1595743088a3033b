//! The page's frame: header, tabs, start screen, and the dialogs that belong to no screen.

mod actions;
mod card;
mod changes;
mod early_input;
mod export;
mod header;
mod import;
mod link;
mod markup;
mod overview;
mod palette;
mod repeats;
mod save;
mod servers;
mod settings;
mod share;
mod start;
mod startup;
mod status;
mod workspace;

use leptos::context::Provider;
use leptos::prelude::*;

pub use self::startup::start_up;
use self::workspace::Workspace;
use super::questions::QuestionDialog;
use super::state::{Modal, use_app};
use super::testing::TestDialogs;
use super::widgets::{Confirmations, Toasts, anew};

#[component]
pub fn Page() -> impl IntoView {
    let app = use_app();
    actions::listen_for_keys(app);
    repeats::ignore();
    Effect::new(move || {
        let server = app.active.get().map(|active| active.label() + " · ");
        document().set_title(&(server.unwrap_or_default() + "MCP Loupe"));
    });
    let body = move || match app.active.get() {
        Some(active) => view! { <Provider value=active><Workspace /></Provider> }.into_any(),
        None => view! { <start::StartScreen /> }.into_any(),
    };
    let modal = anew(move || app.modal.get().map(|modal| untrack(|| dialog(modal))).into_any());
    header::bind(app);
    markup::element("#loading").remove();
    markup::mount_in(
        ".page",
        view! { <header::ServerStrip app /><main class="pane">{anew(body)}</main> },
    );
    view! {
        // A server may ask a question while another is in view.
        <For each=move || app.connections.get() key=|open| open.setup let:open>
            <Provider value=open><QuestionDialog /><TestDialogs /></Provider>
        </For>
        {modal}
        <import::DropZone />
        <Confirmations />
        <Toasts />
    }
}

fn dialog(modal: Modal) -> AnyView {
    match modal {
        Modal::Settings => view! { <settings::SettingsDialog saved=None /> }.into_any(),
        Modal::Edit(it) => view! { <settings::SettingsDialog saved=Some(it) /> }.into_any(),
        Modal::Palette => view! { <palette::Palette /> }.into_any(),
        Modal::Help => view! { <palette::HelpSheet /> }.into_any(),
        Modal::Save(setup) => view! { <save::SaveDialog setup /> }.into_any(),
        Modal::Fill(setup) => view! { <save::FillDialog setup /> }.into_any(),
        Modal::Share(share) => view! { <share::ShareDialog share /> }.into_any(),
        Modal::Import(found) => view! { <import::ImportDialog found /> }.into_any(),
    }
}

/// The `on_close` of the frame's dialogs.
fn close_modal() -> Callback<()> {
    let app = use_app();
    Callback::new(move |()| app.modal.set(None))
}
