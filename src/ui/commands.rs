//! Copying a command for a shell.

use leptos::prelude::*;

use super::access;
use super::state::Connection;
use super::widgets::{Glyph, Icon, copy, or_toast};
use crate::secrets::{Keep, Sharer, Syntax};
use crate::wire::seam::HttpRequest;
use crate::workspace::commands::{self, SignedInSetup};
use crate::workspace::composed::Composed;

/// The user has asked to see credentials in the frames, and so to have them in copied commands.
#[derive(Clone, Copy, Default)]
pub struct ShowsCredentials(pub RwSignal<bool>);

pub fn server_of(connection: Connection) -> SignedInSetup {
    SignedInSetup {
        setup: connection.setup.get_untracked(),
        authorization: access::authorization(&connection),
    }
}

pub fn copy_command(
    connection: Connection,
    write: impl Fn(&mut Sharer) -> String + Send + Sync + 'static,
) {
    if connection.state::<ShowsCredentials>().0.get_untracked() {
        copy(&write(&mut Sharer::new(&connection.secrets(), Syntax::Shell, Keep::All)));
    } else {
        connection.share(write).start(connection.app);
    }
}

pub fn copy_curl(connection: Connection, request: HttpRequest, body: Vec<u8>) {
    copy_command(connection, move |sharer| commands::curl(sharer, &request, &body));
}

pub fn copy_call(connection: Connection, composed: &Composed) {
    let Some(call) = or_toast(composed.call()) else { return };
    let server = server_of(connection);
    copy_command(connection, move |sharer| {
        let words = server.words(sharer);
        sharer.call_line(call.clone(), &words)
    });
}

/// A command, and the button that copies it.
pub fn command_box(
    connection: Connection,
    write: impl Fn(&mut Sharer) -> String + Clone + Send + Sync + 'static,
) -> AnyView {
    let share = connection.share(write.clone());
    let text = write(&mut share.sharer(share.kept.clone()));
    view! {
        <div class="row">
            <pre class="code grow">{text}</pre>
            <button class="quiet" on:click=move |_| connection.share(write.clone()).start(connection.app)>
                <Icon glyph=Glyph::COPY />
                "Copy"
            </button>
        </div>
    }
    .into_any()
}
