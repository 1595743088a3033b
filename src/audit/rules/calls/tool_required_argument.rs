use crate::audit::rules::case::success;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::schemas::strings;

pub const RULE: Rule = Rule {
    id: "tool-required-argument",
    severity: Severity::Warning,
    title: "A missing required argument is an error",
    explanation: "A tool returned a success although an argument that its schema requires was \
        missing. A model that forgets one then takes the answer for a real one.",
    fix: "Check the arguments against the schema and answer with `isError`, or make the \
        argument optional.",
    needs: &[Area::Calls],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("No read-only tool with a required argument was called.");
    for probe in tally.answered(case.evidence.probes_for(Purpose::CallIncomplete)) {
        let (Some(_), Some(tool)) = (success(probe), case.listed(probe)) else { continue };
        let mut required = strings(&tool.item.get("inputSchema")["required"]);
        if let Some(name) =
            required.find(|name| probe.params.value()["arguments"].get(name).is_none())
        {
            tally.flag(
                probe.at(""),
                format!("A call without {name}, which it requires, is not flagged as an error."),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let without = |is_error| {
        input(json!({ "required": ["a"] })).call(
            Purpose::CallIncomplete,
            json!({}),
            text_result("?", is_error),
        )
    };
    Fixtures { failing: vec![without(false)], passing: vec![without(true)] }
}
