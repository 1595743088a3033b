//! Sending a message, past the same gate as every other call.

use serde_json::Value;

use crate::client::{Canceller, Client, Error, RequestOutcome};
use crate::config::call::Call;
use crate::log::escapes;
use crate::ui::state::Connection;
use crate::wire::json::Json;
use crate::workspace::composed::Composed;

/// `None` if the user thought better of it. `on_start` gets what cancels a request.
pub async fn send(
    connection: Connection,
    client: Client,
    message: &Composed,
    on_start: &dyn Fn(Canceller),
) -> Option<RequestOutcome> {
    let call = match (message, message.call()) {
        (Composed::Bytes(text), _) => {
            let bytes = escapes::to_bytes(text);
            for message in messages_in(&bytes) {
                let method = message["method"].as_str().unwrap_or_default();
                connection
                    .consent(&Call::new(method, message["params"].clone()))
                    .await
                    .then_some(())?;
            }
            connection.remember(message.clone());
            client.send_raw(bytes)
        }
        (_, Ok(call)) => {
            connection.admit(&call).await.then_some(())?;
            if call.is_notification() {
                return Some(client.notify(&call.method, call.params).await);
            }
            client.request(&call.method, call.params)
        }
        (_, Err(cause)) => return Some(Err(Error::Usage(cause)).into()),
    };
    on_start(call.canceller());
    Some(call.await)
}

/// What a server would read in some bytes: one message, one on each line, or a batch.
fn messages_in(bytes: &[u8]) -> Vec<Value> {
    let text = String::from_utf8_lossy(bytes);
    let whole = Json::parse(&text).map(|json| vec![json]);
    let found = whole.unwrap_or_else(|_| text.lines().flat_map(Json::parse).collect());
    let messages = found.into_iter().flat_map(|json| json.elements().unwrap_or_else(|| vec![json]));
    messages.map(|json| json.to_value()).collect()
}
