use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "origin-unchecked",
    severity: Severity::Error,
    title: "The server refuses foreign origins",
    explanation: "Every protocol version requires a server to check `Origin`: otherwise any web page can \
        reach a server on the user's machine or network through DNS rebinding. It is \
        an error for a server on this machine. It is a warning for any other, for a \
        refusal other than 403, and for a local server that refuses \
        a foreign `Host` or whose CORS headers show that it \
        welcomes every origin on purpose; a remote one may. A browser cannot send the \
        probe, so it needs the bridge or the command line.",
    fix: "Answer 403 when a request has an `Origin` that is not on your own list.",
    needs: &[Area::Http],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server does not use HTTP.");
    let is_local = case.evidence.is_loopback;
    let mut rebound = case.http(HttpPurpose::ForeignHost).filter_map(|it| it.head.as_ref().ok());
    let is_exposed = is_local && !rebound.any(|head| matches!(head.status, 400..500));
    for (probe, head) in tally.heads(case.http(HttpPurpose::ForeignOrigin)) {
        let on_purpose = head.headers.get("access-control-allow-origin").is_some();
        if head.status == 403 || head.is_success() && on_purpose && !is_local {
            continue;
        }
        let message = format!("A request from a foreign Origin got {}, not 403.", head.status);
        tally.flag(probe, message).error_if(head.is_success() && is_exposed && !on_purpose);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            legacy().head(HttpPurpose::ForeignOrigin, 200, &[]).with(|it| it.is_loopback = true),
            legacy().head(HttpPurpose::ForeignOrigin, 200, &[]),
            legacy().head(HttpPurpose::ForeignOrigin, 400, &[]),
            legacy()
                .head(HttpPurpose::ForeignOrigin, 200, &[("access-control-allow-origin", "*")])
                .with(|it| it.is_loopback = true),
        ],
        passing: vec![
            legacy().head(HttpPurpose::ForeignOrigin, 403, &[]),
            legacy().head(HttpPurpose::ForeignOrigin, 200, &[("access-control-allow-origin", "*")]),
        ],
    }
}
