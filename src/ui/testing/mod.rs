//! The Tests screen, and saving a call as a test from any other.

mod asking;
mod detail;
mod dialogs;
mod editor;
mod failure;
mod jobs;
mod list;
mod running;
mod save;
mod state;
mod store;
mod toolbar;

use leptos::prelude::*;

pub use self::dialogs::{TestDialogs, result_actions, save};
pub use self::jobs::validated;
use self::state::Tests;
use crate::ui::state::{Connection, Tab, use_connection};
use crate::ui::widgets::{Split, anew};
use crate::workspace::composed::Composed;

/// What the other screens do for this one, which they import.
#[derive(Clone, Copy)]
pub struct Elsewhere {
    pub compose: fn(Connection, Composed),
    /// Is given the text of a tests file.
    pub copy_link: fn(Connection, String),
}

/// Under `--watch`, the tests run after a restart even if their screen was never opened.
pub fn install(connection: &Connection) {
    if state::is_watched(*connection) && state::is_bridges_own(*connection) {
        connection.state::<Tests>();
    }
}

pub fn run_all(connection: Connection) {
    connection.tab.set(Tab::Tests);
    connection.state::<Tests>().start(running::Order::default());
}

/// Shows tests from elsewhere. They are neither run nor added to the user's own.
pub fn open(connection: Connection, name: &str, text: String) {
    connection.state::<Tests>().open(name.to_owned(), text);
    connection.tab.set(Tab::Tests);
}

#[component]
pub fn TestsScreen(elsewhere: Elsewhere) -> impl IntoView {
    let tests: Tests = use_connection().state();
    // Another server's screen may have saved one.
    leptos::task::spawn_local(async move { _ = tests.reload().await });
    let is_editing = Memo::new(move |_| tests.editing.read().is_some());
    let second = move || {
        anew(move || match is_editing.get() {
            true => untrack(|| editor::editor(tests)),
            false => untrack(|| detail::detail(tests, elsewhere)),
        })
    };
    view! {
        {toolbar::toolbar(tests)}
        {asking::notice(tests)}
        {toolbar::verdict(tests)}
        <Split id="tests" initial=0.3 first=move || list::list(tests) second />
    }
}
