use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "cookie-required",
    severity: Severity::Warning,
    title: "It works without cookies",
    explanation: "The server, or a balancer before it, sets a cookie and turns requests away \
        that come without it. Loupe sends cookies back, but MCP does not ask that of a client, \
        and the official TypeScript SDK does not do it. Where a cookie was set, the audit \
        sends up to ten requests without it.",
    fix: "Route by `Mcp-Session-Id`, keep sessions in a store that the replicas share, or run \
        without sessions.",
    needs: &[Area::Http],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No cookie was sent back to the server.");
    for (probe, head) in tally.heads(case.http(HttpPurpose::Cookieless)) {
        if !head.is_success() {
            let message = format!(
                "Without the cookie that the server set, a request gets {}. Hosts that keep no \
                 cookies will fail.",
                head.status
            );
            tally.flag(probe, message);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let served = || legacy().head(HttpPurpose::Cookieless, 200, &[]);
    Fixtures {
        failing: vec![served().head(HttpPurpose::Cookieless, 404, &[])],
        passing: vec![served(), legacy()],
    }
}
