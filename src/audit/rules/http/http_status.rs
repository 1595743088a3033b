use crate::audit::rules::prelude::*;
use crate::protocol::server::Transport;

pub const RULE: Rule = Rule {
    id: "http-status",
    severity: Severity::Error,
    title: "HTTP statuses are those of the transport",
    explanation: "Streamable HTTP requires 202 with no body for a notification, and an event \
        stream or 405 for a GET. From 2026-07-28 it requires 404 with error -32601, and \
        400 with -32020 to -32022. Those are errors. Two cases are warnings: a GET from \
        2026-07-28 on, and a session id that the server never issued, where only 404 \
        makes a client start anew.",
    fix: "Send the status that the message names.",
    needs: &[Area::Http],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if case.transport() != Some(Transport::StreamableHttp) {
        return tally.otherwise("The server does not use Streamable HTTP.");
    }
    for (probe, head) in tally.heads(case.http(HttpPurpose::Notification)) {
        let has_body = case.evidence.flawed.iter().any(|one| one.flaws.has(Flaw::UnexpectedBody));
        // A server may refuse a notification, with an error status.
        if head.is_success() && (head.status != 202 || has_body) {
            let body = if has_body { " with a body" } else { "" };
            tally
                .flag(probe, format!("A notification got {}{body}, not an empty 202.", head.status))
                .fix("Answer a notification with 202 and no body.");
        }
    }
    for (probe, head) in tally.heads(case.http(HttpPurpose::Get)) {
        let is_stream = head.is_success() && head.headers.media_type() == "text/event-stream";
        // The GET that follows a redirect is judged in its place.
        if !(is_stream || head.is_redirect() || head.status == 405) {
            let message =
                format!("A GET got {}, and neither an event stream nor 405.", head.status);
            // The stream shares the fate of its session, which another rule judges.
            let is_lost =
                !case.evidence.lost_sessions.is_empty() && matches!(head.status, 400 | 404);
            tally
                .flag(probe, message)
                .fix("Answer a GET with 405 unless you offer a stream there.")
                .error_if(!case.revision.is_modern() && !is_lost);
        }
    }
    for (probe, head) in tally.heads(case.http(HttpPurpose::UnknownSession)) {
        if head.status != 404 {
            let message = format!(
                "An unknown session got {}, not 404, so clients do not recover from a restart.",
                head.status
            );
            tally
                .flag(probe, message)
                .fix("Answer 404 for a session that you do not know.")
                .level(Severity::Warning);
        }
    }
    let probes = if case.revision.is_modern() { &case.evidence.probes[..] } else { &[] };
    for probe in tally.each(probes) {
        let (Some(error), Some(status)) = (probe.error(), probe.status) else { continue };
        let due = match error.code() {
            Some(code::METHOD_NOT_FOUND) if probe.purpose == Purpose::UnknownMethod => 404,
            _ if error.is_modern() => 400,
            _ => continue,
        };
        if status != due {
            let code = error.code().unwrap_or_default();
            tally.flag(probe.at("/code"), format!("Error {code} came with {status}, not {due}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let unknown_method = |status| {
        modern()
            .head(HttpPurpose::Get, 405, &[])
            .asked(Purpose::UnknownMethod, "x/y", json!({}), err(-32601, "No"))
            .with(|it| it.probes[1].status = Some(status))
    };
    Fixtures {
        failing: vec![
            legacy().head(HttpPurpose::Notification, 200, &[]),
            legacy().head(HttpPurpose::Get, 200, &[("content-type", "text/html")]),
            legacy().head(HttpPurpose::UnknownSession, 400, &[]),
            unknown_method(200),
        ],
        passing: vec![
            legacy().head(HttpPurpose::Notification, 202, &[]).head(HttpPurpose::Get, 405, &[]),
            legacy().head(
                HttpPurpose::Get,
                200,
                &[("Content-Type", "text/event-stream; charset=utf-8")],
            ),
            legacy().head(HttpPurpose::Get, 307, &[("Location", "/mcp/")]),
            unknown_method(404),
        ],
    }
}
