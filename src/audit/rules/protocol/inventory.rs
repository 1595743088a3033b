use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "inventory",
    severity: Severity::Error,
    title: "The counts are as expected",
    explanation: "A list holds another number of items than `--expect` says, as in \
        `tools=12,resources=3,templates=1,prompts=2`. That catches a module that \
        silently failed to register.",
    fix: "Find what was added or lost, or change `--expect`.",
    needs: &[],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No counts are expected.");
    for (kind, expected) in tally.each(&case.evidence.plan.expect.0) {
        let method = kind.list_method();
        match case.evidence.list(*kind).filter(|list| list.complete).map(|list| list.items.len()) {
            None => {
                let gaps = case.evidence.gaps.iter().filter(|gap| gap.area == Area::List(*kind));
                gaps.for_each(|gap| tally.note_gap(gap));
            }
            Some(count) if count == *expected => {}
            Some(count) => {
                let frame = case.pages(*kind).next().and_then(|page| page.frame);
                let place = Place { subject: Subject::Method(method.into()), frame, pointer: None };
                tally.flag(
                    place,
                    format!("Expected {}s={expected}, but the server lists {count}.", kind.noun()),
                );
            }
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let expecting = |text: &str| prompt().with(|it| it.plan.expect = text.parse().unwrap());
    Fixtures {
        failing: vec![expecting("prompts=2")],
        passing: vec![
            expecting("prompts=1"),
            expecting("prompts=2").with(|it| it.lists[0].complete = false),
        ],
    }
}
