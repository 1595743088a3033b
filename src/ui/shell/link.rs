//! Links to a server, a tab, an item and its arguments. Following one starts nothing.

use leptos::prelude::*;

use crate::protocol::item::ItemKind;
use crate::secrets::{Sharer, Syntax};
use crate::ui::state::{App, Connection, Share, Source, Tab};
use crate::ui::testing;
use crate::ui::widgets::{Tone, or_toast, toast};
use crate::workspace::link::Link;

/// Static hosts refuse longer addresses.
const LINK_BYTES: usize = 7_000;

/// Returns whether the page's address was such a link.
pub fn follow(app: App) -> bool {
    let Some(link) = Link::read(&window().location().search().unwrap_or_default()) else {
        return false;
    };
    let link = link.map_err(|cause| format!("This link names no usable server. {cause}"));
    let Some(Link { setup, tab, item, arguments, tests }) = or_toast(link) else { return true };
    let is_demo = matches!(setup.source, Source::Demo { .. });
    let connection = app.prepare(setup);
    if let Some((kind, key)) = item {
        if let Some(arguments) = arguments {
            connection.set_draft(kind, &key, arguments);
        }
        connection.show_item(kind, &key);
    }
    if let Some(tab) = Tab::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(&tab)) {
        connection.tab.set(tab);
    }
    if let Some(text) = tests {
        testing::open(connection, "From a link", text);
    }
    if is_demo {
        connection.restart();
    }
    true
}

pub fn copy_link(connection: Connection) {
    let item = connection.item_in_view();
    let mut arguments = item.as_ref().and_then(|(kind, key)| connection.draft(*kind, key));
    let is_long = |text: &mut String| {
        let packed =
            serde_json::from_str::<serde_json::Value>(text).unwrap_or_default().to_string();
        is_too_long(&packed)
    };
    if arguments.take_if(is_long).is_some() {
        toast(Tone::Warning, "The link leaves out the arguments, which are too long.");
    }
    share(connection, item, arguments, None);
}

pub fn copy_tests_link(connection: Connection, tests: String) {
    if is_too_long(&tests) {
        return toast(Tone::Error, "This test is too long for a link. Download the file instead.");
    }
    untrack(|| share(connection, None, None, Some(tests)));
}

fn is_too_long(text: &str) -> bool {
    url::form_urlencoded::byte_serialize(text.as_bytes()).map(str::len).sum::<usize>() > LINK_BYTES
}

fn share(
    connection: Connection,
    item: Option<(ItemKind, String)>,
    arguments: Option<String>,
    tests: Option<String>,
) {
    if let Some(mut target) = connection.target.get()
        && let pairs @ [_, ..] = target.address.pairs().as_slice()
    {
        let names = Vec::from_iter(pairs.iter().map(|(name, _)| name.as_str())).join(", ");
        toast(Tone::Warning, format!("Whoever follows the link must add {names} in Settings."));
    }
    let link = Link {
        setup: connection.setup.get(),
        tab: connection.tab.get().name().to_lowercase(),
        item,
        arguments,
        tests,
    };
    let location = window().location();
    let page = location.origin().unwrap_or_default() + &location.pathname().unwrap_or_default();
    let share = Share {
        title: "Copy link",
        hint: "These may be secret, so the link leaves them out. Whoever follows it types their own.",
        syntax: Syntax::Placeholder,
        ..connection.share(move |sharer: &mut Sharer| format!("{page}?{}", link.query(sharer)))
    };
    share.start(connection.app);
}
