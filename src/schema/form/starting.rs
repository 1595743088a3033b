//! The value with which a form, a row or a branch begins.

use serde_json::{Map, Value};

use super::entry::Entry;
use super::field::{Control, Field, Schema};

/// The most fields filled in at once. Required members that multiply stop here.
const FIELDS: usize = 300;
/// A required object deeper than this waits to be opened, as it may require itself.
const DEPTH: usize = 4;

/// Whether optional members begin with their defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defaults {
    /// They stay absent, so that the server's own defaults are what gets tried.
    LeftToServer,
    Filled,
}

impl Field {
    /// `None` for a number, which has no blank.
    pub fn starting_value(&self, defaults: Defaults) -> Option<Value> {
        self.start(defaults, DEPTH, &mut { FIELDS })
    }

    /// The value once the user has switched a union to this branch: what they entered for members
    /// that it shares with the old one stays.
    pub fn value_after(&self, old: Option<&Value>) -> Option<Value> {
        let mut value = self.starting_value(Defaults::Filled)?;
        if let (Control::Object { properties, .. }, Value::Object(members)) =
            (&self.control, &mut value)
        {
            for property in properties {
                let shared = old.and_then(|old| old.get(&property.name));
                let kept = shared.filter(|member| property.schema.field().suits(member));
                members.extend(kept.map(|member| (property.name.clone(), member.clone())));
            }
        }
        Some(value)
    }

    /// Gives each blank member that has a default that default. All else stays.
    pub fn fill_defaults(&self, value: &mut Value) {
        self.fill(value, &mut { FIELDS * FIELDS });
    }

    fn fill(&self, value: &mut Value, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        match (&self.control, value) {
            (Control::Object { properties, .. }, Value::Object(members)) => {
                for property in properties {
                    let field = property.schema.field();
                    let default = field.default().filter(|default| !default.is_null());
                    match (members.get_mut(&property.name), default) {
                        (Some(member), _) if member != "" => field.fill(member, budget)?,
                        (_, Some(default)) => {
                            _ = members.insert(property.name.clone(), default.clone())
                        }
                        _ => {}
                    }
                }
            }
            (Control::List { leading, rest }, Value::Array(elements)) => {
                for (at, element) in elements.iter_mut().enumerate() {
                    leading.get(at).unwrap_or(rest).field().fill(element, budget)?;
                }
            }
            (Control::Union(branches), value @ (Value::Object(_) | Value::Array(_))) => {
                let branch = branches.get(Self::branch_for(branches, value))?.field();
                // A union may be a branch of itself.
                if !matches!(branch.control, Control::Union(_)) {
                    branch.fill(value, budget)?;
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Whether a value is of this field's type, and not just something that it can show.
    fn suits(&self, value: &Value) -> bool {
        match &self.control {
            Control::Typed(Entry::Number) => value.is_number(),
            Control::Union(branches) => branches
                .iter()
                .map(Schema::field)
                .any(|branch| !matches!(branch.control, Control::Union(_)) && branch.suits(value)),
            _ => self.holds(value),
        }
    }

    fn start(&self, defaults: Defaults, depth: usize, budget: &mut usize) -> Option<Value> {
        if let Some(default) = self.default().filter(|default| !default.is_null()) {
            return Some(default.clone());
        }
        let mut inner = |field: &Field| {
            *budget = budget.checked_sub(1)?;
            field.start(defaults, depth - 1, budget)
        };
        match &self.control {
            Control::Typed(Entry::Number) => None,
            Control::Typed(_) => Some("".into()),
            Control::Choice(choices) => choices.first().map(|choice| choice.value.clone()),
            _ if depth == 0 => None,
            Control::Union(branches) => inner(&branches.first()?.field()),
            Control::List { leading, .. } => {
                let leading = leading.iter().take(FIELDS);
                Some(leading.map(|schema| inner(&schema.field()).unwrap_or_default()).collect())
            }
            Control::Object { properties, .. } => {
                let mut members = Map::new();
                let wanted =
                    properties.iter().filter(|p| p.required || defaults == Defaults::Filled);
                for property in wanted.take(FIELDS) {
                    let field = property.schema.field();
                    if property.required || field.default().is_some_and(|d| !d.is_null()) {
                        members.extend(inner(&field).map(|value| (property.name.clone(), value)));
                    }
                }
                Some(members.into())
            }
        }
    }
}
