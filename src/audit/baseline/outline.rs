//! A snapshot of the lists alone, put together from the server's own text. It costs no request and
//! no parsing, so the page can keep one of every connection. It is not sorted: compare it only
//! with another outline.

use serde_json::Value;

use super::snapshot::FORMAT;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::server::Server;

/// Each list, in the order of `ItemKind::ALL`, and whether it is complete.
pub fn outline(server: &Server, lists: [(&[Item], bool); 4]) -> String {
    let mut text = format!(
        r#"{{"format":{FORMAT},"protocolVersion":"{}","server":{},"capabilities":{},"instructions":{}"#,
        server.revision,
        server.identity(),
        server.capabilities(),
        Value::from(server.instructions()),
    );
    let mut incomplete = Vec::new();
    for (kind, (items, is_complete)) in ItemKind::ALL.into_iter().zip(lists) {
        let items: Vec<_> = items.iter().map(|item| item.json.text()).collect();
        text += &format!(r#","{}":[{}]"#, kind.list_member(), items.join(","));
        incomplete.extend((!is_complete).then(|| kind.list_member()));
    }
    text + &format!(
        r#","incomplete":{},"reads":{{}},"renders":{{}},"calls":{{}}}}"#,
        Value::from(incomplete)
    )
}
