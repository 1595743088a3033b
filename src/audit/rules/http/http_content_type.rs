use crate::audit::rules::prelude::*;
use crate::protocol::server::Transport;

pub const RULE: Rule = Rule {
    id: "http-content-type",
    severity: Severity::Error,
    title: "Replies are JSON or an event stream",
    explanation: "The reply to a request must have the content type `application/json` or \
        `text/event-stream`. Clients choose their parser by it, and refuse anything \
        else.",
    fix: "Set `Content-Type: application/json` on replies, and check what a proxy in front \
        makes of it.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if case.evidence.over_stdio || case.transport() == Some(Transport::Sse) {
        return tally.otherwise("The server does not use Streamable HTTP.");
    }
    for (probe, head) in tally.heads(case.http(HttpPurpose::Request)) {
        let media_type = head.headers.media_type();
        if head.is_success() && !matches!(&*media_type, "application/json" | "text/event-stream") {
            tally.flag(probe, format!("A reply has the content type {}.", quote(&media_type)));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let reply =
        |status, kind| legacy().head(HttpPurpose::Request, status, &[("content-type", kind)]);
    Fixtures {
        failing: vec![reply(200, "text/plain")],
        passing: vec![reply(200, "application/json; charset=utf-8"), reply(502, "text/html")],
    }
}
