use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::schemas;

pub const RULE: Rule = Rule {
    id: "required-with-default",
    severity: Severity::Warning,
    title: "Required parameters do not look optional",
    explanation: "A required parameter has a default, or its description calls it optional. A \
        model leaves it out and the call fails, or it invents a value where the default \
        was meant.",
    fix: "Take the parameter out of `required`, or drop the default and the word \
        \"optional\".",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for tool in tally.each(case.tools()) {
        for parameter in schemas::parameters(tool).iter().filter(|parameter| parameter.required) {
            let (member, fault) = if parameter.schema.get("default").is_some() {
                ("default", "has a default")
            } else if parameter.schema["description"].as_str().is_some_and(calls_itself_optional) {
                ("description", "is described as optional")
            } else {
                continue;
            };
            let place = tool.at(&format!("{}/{member}", parameter.pointer));
            tally.flag(place, format!("{} is required, yet {fault}.", parameter.name));
        }
    }
}

/// "A path with an optional prefix" does not, nor does 可选值, which lists the choices.
fn calls_itself_optional(description: &str) -> bool {
    let mut clauses =
        description.split(['(', ')', '[', ']', '.', ',', ':', '（', '）', '。', '，', '、']);
    let is_label = |clause: &str| {
        matches!(&*clause.trim().to_lowercase(), "optional" | "可选" | "可選" | "选填" | "非必填")
    };
    // Further on, the label is more likely about one field of the value.
    clauses
        .next()
        .is_some_and(|first| is_label(first) || first.to_lowercase().starts_with("optional "))
        || clauses.clone().filter(|clause| !clause.trim().is_empty()).count() <= 2
            && clauses.any(is_label)
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let required =
        |schema: Value| input(json!({ "properties": { "a": schema }, "required": ["a"] }));
    let described = |text: &str| required(json!({ "description": text }));
    Fixtures {
        failing: vec![
            required(json!({ "default": 10 })),
            described("Page size (optional)"),
            described("Optional filter"),
            described("页码（可选）"),
        ],
        passing: vec![
            described("A path with an optional prefix"),
            described("单位，可选值：C、F"),
            parameter(json!({ "default": 10 })),
        ],
    }
}
