//! The banner for a server, a stream or a bridge that is lost and being tried again.

use leptos::prelude::*;

use super::PairBridge;
use super::state::Access;
use crate::client::{Error, StreamState};
use crate::content::text::clipped;
use crate::ui::content::visible;
use crate::ui::state::{Connection, Status, use_connection};

const CAUSE_BYTES: usize = 400;

#[derive(Clone, PartialEq)]
enum Loss {
    Bridge,
    Server,
    Stream,
}

#[component]
pub fn RecoveryNotice() -> impl IntoView {
    let connection = use_connection();
    let loss = Memo::new(move |_| match *connection.status.read() {
        Status::Lost(_) if connection.awaits_bridge() => Some(Loss::Bridge),
        Status::Lost(_) => Some(Loss::Server),
        Status::Connected => broken_stream(connection).map(|_| Loss::Stream),
        _ => None,
    });
    move || {
        Some(match loss.get()? {
            Loss::Bridge => bridge(connection),
            Loss::Server => server(connection),
            Loss::Stream => stream(connection),
        })
    }
}

fn broken_stream(connection: Connection) -> Option<Error> {
    connection.client_news.track();
    match connection.live_client()?.stream() {
        StreamState::Broken(error) => Some(error),
        _ => None,
    }
}

fn bridge(connection: Connection) -> AnyView {
    view! {
        <div class="banner error stack" role="alert">
            <p>
                <strong>"The bridge has stopped."</strong>
                " Start stdio-bridge again and open the address that it prints. This server then goes on here."
            </p>
            <PairBridge server=connection />
        </div>
    }
    .into_any()
}

fn server(connection: Connection) -> AnyView {
    let diagnosis = connection.state::<Access>().diagnosis;
    let cause = move || match diagnosis.get() {
        Some(it) => (it.headline(), it.detail),
        None => ("The connection is lost", "Finding out why…".to_owned()),
    };
    let frame = move || diagnosis.read().as_ref()?.frame;
    view! {
        <div class="banner error row wrap" role="alert">
            <p class="grow">
                <strong>{move || cause().0} "."</strong>
                " " {move || visible(&clipped(&cause().1, CAUSE_BYTES))}
                " Loupe keeps trying. This is what the server last offered."
            </p>
            <button class="link" hidden=move || frame().is_none()
                on:click=move |_| _ = untrack(frame).map(|id| connection.show_frame(id, None))>
                "Show the frame"
            </button>
            <button on:click=move |_| connection.check_now()>"Try now"</button>
        </div>
    }
    .into_any()
}

fn stream(connection: Connection) -> AnyView {
    let cause =
        move || broken_stream(connection).map(|it| visible(&clipped(&it.to_string(), CAUSE_BYTES)));
    view! {
        <p class="banner warning" role="alert">
            "The server's stream of notifications is down, and Loupe keeps trying to open it. " {cause}
        </p>
    }
    .into_any()
}
