use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "origin-unchecked",
    severity: Severity::Error,
    title: "A local server refuses foreign origins",
    explanation: "Every revision requires a server to check `Origin`: otherwise any web page can \
        reach a server on the user's machine through DNS rebinding. Where the server's \
        CORS headers show that it welcomes every origin on purpose, this is a warning. A \
        browser cannot send the probe, so it needs the bridge or the command line.",
    fix: "Answer 403 when a request has an `Origin` that is not on your own list.",
    needs: &[Area::Http],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, verdict: &mut Verdict) {
    verdict.otherwise("The server is not an HTTP server on this machine.");
    for (probe, head) in verdict.heads(case.http(HttpPurpose::ForeignOrigin)) {
        if head.is_success() {
            let on_purpose = head.headers.get("access-control-allow-origin").is_some();
            let message = format!("A request from a foreign Origin got {}, not 403.", head.status);
            verdict.flag(probe, message).error_if(!on_purpose);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            legacy().head(HttpPurpose::ForeignOrigin, 200, &[]),
            legacy().head(HttpPurpose::ForeignOrigin, 200, &[("access-control-allow-origin", "*")]),
        ],
        passing: vec![legacy().head(HttpPurpose::ForeignOrigin, 403, &[])],
    }
}
