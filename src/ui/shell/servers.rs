//! The start screen's lists of servers: the bridge's, the team's and the user's own.

use leptos::prelude::*;

use super::export;
use crate::ui::access::other_port_hint;
use crate::ui::state::{App, Modal, Setup, use_app};
use crate::ui::widgets::{Badge, Glyph, IconButton, confirm};

#[component]
pub fn ServerLists() -> impl IntoView {
    let app = use_app();
    view! {
        {move || list(app, "From the bridge", app.offered(), false)}
        {move || list(app, "Team servers", app.team.get(), false)}
        {move || list(app, "Saved servers", app.saved.get(), true)}
        {move || app.saved.read().is_empty().then(|| other_port_hint(app))}
        {move || app.storage_problem.get().map(|text| view! { <p class="notice warning">{text}</p> })}
    }
}

fn list(app: App, title: &'static str, setups: Vec<Setup>, is_own: bool) -> Option<AnyView> {
    let export_all = move |_| export::download_entries(app, app.saved.get_untracked());
    let view = |setups: Vec<Setup>| {
        view! {
            <section class="server-list" aria-label=title>
                <div class="row">
                    <h3 class="eyebrow grow">{title}</h3>
                    {is_own.then(|| view! { <button class="link" on:click=export_all>"Export all"</button> })}
                </div>
                <ul>{setups.into_iter().map(|setup| row(app, setup, is_own)).collect_view()}</ul>
            </section>
        }
        .into_any()
    };
    (!setups.is_empty()).then(|| view(setups))
}

fn row(app: App, setup: Setup, is_own: bool) -> AnyView {
    let (name, address) = (setup.label(), setup.text_without_credentials());
    let asks: Vec<_> = setup.asks.iter().map(|ask| ask.name.as_str()).collect();
    let asks = (!asks.is_empty()).then(|| format!("asks for {}", asks.join(", ")));
    let setup = StoredValue::new(setup);
    let forget = move |_| {
        let name = setup.read_value().name.clone();
        leptos::task::spawn_local(async move {
            let text = "This removes it, and any values saved with it, from this browser.";
            if confirm(&format!("Forget {name}?"), text, "Forget").await {
                app.forget(&name);
            }
        });
    };
    let edit = move |_| {
        app.editor.load(Some(&setup.read_value()));
        app.modal.set(Some(Modal::Edit(setup.get_value())));
    };
    let own = is_own.then(|| {
        view! {
            <IconButton glyph=Glyph::SETTINGS label=format!("Edit {name}") on_click=edit />
            <IconButton glyph=Glyph::TRASH label=format!("Forget {name}") on_click=forget />
        }
    });
    view! {
        <li class="row">
            <button class="open-server" on:click=move |_| _ = app.open(setup.get_value())>
                <strong class="truncate">{name.clone()}</strong>
                " "
                <span class="mono muted grow truncate" title=address.clone()>{address.clone()}</span>
                {asks.map(|text| view! { " " <Badge><span class="truncate">{text}</span></Badge> })}
            </button>
            <IconButton
                glyph=Glyph::COPY
                label=format!("Copy {name} as an mcpServers entry")
                on_click=move |_| export::copy_entry(app, setup.get_value())
            />
            {own}
        </li>
    }
    .into_any()
}
