//! Values against schemas, and schemas against their meta-schemas. A schema is 2020-12 unless it
//! names another dialect, and nothing is ever fetched.
//!
//! The validator outweighs the page, which reaches it only through the worker.

mod cost;
mod references;
#[cfg(test)]
mod tests;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, PatternCache, PatternOptions, ValidationError, Validator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pointer;
use references::References;

/// The most problems reported for one value.
const PROBLEMS: usize = 100;
/// The validator gathers every problem before it returns one, so past this many steps it is asked
/// only for the first.
const STEPS_FOR_ALL_PROBLEMS: usize = 200_000;
const PATTERN_BACKTRACKS: usize = 100_000;
const MESSAGE_CHARS: usize = 240;
/// Where a schema without an `$id` is taken to live.
const BASE: &str = "json-schema:///tool";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// Where in the checked value. For `required` it is where the missing member would be.
    pub pointer: String,
    /// The keyword that failed, such as `type`, `required` or `$ref`.
    pub keyword: String,
    pub message: String,
}

/// Why there is no verdict on a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Unchecked {
    #[error("the schema is itself invalid at #{}: {}", .0.pointer, .0.message)]
    BadSchema(Problem),
    #[error("the schema takes too much work to check: its references or patterns multiply")]
    TooComplex,
}

pub type Validation = Result<Vec<Problem>, Unchecked>;

/// What is wrong with a schema. The pointers are into the schema.
pub fn schema_problems(schema: &Value) -> Vec<Problem> {
    let draft = dialect(schema);
    let meta = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validator(),
        Draft::Draft6 => jsonschema::draft6::meta::validator(),
        Draft::Draft7 => jsonschema::draft7::meta::validator(),
        Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
        _ => jsonschema::draft202012::meta::validator(),
    };
    if !meta.is_valid(schema) {
        return problems(meta.iter_errors(schema));
    }
    let registry = match references::register(schema, draft) {
        Ok(registry) => registry,
        Err(problem) => return vec![problem],
    };
    let mut found = References::of(schema, draft, &registry).unresolved;
    if found.is_empty() {
        found.extend(options(draft, false).build(schema).err().as_ref().map(problem));
    }
    found
}

/// What is wrong with a value. `format` only annotates, as JSON Schema has it.
pub fn check(schema: &Value, value: &Value) -> Validation {
    check_at(schema, "", value)
}

/// Like [`check`], against the subschema at a pointer, whose references still resolve in `root`.
pub fn check_at(root: &Value, subschema: &str, value: &Value) -> Validation {
    judge(root, subschema, value, false)
}

/// Like [`check`], but `format` must hold too, as it must for the official TypeScript clients.
pub fn check_formats(schema: &Value, value: &Value) -> Validation {
    judge(schema, "", value, true)
}

fn judge(root: &Value, subschema: &str, value: &Value, formats: bool) -> Validation {
    let draft = dialect(root);
    let registry = references::register(root, draft).map_err(Unchecked::BadSchema)?;
    let references = References::of(root, draft, &registry);
    if let Some(unresolved) = references.unresolved.first() {
        return Err(Unchecked::BadSchema(unresolved.clone()));
    }
    let start = root.pointer(subschema).unwrap_or(&Value::Null);
    let steps = cost::steps(start, value, &references).ok_or(Unchecked::TooComplex)?;
    let options = options(draft, formats);
    let built = if subschema.is_empty() {
        options.build(root)
    } else {
        let entry = json!({ "$ref": format!("{BASE}#{}", references::as_fragment(subschema)) });
        options.with_base_uri("json-schema:///entry").with_registry(&registry).build(&entry)
    };
    let validator: Validator = built.map_err(|error| Unchecked::BadSchema(problem(&error)))?;
    let errors: Vec<_> = if steps > STEPS_FOR_ALL_PROBLEMS {
        validator.validate(value).err().into_iter().collect()
    } else {
        validator.iter_errors(value).collect()
    };
    if errors.iter().any(|error| matches!(error.kind(), Kind::BacktrackLimitExceeded { .. })) {
        return Err(Unchecked::TooComplex);
    }
    Ok(problems(errors.into_iter()))
}

/// A dialect that we do not know is read as the default one, since it cannot be fetched.
fn dialect(schema: &Value) -> Draft {
    match Draft::Draft202012.detect(schema) {
        Draft::Unknown => Draft::Draft202012,
        known => known,
    }
}

fn options<'a>(draft: Draft, formats: bool) -> jsonschema::ValidationOptions<'a> {
    thread_local! {
        static PATTERNS: PatternCache = PatternCache::new();
    }
    jsonschema::options()
        .offline()
        .with_draft(draft)
        .with_base_uri(BASE)
        .should_validate_formats(formats)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(PATTERN_BACKTRACKS))
        .with_pattern_cache(PATTERNS.with(Clone::clone))
}

fn problems<'a>(errors: impl Iterator<Item = ValidationError<'a>>) -> Vec<Problem> {
    let mut found = Vec::new();
    for error in errors.take(PROBLEMS) {
        explain(&error, &mut found);
    }
    found.truncate(PROBLEMS);
    found
}

/// "Matches no branch" helps nobody, so where the value plainly aims at one branch of a union,
/// this reports what that branch objects to.
fn explain(error: &ValidationError, found: &mut Vec<Problem>) {
    if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind() {
        let here = error.instance_path().as_str();
        let rules_out = |inner: &ValidationError| {
            let below = inner.instance_path().as_str().strip_prefix(here).unwrap_or_default();
            match inner.kind() {
                Kind::Type { .. } => below.is_empty(),
                Kind::Constant { .. } => below.matches('/').count() <= 1,
                _ => false,
            }
        };
        let mut aimed_at = context.iter().filter(|branch| !branch.iter().any(rules_out));
        if let (Some(branch @ [_, ..]), None) =
            (aimed_at.next().map(Vec::as_slice), aimed_at.next())
        {
            return branch.iter().take(PROBLEMS).for_each(|inner| explain(inner, found));
        }
    }
    let problem = problem(error);
    if !found.contains(&problem) {
        found.push(problem);
    }
}

fn problem(error: &ValidationError) -> Problem {
    let at = error.instance_path().as_str();
    let pointer = match error.kind() {
        Kind::Required { property: Value::String(name) } => pointer::child(at, name),
        _ => at.to_owned(),
    };
    // The value can be megabytes, or private.
    let is_short = match &**error.instance() {
        Value::String(text) => text.len() <= 60,
        value => !value.is_array() && !value.is_object(),
    };
    let mut message =
        if is_short { error.to_string() } else { error.masked_with("the value").to_string() };
    if let Some((cut, _)) = message.char_indices().nth(MESSAGE_CHARS) {
        message.replace_range(cut.., "…");
    }
    Problem { pointer, keyword: error.kind().keyword().to_owned(), message }
}
