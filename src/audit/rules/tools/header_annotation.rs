use crate::audit::rules::prelude::*;
use crate::protocol::headers::{ANNOTATION, header_params};

pub const RULE: Rule = Rule {
    id: "header-annotation",
    severity: Severity::Error,
    title: "Header annotations are valid",
    explanation: "From 2026-07-28, `x-mcp-header` must be a unique, valid header name on a string, \
        integer or boolean that is reached through `properties` alone. HTTP clients must \
        drop a tool that breaks this.",
    fix: "Correct the annotation, or remove it.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    if !case.revision.is_modern() {
        return tally.otherwise("The annotation means nothing before 2026-07-28.");
    }
    for tool in
        tally.each(case.tools().iter().filter(|tool| tool.item.json.text().contains(ANNOTATION)))
    {
        if let Err(bad) = header_params(tool.item.get("inputSchema")) {
            tally.flag(
                tool.at(&format!("/inputSchema{}", bad.pointer)),
                format!("Clients drop this tool: {bad}."),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let annotated = |server: Evidence, kind: &str| {
        let schema = json!({ "properties": { "a": { "type": kind, "x-mcp-header": "A" } } });
        server.listing(ItemKind::Tool, [json!({ "name": "a", "inputSchema": schema })])
    };
    Fixtures {
        failing: vec![annotated(modern(), "number")],
        passing: vec![annotated(modern(), "string"), annotated(legacy(), "number")],
    }
}
