//! Saving a server, and asking for the values that it was saved without.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::close_modal;
use super::export::{client_choice, entries, with_found_transport};
use crate::config::export::Client;
use crate::secrets::{Keep, Sharer, Syntax, hints_at_credential};
use crate::ui::content::visible;
use crate::ui::format;
use crate::ui::parts::Parts;
use crate::ui::state::{App, Details, Setup, use_app};
use crate::ui::widgets::{Dialog, Tone, copy, offer_undo, toast};

/// The user's choice to keep every value in the browser.
#[component]
pub fn KeepValues(keep: RwSignal<bool>) -> impl IntoView {
    view! {
        <div class="field">
            <label class="check">
                <input type="checkbox" on:change=move |event| keep.set(event_target_checked(&event)) />
                "Also store every value, credentials included"
            </label>
            <small>
                {move || if keep.get() {
                    "They are stored unencrypted, for anyone who uses this browser profile."
                } else {
                    "Otherwise Loupe stores what you keep, and asks for the rest each time."
                }}
            </small>
        </div>
    }
}

/// Offers to bring back what it replaces, unless that is `seen`, which the user has just edited.
pub fn save(app: App, setup: Setup, seen: Option<&Setup>) {
    let name = setup.name.clone();
    let old = app.saved.read_untracked().iter().find(|old| old.name == name).cloned();
    let old = old.filter(|old| *old != setup && Some(old) != seen);
    match (app.save(vec![setup]), old) {
        (true, Some(old)) => {
            let other =
                if seen.is_some() { "what another tab had saved" } else { "the one before" };
            let text = format!("Saved {name}, in place of {other}");
            offer_undo(text, move || _ = app.save(vec![old.clone()]));
        }
        (true, None) => toast(Tone::Ok, format!("Saved {name}")),
        (false, _) => {}
    }
    app.modal.set(None);
}

#[component]
pub fn SaveDialog(setup: Setup) -> impl IntoView {
    let app = use_app();
    let setup = with_found_transport(app, setup);
    let client = RwSignal::new(Client::default());
    let name = RwSignal::new(setup.label());
    let keep = RwSignal::new(false);
    let (parts, kept) = (setup.parts(), RwSignal::new(setup.kept.clone()));
    let setup = StoredValue::new(setup);
    let named = move || Setup { name: name.get().trim().to_owned(), ..setup.get_value() };
    let exported = move || {
        let secrets = setup.read_value().secrets();
        entries(
            client.get(),
            &[named()],
            &mut Sharer::new(&secrets, Syntax::Placeholder, Keep::Only(kept.get())),
        )
    };
    let address = move || visible(&setup.read_value().shared_keeping(&kept.read()).text());
    let choices = (!parts.is_empty()).then(|| {
        view! {
            <div class="stack" hidden=keep>
                <pre class="code shared">{address}</pre>
                <Parts parts kept />
            </div>
            <KeepValues keep />
        }
    });
    let replaces = move || app.saved.read().iter().any(|saved| saved.name == named().name);
    // What the user chose to store of the server that it replaces stays chosen.
    Effect::new(move || {
        let saved = app.saved.read_untracked();
        let replaced = saved.iter().filter(|saved| saved.name == named().name);
        kept.write().extend(replaced.flat_map(Setup::values));
    });
    let dropped = move || {
        let (saved, setup) = (app.saved.read(), named());
        let old = saved.iter().find(|saved| saved.name == setup.name)?;
        let stays = if keep.get() { setup.values() } else { &setup.values() & &kept.read() };
        let gone = old.parts().into_iter().filter(|part| !stays.contains(&part.value));
        let names = Vec::from_iter(gone.map(|part| part.name)).join(", ");
        let text = format!("Replacing it removes what is stored for {names}.");
        (!names.is_empty()).then(|| view! { <p class="notice warning">{text}</p> })
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let setup = untrack(named);
        let stored = setup.shared_keeping(&kept.read_untracked());
        let is_open =
            |open: &Setup| open.text() == setup.text() && Details::of(open) == Details::of(&setup);
        if let Some(active) =
            app.active.get_untracked().filter(|it| is_open(&it.setup.read_untracked()))
        {
            active
                .setup
                .update(|it| (it.name, it.kept) = (setup.name.clone(), stored.kept.clone()));
        }
        save(app, if keep.get_untracked() { setup } else { stored }, None);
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
                {choices}
                {dropped}
                <details>
                    <summary>"As an entry for other clients"</summary>
                    <div class="stack">
                        {client_choice(client.into(), vec![setup.get_value()])}
                        <pre class="code">{exported}</pre>
                    </div>
                </details>
                <div class="dialog-actions">
                    <button type="button" on:click=move |_| copy(&untrack(exported))>"Copy entry"</button>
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
        let is_secret = ask.secret || hints_at_credential(&ask.name);
        view! {
            <label class="field">
                <span class="mono">{ask.name}</span>
                <input
                    class="mono"
                    class:secret=is_secret
                    autofocus=index == 0
                    autocomplete="off"
                    spellcheck="false"
                    placeholder=ask.default.map(|it| format::secret(&it, is_secret))
                    on:input=move |event| value.set(event_target_value(&event))
                />
                {ask.description.map(|text| view! { <small>{text}</small> })}
            </label>
        }
    });
    let fields = fields.collect_view();
    let (title, address) =
        (format!("Values for {}", setup.label()), setup.text_without_credentials());
    let problem = RwSignal::new(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let value_of = |name: &str| {
            values.iter().find(|(ask, _)| ask.name == name).map(|(_, value)| value.get_untracked())
        };
        match setup.with_values(&value_of) {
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
