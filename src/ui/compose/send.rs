//! Sending a message, past the same gate as every other call.

use serde_json::Value;

use super::message::{Message, is_notification};
use crate::client::{Canceller, Client, Error, RequestOutcome};
use crate::log::escapes;
use crate::ui::state::Connection;
use crate::wire::json::Json;

/// `None` if the user thought better of it. `on_start` gets what cancels a request.
pub async fn send(
    connection: Connection,
    client: Client,
    message: &Message,
    on_start: &dyn Fn(Canceller),
) -> Option<RequestOutcome> {
    let call = match (message, message.parts()) {
        (Message::Bytes(text), _) => {
            let bytes = escapes::to_bytes(text);
            for message in messages_in(&bytes) {
                let method = message["method"].as_str().unwrap_or_default();
                connection.consent(method, &message["params"]).await.then_some(())?;
            }
            connection.remember("", &text.as_str().into());
            client.send_raw(bytes)
        }
        (_, Ok((method, params))) => {
            connection.admit(method, &params).await.then_some(())?;
            if is_notification(method) {
                return Some(client.notify(method, params).await);
            }
            client.request(method, params)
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
