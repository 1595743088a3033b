use crate::audit::rules::hosts::{REQUIREMENTS, Requirement, Seen};
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "host-requirement",
    severity: Severity::Error,
    title: "The chosen hosts' requirements are met",
    explanation: "With `--for`, each requirement that those hosts' vendors publish is an error, \
        their directories' included. No real host is run. A requirement on the address \
        is not checked for a local server, nor one on results where no tool was \
        called.",
    fix: "Change the server as the finding says.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No host was chosen.");
    let chosen = REQUIREMENTS.iter().filter(|it| case.evidence.plan.hosts.contains(&it.host));
    for requirement in tally.each(chosen) {
        let places = match (requirement.check)(case) {
            Seen::Places(places) => places,
            Seen::Gap(gap) if gap.in_scope => {
                tally.undecided(gap.reason);
                continue;
            }
            Seen::Gap(gap) => {
                tally.note_gap(&gap);
                continue;
            }
            Seen::Nothing => continue,
        };
        let Requirement { host, text, source: (source, date), fix, .. } = requirement;
        let whose = if requirement.for_directory { "'s directory" } else { "" };
        for place in places {
            let message =
                format!("{}{whose} requires this: {text} ({source}, as of {date}).", host.title());
            tally.flag(place, message).fix(fix);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let for_claude = |definition| {
        tool(definition).with(|it| it.plan.hosts = vec![crate::audit::host::Host::Claude])
    };
    let marked = json!({ "name": "a", "title": "A", "annotations": { "readOnlyHint": true } });
    Fixtures {
        failing: vec![for_claude(json!({ "name": "a" }))],
        passing: vec![for_claude(marked), tool(json!({ "name": "a" }))],
    }
}
