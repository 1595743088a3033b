use std::collections::HashSet;

use crate::audit::consent::words;
use crate::audit::rules::outcome::is_about_output;
use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{denies_access, refusal};
use crate::schema::validate;

pub const RULE: Rule = Rule {
    id: "schema-mismatch",
    severity: Severity::Warning,
    title: "Arguments that fit the schema are accepted",
    explanation: "The arguments satisfied the input schema, but the tool refused them for a \
        missing parameter or a wrong type. The schema and the handler disagree, and \
        the model sees only the schema.",
    fix: "Generate the schema from the handler's own parameters, or list the missing one \
        under `required`.",
    needs: &[Area::Calls],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

const MISSING: &str = "is required|are required|field required|required property|\
    required argument|required parameter|missing|received undefined|缺少|必填|\
    不能为空";
const MISTYPED: &str = "expected string|expected number|expected int|\
    expected boolean|expected array|expected object|is not of type|\
    should be a valid integer|should be a valid string|should be a valid list|\
    must be a string|must be a number|must be an integer|must be an array|must be a boolean|\
    unexpected keyword argument|类型错误";
/// Conditions between parameters, and the server's own set-up, are beyond most schemas.
const OTHER_CAUSES: &str =
    "either|one of|at least one| or | when |environment|token|config|至少|之一|或";

fn check(case: &Case, tally: &mut Tally) {
    let meant = case.sent("tools/call").filter(|probe| !probe.purpose.invites_refusal());
    let mut told = HashSet::new();
    for probe in tally.answered(meant) {
        let (Some(text), Some(tool)) = (refusal(probe), case.listed(probe)) else { continue };
        let (schema, arguments) =
            (tool.item.get("inputSchema"), &probe.params.value()["arguments"]);
        // "Missing" alone may be about a file or a record.
        let said = words(&text);
        let mut names =
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name);
        let is_about_arguments = probe
            .error()
            .is_some_and(|error| error.code() == Some(code::INVALID_PARAMS))
            || mentions(&text, "argument|parameter|property|field|validation|参数|字段")
            || names.any(|name| {
                arguments.get(name).is_none() && words(name).iter().all(|word| said.contains(word))
            });
        let blames_shape =
            mentions(&text, MISTYPED) || is_about_arguments && mentions(&text, MISSING);
        let is_excused =
            denies_access(&text) || is_about_output(&text) || mentions(&text, OTHER_CAUSES);
        if !blames_shape || is_excused || validate::check(schema, arguments) != Ok(Vec::new()) {
            tally.skip_probe(probe);
        } else if told.insert(&probe.subject) {
            tally.flag(
                probe.at(""),
                format!("Arguments that satisfy the schema were refused: {}.", quote(&text)),
            );
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            called(err(-32602, "order_id is required")),
            called(text_result("a: expected number, received string", true)),
            called(text_result("缺少参数 order_id", true)),
        ],
        passing: vec![
            called(text_result("7", false)),
            called(text_result("1 validation error for Order total Field required", true)),
            called(text_result("Output validation error: expected number", true)),
            called(text_result("The order is missing", true)),
            called(err(-32602, "Either id or name is required")),
            parameter(json!({ "type": "integer" })).call(
                Purpose::Call,
                json!({ "a": "x" }),
                err(-32602, "expected number"),
            ),
        ],
    }
}
