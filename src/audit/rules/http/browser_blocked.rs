use crate::audit::evidence::browser_headers;
use crate::audit::rules::prelude::*;
use crate::protocol::headers::SESSION_ID;
use crate::wire::seam::HttpHead;

pub const RULE: Rule = Rule {
    id: "browser-blocked",
    severity: Severity::Info,
    title: "Browser clients can reach the server",
    explanation: "CORS keeps out a client that runs in a page on localhost. That is fine for a \
        server that is not meant for browsers, or that allows only origins of its own.",
    fix: "If browsers should connect: answer OPTIONS, name the page's origin, allow POST \
        and the requested headers, and expose `Mcp-Session-Id`.",
    needs: &[Area::Http],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server does not use Streamable HTTP.");
    let has_session = case
        .http(HttpPurpose::Request)
        .any(|probe| probe.head.as_ref().is_ok_and(|head| head.headers.get(SESSION_ID).is_some()));
    for (probe, preflight) in tally.heads(case.http(HttpPurpose::Preflight)) {
        let actual = case.http(HttpPurpose::LocalOrigin).find_map(|probe| probe.head.as_ref().ok());
        let allows_origin =
            |head: &HttpHead| head.headers.get("access-control-allow-origin").is_some();
        let mut missing = Vec::new();
        if !preflight.is_success() || !allows_origin(preflight) || !actual.is_none_or(allows_origin)
        {
            missing.push("Access-Control-Allow-Origin".to_owned());
        }
        let mut refused = browser_headers(case.revision, has_session);
        refused.retain(|name| !names(preflight, "access-control-allow-headers", name));
        if !refused.is_empty() {
            missing.push(format!("Access-Control-Allow-Headers: {}", refused.join(", ")));
        }
        if has_session
            && !actual.is_some_and(|head| names(head, "access-control-expose-headers", SESSION_ID))
        {
            missing.push(format!("Access-Control-Expose-Headers: {SESSION_ID}"));
        }
        if !missing.is_empty() {
            tally.flag(probe, format!("Browsers are kept out. Missing: {}.", missing.join("; ")));
        }
    }
}

/// Whether the lists in the lines of a header hold a name or the wildcard.
fn names(head: &HttpHead, header: &str, name: &str) -> bool {
    let lines = head.headers.0.iter().filter(|(key, _)| key.eq_ignore_ascii_case(header));
    let mut entries = lines.flat_map(|(_, value)| value.split(',')).map(str::trim);
    entries.any(|entry| entry == "*" || entry.eq_ignore_ascii_case(name))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let allowing = |headers| {
        legacy().head(
            HttpPurpose::Preflight,
            204,
            &[("access-control-allow-origin", "*"), ("access-control-allow-headers", headers)],
        )
    };
    Fixtures {
        failing: vec![
            legacy().head(HttpPurpose::Preflight, 405, &[]),
            allowing("content-type"),
            allowing("*").head(HttpPurpose::Request, 200, &[("mcp-session-id", "")]),
        ],
        passing: vec![allowing("Content-Type, MCP-Protocol-Version"), allowing("*")],
    }
}
