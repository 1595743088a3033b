use crate::audit::rules::prelude::*;
use crate::protocol::headers::SESSION_ID;

pub const RULE: Rule = Rule {
    id: "session-lost",
    severity: Severity::Error,
    title: "A session lasts",
    explanation: "The server turned away a session that it had just given out. The usual cause \
        is several replicas behind a load balancer, each with its sessions in its own \
        memory. Loupe starts a new session and goes on, but a host shows its user an \
        error. The first request of an audit is exempt, since an idle session may \
        expire.",
    fix: "Keep sessions in a store that the replicas share, route by `Mcp-Session-Id`, \
        or run without sessions.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server gives out no sessions.");
    let heads = case.http(HttpPurpose::Request).filter_map(|probe| probe.head.as_ref().ok());
    tally.each(heads.filter_map(|head| head.headers.get(SESSION_ID)));
    let lost = &case.evidence.lost_sessions;
    if let Some(first) = lost.first() {
        let times =
            if lost.len() == 1 { "once".to_owned() } else { format!("{} times", lost.len()) };
        let message = format!(
            "The server did not know its own session {times}. It probably runs as several \
             replicas that each keep sessions in memory, or it restarted."
        );
        tally.flag(Some(*first), message);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let with_session = || legacy().head(HttpPurpose::Request, 200, &[(SESSION_ID, "")]);
    Fixtures {
        failing: vec![with_session().with(|it| it.lost_sessions.extend(it.probes[0].frame))],
        passing: vec![with_session()],
    }
}
