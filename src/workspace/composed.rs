//! A call, or any bytes, as the user writes them in Compose.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::call::Call;
use crate::log::escapes;
use crate::log::frame::{Frame, Kind};
use crate::protocol::meta;
use crate::secrets::Sharer;
use crate::wire::envelope::Envelope;
use crate::wire::flaw::Flaw;
use crate::wire::json::Json;

/// The connection writes these anew for each request.
const OWN_META: [&str; 5] = [
    meta::PROGRESS_TOKEN,
    meta::PROTOCOL_VERSION,
    meta::CLIENT_INFO,
    meta::CLIENT_CAPABILITIES,
    meta::LOG_LEVEL,
];

/// Part of the stored formats `place` and `calls`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Composed {
    /// The connection adds the envelope. The last two are JSON, or blank.
    Call { method: String, params: String, meta: String },
    /// With `\xNN` for any byte.
    Bytes(String),
}

impl Default for Composed {
    fn default() -> Self {
        Self::Call { method: String::new(), params: String::new(), meta: String::new() }
    }
}

impl Composed {
    /// A well-formed call is taken apart, so that it goes with a new id. Anything else is bytes.
    pub fn of_frame(frame: &Frame) -> Self {
        let is_sound = frame.flaws.iter().all(|flaw| flaw == Flaw::Unanswered);
        let call = str::from_utf8(frame.body).ok().filter(|_| is_sound).and_then(|text| {
            let Envelope { method, payload, .. } = Envelope::scan(text)?;
            let mut params = Json::parse(payload.unwrap_or("null")).ok()?.to_value();
            if let Some(meta) = params.get_mut("_meta").and_then(Value::as_object_mut) {
                meta.retain(|key, _| !OWN_META.contains(&key.as_str()));
            }
            let call = Call::new(&method?, params);
            (call.is_notification() == (frame.kind == Kind::Notification)).then(|| Self::of(call))
        });
        call.unwrap_or_else(|| Self::Bytes(escapes::to_text(frame.body)))
    }

    pub fn of(Call { method, mut params }: Call) -> Self {
        let meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta"));
        let text =
            |value: Value| match value.is_null() || value.as_object().is_some_and(Map::is_empty) {
                true => String::new(),
                false => format!("{value:#}"),
            };
        Self::Call { method, params: text(params), meta: text(meta.unwrap_or_default()) }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Call { method, params, meta } => method.len() + params.len() + meta.len(),
            Self::Bytes(text) => text.len(),
        }
    }

    /// Without the values that are secret.
    pub fn shared(&self, sharer: &mut Sharer) -> Self {
        match self {
            Self::Call { method, params, meta } => Self::Call {
                method: method.clone(),
                params: sharer.rewrite_json_text(params),
                meta: sharer.rewrite_json_text(meta),
            },
            Self::Bytes(text) => Self::Bytes(sharer.rewrite_json_text(text)),
        }
    }

    /// The error is a sentence for the user.
    pub fn call(&self) -> Result<Call, String> {
        let Self::Call { method, params, meta } = self else {
            return Err(
                "These bytes are not a well-formed call, so they can only be sent as they are."
                    .to_owned(),
            );
        };
        if method.trim().is_empty() {
            return Err("Name a method.".to_owned());
        }
        let (mut params, meta) = (parse("Params", params)?, parse("_meta", meta)?);
        match (&params, meta) {
            (_, Value::Null) => {}
            (Value::Null | Value::Object(_), meta) => {
                params["_meta"] = merged(&params["_meta"], meta)?
            }
            _ => return Err("Params must be an object to hold a _meta.".to_owned()),
        }
        Ok(Call::new(method.trim(), params))
    }
}

/// The `_meta` in Params, and the one in its own box.
fn merged(inner: &Value, own: Value) -> Result<Value, String> {
    match (inner.clone(), own) {
        (Value::Null, own) => Ok(own),
        (Value::Object(mut members), Value::Object(own)) => {
            for (key, value) in own {
                if *members.entry(&key).or_insert(value.clone()) != value {
                    return Err(format!("Params and the _meta box give {key:?} different values."));
                }
            }
            Ok(members.into())
        }
        _ => Err("Params has a _meta too, and they can be joined only as objects.".to_owned()),
    }
}

fn parse(field: &str, text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    let refusal = |error| format!("{field} is not JSON: {error}. To send it so, use Bytes.");
    Json::parse(text).map(|json| json.to_value()).map_err(refusal)
}
