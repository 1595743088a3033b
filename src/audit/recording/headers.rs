//! The headers that a host must send with a request over Streamable HTTP.

use super::sessions::Session;
use crate::protocol::headers::{self, EVENT_STREAM, JSON, METHOD, NAME, PROTOCOL_VERSION};
use crate::protocol::meta;
use crate::secrets::MASK;
use crate::wire::json::Members;
use crate::wire::seam::Headers;

/// A sentence for each that is missing or wrong.
pub fn faults(sent: &Headers, method: &str, params: &Members, session: &Session) -> Vec<String> {
    let mut faults = Vec::new();
    let lines = sent.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case("accept"));
    let accepted = lines.map(|(_, value)| value.to_lowercase()).collect::<Vec<_>>().join(",");
    let accepts = |it: &str| [it, "*/*", MASK].iter().any(|it| accepted.contains(it));
    if !accepts(JSON) || !accepts(EVENT_STREAM) {
        faults.push(format!("The Accept header does not name both {JSON} and {EVENT_STREAM}."));
    }
    if sent.media_type() != JSON && !sent.media_type().contains(MASK) {
        faults.push(format!("The Content-Type is not {JSON}."));
    }
    let mut require = |name: &str, value: Option<&str>| match (sent.get(name), value) {
        (None, _) => faults.push(format!("A request has no {name} header.")),
        // Any value may come in base64.
        (Some(sent), Some(value))
            if sent != value
                && !sent.starts_with("=?base64?")
                && ![sent, value].iter().any(|it| it.contains(MASK)) =>
        {
            faults.push(format!("The {name} header differs from the request's body."));
        }
        _ => {}
    };
    if session.is_modern() {
        let version = params.object("_meta").and_then(|it| it.string(meta::PROTOCOL_VERSION));
        require(PROTOCOL_VERSION, version.as_deref());
        require(METHOD, Some(method));
        let name = headers::named_by(method).filter(|_| !method.starts_with("tasks/"));
        if let Some(name) = name.and_then(|it| params.string(it)) {
            require(NAME, Some(&name));
        }
    } else if let Some(server) = session.server.as_ref().filter(|_| method != "server/discover") {
        if session.has_id {
            require(headers::SESSION_ID, None);
        }
        // Without its id, a request may be of any session.
        let is_placed = !session.has_id || sent.get(headers::SESSION_ID).is_some();
        if server.revision.traits().version_header && !session.is_mixed && is_placed {
            require(PROTOCOL_VERSION, None);
        }
    }
    faults
}
