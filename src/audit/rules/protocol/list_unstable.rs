use std::collections::BTreeSet;

use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "list-unstable",
    severity: Severity::Warning,
    title: "A list is the same when read twice",
    explanation: "A list had other members after the calls and reads, and no change was announced. Hosts keep \
        the first answer, so they offer things that are gone and miss the new ones.",
    fix: "Keep the list fixed, or declare `listChanged` and send the notification when it \
        changes.",
    needs: &[Area::Rereads],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for list in tally.each(case.evidence.lists.iter().filter(|list| list.reread.is_some())) {
        let method = list.kind.list_method();
        let Some(reread) = &list.reread else { continue };
        let first: BTreeSet<_> = list.items.iter().map(|listed| &listed.item.key).collect();
        let second: BTreeSet<_> = reread.iter().collect();
        let differing: Vec<_> = first.symmetric_difference(&second).collect();
        if differing.is_empty() || list.change_announced {
            continue;
        }
        let announces = format!("/{}/listChanged", list.kind.capability());
        let server = case.evidence.server.as_ref();
        if case.revision.is_modern() && server.is_some_and(|server| server.supports(&announces)) {
            tally.exclude(format!("{method} changed, which only a subscriber would be told."));
        } else {
            let frame = case.pages(list.kind).last().and_then(|page| page.frame);
            let place = Place { subject: Subject::Method(method.into()), frame, pointer: None };
            tally.flag(
                place,
                format!(
                    "Two reads differ in {}, and no change was announced.",
                    some_of(&differing)
                ),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let reread = |name: &str, announced| {
        prompt().with(|it| {
            it.lists[0].reread = Some(vec![name.into()]);
            it.lists[0].change_announced = announced;
        })
    };
    Fixtures {
        failing: vec![reread("other", false)],
        passing: vec![reread("brief", false), reread("other", true)],
    }
}
