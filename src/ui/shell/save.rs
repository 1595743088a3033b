//! Saving a server, exporting it, and asking for the values that it was saved without.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::close_modal;
use crate::config::export;
use crate::ui::state::{Details, Setup, use_app};
use crate::ui::widgets::{Dialog, Tone, copy, download, toast};

fn entries(setups: &[Setup]) -> String {
    let setups: Vec<_> =
        setups.iter().map(|setup| (setup.label(), setup.without_secrets())).collect();
    let named = setups.iter().filter_map(|(name, setup)| Some((name.as_str(), setup.target()?)));
    // Every value is a placeholder by now.
    export::mcp_servers(&named.collect::<Vec<_>>(), true)
}

pub fn copy_entry(setup: &Setup) {
    copy(&entries(std::slice::from_ref(setup)));
}

pub fn download_entries(setups: &[Setup]) {
    download("mcp.json", "application/json", entries(setups).as_bytes());
}

/// The user's choice to keep header and environment values in the browser.
#[component]
pub fn KeepValues(keep: RwSignal<bool>) -> impl IntoView {
    view! {
        <div class="field">
            <label class="check">
                <input type="checkbox" on:change=move |event| keep.set(event_target_checked(&event)) />
                "Also store header and environment values"
            </label>
            <small>
                {move || if keep.get() {
                    "They are stored unencrypted, for anyone who uses this browser profile."
                } else {
                    "Otherwise Loupe stores their names, and asks for the values each time."
                }}
            </small>
        </div>
    }
}

#[component]
pub fn SaveDialog(setup: Setup) -> impl IntoView {
    let app = use_app();
    let name = RwSignal::new(setup.label());
    let keep = RwSignal::new(false);
    let has_values = setup.without_secrets() != setup;
    let exported = entries(std::slice::from_ref(&setup));
    let setup = StoredValue::new(setup);
    let named = move || Setup { name: name.get().trim().to_owned(), ..setup.get_value() };
    let replaces = move || app.saved.read().iter().any(|saved| saved.name == named().name);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let setup = untrack(named);
        let is_open =
            |open: &Setup| open.text() == setup.text() && Details::of(open) == Details::of(&setup);
        if let Some(active) =
            app.active.get_untracked().filter(|it| is_open(&it.setup.read_untracked()))
        {
            active.setup.write().name = setup.name.clone();
        }
        let message = format!("Saved {}", setup.name);
        if app.save(vec![if keep.get_untracked() { setup } else { setup.without_secrets() }]) {
            toast(Tone::Ok, message);
        }
        app.modal.set(None);
    };
    view! {
        <Dialog title="Save this server" on_close=close_modal()>
            <form class="stack" on:submit=submit>
                <label class="field">
                    <span>"Name"</span>
                    <input
                        autofocus
                        required
                        pattern=".*\\S.*"
                        prop:value=name
                        on:input=move |event| name.set(event_target_value(&event))
                    />
                </label>
                {has_values.then(|| view! { <KeepValues keep /> })}
                <details>
                    <summary>"As an entry for other clients"</summary>
                    <pre class="code">{exported}</pre>
                </details>
                <div class="dialog-actions">
                    <button type="button" on:click=move |_| copy_entry(&untrack(named))>"Copy entry"</button>
                    <button class="primary">{move || if replaces() { "Replace" } else { "Save" }}</button>
                </div>
            </form>
        </Dialog>
    }
}

#[component]
pub fn FillDialog(setup: Setup) -> impl IntoView {
    let app = use_app();
    let values: Vec<_> =
        setup.asks.iter().map(|ask| (ask.clone(), RwSignal::new(String::new()))).collect();
    let fields = values.iter().cloned().enumerate().map(|(index, (ask, value))| {
        view! {
            <label class="field">
                <span class="mono">{ask.name}</span>
                <input
                    class="mono"
                    class:secret=ask.secret
                    autofocus=index == 0
                    autocomplete="off"
                    spellcheck="false"
                    placeholder=ask.default
                    on:input=move |event| value.set(event_target_value(&event))
                />
                {ask.description.map(|text| view! { <small>{text}</small> })}
            </label>
        }
    });
    let fields = fields.collect_view();
    let (title, address) = (format!("Values for {}", setup.label()), setup.text());
    let problem = RwSignal::new(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let value_of = |name: &str| {
            values.iter().find(|(ask, _)| ask.name == name).map(|(_, value)| value.get_untracked())
        };
        match setup.filled(&value_of) {
            Ok(filled) => {
                app.modal.set(None);
                match app.active.get_untracked().filter(|it| *it.setup.read_untracked() == setup) {
                    Some(waiting) => {
                        waiting.change_setup(filled);
                        waiting.restart();
                    }
                    None => _ = app.open(filled),
                }
            }
            Err(error) => problem.set(Some(format!("That does not work: {error}"))),
        }
    };
    view! {
        <Dialog title on_close=close_modal()>
            <form class="stack masked" on:submit=submit>
                <pre class="code">{address}</pre>
                {fields}
                {move || problem.get().map(|text| view! { <p class="notice error" role="alert">{text}</p> })}
                <div class="dialog-actions">
                    <span class="hint grow">"These values are not stored."</span>
                    <button class="primary">"Continue"</button>
                </div>
            </form>
        </Dialog>
    }
}
