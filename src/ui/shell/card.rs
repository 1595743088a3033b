//! The server's card on the Overview, if it has one.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::client::FoundCard;
use crate::content::text::clipped;
use crate::log::frame::FrameId;
use crate::protocol::server::Server;
use crate::ui::content::{JsonTree, visible};
use crate::ui::state::Connection;

const TEXT_BYTES: usize = 400;
const MOST_REMOTES: usize = 8;

/// It is looked for once after each handshake.
#[derive(Clone, Copy, Default)]
struct Search {
    after: StoredValue<Option<(FrameId, FrameId)>>,
    found: RwSignal<Option<FoundCard>>,
}

/// `None` until one is found.
pub fn server_card(connection: Connection, server: Server) -> impl Fn() -> Option<AnyView> {
    let Search { after, found } = connection.state();
    let handshake = connection.handshake.get_untracked();
    if let Some(client) = connection.live_client().filter(|_| after.get_value() != handshake) {
        after.set_value(handshake);
        found.set(None);
        spawn_local(async move {
            let card = client.card(false).await.ok().flatten();
            if card.is_some() && after.try_get_value() == Some(handshake) {
                found.set(card);
            }
        });
    }
    move || Some(view_of(connection, &server, found.get()?))
}

fn view_of(connection: Connection, server: &Server, (card, frame): FoundCard) -> AnyView {
    let text = |text: &str| visible(&clipped(text, TEXT_BYTES));
    let json = card.json.value();
    let members = [
        ("Name", "name"),
        ("Version", "version"),
        ("Title", "title"),
        ("Description", "description"),
    ];
    let facts =
        members.into_iter().filter_map(|(label, it)| Some((label, json[it].as_str()?.to_owned())));
    let remotes =
        json["remotes"].as_array().into_iter().flatten().take(MOST_REMOTES).map(|remote| {
            let [url, kind] = ["url", "type"].map(|it| remote[it].as_str().unwrap_or("?"));
            ("Remote", format!("{url} ({kind})"))
        });
    let facts = facts
        .chain(remotes)
        .map(|(label, value)| view! { <dt>{label}</dt> <dd>{text(&value)}</dd> });
    let faults = card.faults(server);
    let verdict = faults
        .is_empty()
        .then(|| view! { <p class="notice ok">"Nothing that the server said contradicts it."</p> });
    let evidence = frame.map(|frame| {
        view! { <button class="link" on:click=move |_| connection.show_frame(frame, None)>"Show the request"</button> }
    });
    view! {
        <dl class="facts">{facts.collect_view()}</dl>
        {verdict}
        {faults.iter().map(|fault| view! { <p class="notice warning">{text(fault)}</p> }).collect_view()}
        {card.unchecked().map(|text| view! { <p class="hint">{text}</p> })}
        <details>
            <summary class="muted">"All of the card"</summary>
            <div class="block"><JsonTree json=card.json.clone() label="The card as JSON" /></div>
        </details>
        <div>{evidence}</div>
    }
    .into_any()
}
