//! What the Tools, Resources and Prompts screens share: a list, a request and its result.

mod arguments;
mod list;
mod outcome;
mod request;
mod result;
mod runs;
mod scrolling;
mod stderr;
mod structured;
mod subscriptions;

use leptos::prelude::*;

pub use arguments::{completer, saved_draft, string_schema};
pub use request::Request;
pub use runs::Runs;
pub use subscriptions::{Subscription, install};

use crate::protocol::item::{Item, ItemKind};
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::widgets::{Empty, Split, anew};
use list::{Entries, ItemList};
use result::ResultPane;

/// What is selected. There is no item for a key that the server does not list.
#[derive(Clone, PartialEq)]
pub struct Selection {
    pub kind: ItemKind,
    pub key: String,
    pub item: Option<Item>,
}

/// `detail` draws the middle pane. It is drawn again only when the selected definition changes, so
/// a restart leaves the form alone. `actions` go below the list.
#[component]
pub fn Workbench(
    tab: Tab,
    detail: fn(Connection, Selection) -> AnyView,
    #[prop(optional, into)] actions: ViewFn,
) -> impl IntoView {
    let connection = use_connection();
    let entries = Entries::new(connection, tab);
    let selection = Memo::new(move |_| entries.selection());
    let request = move || {
        let selection = selection.get();
        untrack(|| detail(connection, selection))
    };
    let panes = move || {
        view! {
            <Split id="request" initial=0.46 first=move || anew(request) second=move || view! { <ResultPane selection /> } />
        }
    };
    view! { <Split id="items" initial=0.22 first=move || view! { <ItemList entries actions /> } second=panes /> }
}

/// The middle pane when no listed item is selected.
pub fn nothing_selected(connection: Connection, selection: Selection) -> AnyView {
    let noun = selection.kind.noun();
    let is_gone =
        move || !selection.key.is_empty() && connection.list(selection.kind).read().is_loaded;
    let shown = move || {
        match is_gone() {
        true => view! {
            <Empty title=format!("The server does not list this {noun}")>
                "Its arguments are kept in case it comes back. Choose another from the list."
            </Empty>
        }
        .into_any(),
        false => view! {
            <Empty title=format!("Choose a {noun}")>"Pick one from the list to see its form and try it."</Empty>
        }
        .into_any(),
    }
    };
    shown.into_any()
}
