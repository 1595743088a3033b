use crate::audit::consent::doubt;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "annotation-conflict",
    severity: Severity::Warning,
    title: "Read-only marks are believable",
    explanation: "A tool is marked read-only, yet it is also marked destructive, or its name \
        starts with a verb such as delete, drop or send. Hosts run read-only tools \
        without asking. `--call-read-only` leaves such a tool out.",
    fix: "Remove `readOnlyHint` if the tool changes anything; otherwise drop \
        `destructiveHint` or rename it.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No tool is marked read-only.");
    for tool in tally.each(case.tools().iter().filter(|tool| tool.item.is_read_only())) {
        if let Some(doubt) = doubt(&tool.item) {
            tally.flag(
                tool.at("/annotations/readOnlyHint"),
                format!("It is marked read-only, but {doubt}."),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let read_only =
        |name: &str| tool(json!({ "name": name, "annotations": { "readOnlyHint": true } }));
    Fixtures {
        failing: vec![
            read_only("dropTable"),
            read_only("删除订单"),
            tool(
                json!({ "name": "a", "annotations": { "readOnlyHint": true, "destructiveHint": true } }),
            ),
        ],
        passing: vec![
            read_only("dropdown_options"),
            read_only("get_deleted"),
            read_only("delete_preview"),
            tool(json!({ "name": "delete" })),
        ],
    }
}
