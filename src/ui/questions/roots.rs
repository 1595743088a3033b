//! The folders that the user offers to a server. They are remembered for it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{RpcResult, Sheet};
use crate::content::roots;
use crate::ui::state::{Connection, use_connection};
use crate::ui::widgets::{Dialog, or_toast};
use crate::web::storage::Stored;

pub(super) const METHOD: &str = "roots/list";
const STORED: Stored<Vec<Roots>> = Stored::new("roots", 1);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Roots {
    server: String,
    /// As typed, one on a line.
    folders: String,
    always_asks: bool,
}

/// What the user chose while the page has been open, whether or not storage took it.
#[derive(Clone, Copy, Default)]
struct Chosen(RwSignal<Option<Roots>>);

fn chosen(connection: Connection) -> Option<Roots> {
    let stored = || {
        let (all, key) = (STORED.load().ok()??, connection.key.get_untracked());
        key.in_order().iter().find_map(|key| all.iter().find(|roots| roots.server == *key).cloned())
    };
    connection.state::<Chosen>().0.get().or_else(stored)
}

fn is_modern(connection: Connection) -> bool {
    connection.server.read_untracked().as_ref().is_some_and(|it| it.revision.is_modern())
}

/// `None` if the user is to be asked. Older servers ask as soon as they are connected, so until
/// the user chooses they get no roots and no dialog opens.
pub(super) fn standing_answer(connection: Connection) -> Option<Value> {
    let roots = untrack(|| chosen(connection));
    let asks = roots.as_ref().map_or(is_modern(connection), |roots| roots.always_asks);
    (!asks).then(|| roots::result(&roots.unwrap_or_default().folders).ok())?
}

pub(super) fn sheet(connection: Connection, reply: Callback<RpcResult>) -> Sheet {
    let typed = RwSignal::new(chosen(connection).unwrap_or_default());
    let send = Callback::new(move |result| reply.run(Ok(result)));
    let body = move || editor(connection, typed, "Send", send);
    Sheet { asks: "asks for your roots", body: body.into(), dismissal: Ok(json!({ "roots": [] })) }
}

#[component]
pub fn RootsButton() -> impl IntoView {
    let connection = use_connection();
    let is_open = RwSignal::new(false);
    let announce = Callback::new(move |_| {
        is_open.set(false);
        let client = connection.client.get_untracked();
        if let Some(client) = client
            && untrack(|| connection.is_connected())
            && !is_modern(connection)
        {
            spawn_local(async move {
                drop(client.notify("notifications/roots/list_changed", Value::Null).await)
            });
        }
    });
    view! {
        <button class="quiet" title="The folders that you offer to this server" on:click=move |_| is_open.set(true)>
            "Roots"
        </button>
        <Show when=move || is_open.get()>
            <Dialog title="Roots" on_close=Callback::new(move |()| is_open.set(false))>
                {editor(connection, RwSignal::new(untrack(|| chosen(connection)).unwrap_or_default()), "Save", announce)}
            </Dialog>
        </Show>
    }
}

/// `done` gets the result for `roots/list`.
fn editor(
    connection: Connection,
    typed: RwSignal<Roots>,
    action: &'static str,
    done: Callback<Value>,
) -> AnyView {
    let result = Memo::new(move |_| roots::result(&typed.read().folders));
    let submit = move |_| {
        let Ok(result) = result.get_untracked() else { return };
        let roots =
            Roots { server: connection.key.get_untracked().current, ..typed.get_untracked() };
        let mut all = STORED.load().ok().flatten().unwrap_or_default();
        all.retain(|other| other.server != roots.server);
        all.push(roots.clone());
        or_toast(STORED.save(&all));
        connection.state::<Chosen>().0.set(Some(roots));
        done.run(result);
    };
    view! {
        <label class="field">
            <span>"Folders"</span>
            <textarea class="mono" rows="4" spellcheck="false" autofocus placeholder="/home/me/project"
                prop:value=move || typed.read().folders.clone()
                on:input=move |event| typed.write().folders = event_target_value(&event) />
            <small>"One absolute path or URI on each line. The server is told where they are; Loupe reads nothing in them."</small>
        </label>
        {move || result.get().err().map(|cause| view! { <p class="notice error">{cause}</p> })}
        <div class="dialog-actions">
            <label class="check grow">
                <input type="checkbox" prop:checked=move || typed.read().always_asks
                    on:change=move |event| typed.write().always_asks = event_target_checked(&event) />
                "Ask me each time"
            </label>
            <button class="primary" disabled=move || result.read().is_err() on:click=submit>{action}</button>
        </div>
    }
    .into_any()
}
