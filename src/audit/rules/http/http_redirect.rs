use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "http-redirect",
    severity: Severity::Warning,
    title: "The endpoint answers without a redirect",
    explanation: "Some clients follow no redirect, some turn the POST into a GET, and most drop \
        the credentials on the way to another origin. A slash at the end of the path is \
        the usual cause.",
    fix: "Publish the final URL, or serve the endpoint both with and without the slash.",
    needs: &[],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server does not use HTTP.");
    for (probe, head) in tally.heads(case.http(HttpPurpose::Request)) {
        let location = if head.is_redirect() { head.headers.get("location") } else { None };
        if let Some(location) = location.or(head.followed_to.as_deref()) {
            // The query may hold a key.
            let location = location.split('?').next().unwrap_or_default();
            tally.flag(probe, format!("The endpoint redirects to {}.", quote(location)));
            return;
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![legacy().head(HttpPurpose::Request, 307, &[("Location", "/mcp/")])],
        passing: vec![legacy().head(HttpPurpose::Request, 200, &[])],
    }
}
