//! The page. `shell` is its frame, `state` what it knows, and each other folder one screen.

mod access;
mod apps;
mod audit;
mod baseline;
mod compose;
mod content;
mod crash;
mod form;
mod format;
mod frames;
mod logs;
mod prompts;
mod questions;
mod resources;
mod shell;
mod state;
mod tools;
mod widgets;
mod workbench;

use leptos::context::Provider;
use leptos::prelude::*;

use self::shell::Page;
pub use self::state::SecondDownload;
use self::state::{App, Connection, Download, Rest, SESSIONS};
use crate::client::Client;

pub fn run(download: Download) {
    crash::install();
    leptos::mount::mount_to_body(move || {
        let app = App::provide(download);
        let is_ready = shell::start_up(app);
        view! { <Show when=move || is_ready.get()><Page /></Show> }
    });
}

impl SecondDownload {
    pub fn contents() -> Self {
        Self(&REST)
    }
}

static REST: Rest = Rest {
    sessions: SESSIONS,
    on_added: install_screens,
    on_session: install_session,
    workspace: |it| view! { <Provider value=it><shell::Workspace /></Provider> }.into_any(),
    status: |it| view! { <Provider value=it><shell::SessionStatus /></Provider> }.into_any(),
    questions: |it| {
        view! { <Provider value=it><questions::QuestionDialog /></Provider> }.into_any()
    },
    dialog: shell::dialog,
    open_file: shell::open_file,
    open_team_file: shell::open_team_file,
    copy_link: shell::copy_link,
};

fn install_screens(connection: &Connection) {
    audit::install(connection);
    baseline::install(connection);
    workbench::install(connection);
}

fn install_session(connection: &Connection, client: &Client) {
    access::install(connection, client);
    apps::install(client);
    questions::install(connection, client);
}
