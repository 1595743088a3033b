//! The control that a schema calls for.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::entry::Entry;
use super::flatten::{Keywords, both, flatten};
use crate::wire::json::Json;

/// A longer list than this is slow to draw and no help to pick from.
const CHOICES: usize = 1_000;
const BRANCHES: usize = 100;
/// How many unions with one real branch are unwrapped for one field.
const UNWRAPS: u8 = 4;

/// A subschema, with the document in which its references resolve.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    root: Json,
    node: Json,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub control: Control,
    pub nullable: bool,
    keywords: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Typed(Entry),
    Choice(Vec<Choice>),
    /// `extra` is the schema of other members, where the schema invites them.
    Object {
        properties: Vec<Property>,
        extra: Option<Schema>,
    },
    List {
        leading: Vec<Schema>,
        rest: Schema,
    },
    Union(Vec<Schema>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub label: String,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: String,
    pub required: bool,
    pub schema: Schema,
}

impl Schema {
    pub fn new(root: Json) -> Self {
        Self { node: root.clone(), root }
    }

    pub fn anything() -> Self {
        Self::new(Value::Bool(true).into())
    }

    pub fn field(&self) -> Field {
        self.field_of(self.node.value(), UNWRAPS)
    }

    /// A name for this schema as one branch of a union.
    pub fn branch_label(&self) -> String {
        let own = &self.node.value()["allOf"][0];
        let keywords = Value::Object(flatten(self.root.value(), own));
        let properties = keywords["properties"].as_object();
        let tag = || properties?.values().find_map(|property| property.get("const")).map(plain);
        let definition = || own["$ref"].as_str()?.rsplit('/').next().map(str::to_owned);
        let names = || Some(properties?.keys().take(3).cloned().collect::<Vec<_>>().join(", "));
        let title = keywords["title"].as_str().map(str::to_owned);
        title.or_else(tag).or_else(definition).or_else(names).unwrap_or_else(|| self.field().kind())
    }

    fn with(&self, node: Value) -> Self {
        Self { root: self.root.clone(), node: node.into() }
    }

    fn field_of(&self, node: &Value, unwraps: u8) -> Field {
        let mut keywords = flatten(self.root.value(), node);
        let mut nullable = keywords.get("nullable") == Some(&Value::Bool(true));
        let mut branches = self.take_branches(&mut keywords);
        branches.retain(|(_, flat)| {
            let is_null = flat["type"] == "null" || flat.get("const") == Some(&Value::Null);
            nullable |= is_null;
            !is_null
        });
        let keywords = Value::Object(keywords);
        let listed: Option<Vec<_>> = branches.iter().map(|(_, flat)| choices(flat)).collect();
        let control = match (branches.as_slice(), listed) {
            ([], _) => self.control(&keywords),
            ([(only, _)], _) if unwraps > 0 => {
                let field = self.field_of(&both(&keywords, only), unwraps - 1);
                return Field { nullable: nullable || field.nullable, ..field };
            }
            (_, Some(listed)) => Control::Choice(listed.concat()),
            (many, _) if many.len() > BRANCHES => Control::Typed(Entry::Any),
            (many, _) => Control::Union(self.branches(many, &keywords)),
        };
        let control = match control {
            Control::Choice(all) if all.len() > CHOICES => Control::Typed(Entry::Any),
            control => control,
        };
        Field { control, nullable, keywords }
    }

    /// Each with the union's own keywords, and with its tags required.
    fn branches(&self, branches: &[(Value, Value)], keywords: &Value) -> Vec<Self> {
        let mut shared = keywords.clone();
        // It is a value of one branch only.
        shared.as_object_mut().map(|members| members.shift_remove("default"));
        let constants = |flat: &Value| -> Vec<String> {
            let properties = flat["properties"].as_object().into_iter().flatten();
            let is_constant = |schema: &Value| {
                let flat = Value::Object(flatten(self.root.value(), schema));
                choices(&flat).is_some_and(|choices| choices.len() == 1)
            };
            properties.filter(|(_, it)| is_constant(it)).map(|(name, _)| name.clone()).collect()
        };
        let branch = |(written, flat): &(Value, Value)| {
            // A tag is often optional, but without it the server does not see which branch it got.
            let is_tag = |name: &String| {
                let having = branches.iter().filter(|(_, it)| it["properties"].get(name).is_some());
                having.count() > 1 || keywords["discriminator"]["propertyName"] == **name
            };
            let tags = Vec::from_iter(constants(flat).into_iter().filter(is_tag));
            self.with(both(written, &both(&shared, &json!({ "required": tags }))))
        };
        branches.iter().map(branch).collect()
    }

    /// Removes `oneOf`, `anyOf` or a list of types, and gives each branch as written and flattened.
    fn take_branches(&self, keywords: &mut Keywords) -> Vec<(Value, Value)> {
        for keyword in ["oneOf", "anyOf"] {
            let Some(Value::Array(branches)) = keywords.shift_remove(keyword) else { continue };
            let flat = |branch: Value| {
                let flat = Value::Object(flatten(self.root.value(), &branch));
                (branch, flat)
            };
            let branches: Vec<_> = branches.into_iter().take(CHOICES + 1).map(flat).collect();
            // Branches that only say what is required offer nothing to choose between.
            let shapes = ["type", "properties", "items", "enum", "const", "oneOf", "anyOf"];
            if branches.iter().any(|(_, flat)| shapes.iter().any(|key| flat.get(key).is_some())) {
                if keywords.get("type").is_some_and(Value::is_array) {
                    keywords.shift_remove("type");
                }
                return branches;
            }
        }
        let Some(Value::Array(types)) = keywords.get("type").cloned() else { return Vec::new() };
        keywords.shift_remove("type");
        let is_listed = keywords.contains_key("enum");
        let types = types.iter().filter(|name| !is_listed || *name == "null");
        types.map(|name| (json!({ "type": name }), json!({ "type": name }))).collect()
    }

    fn control(&self, keywords: &Value) -> Control {
        if let Some(choices) = choices(keywords) {
            return Control::Choice(choices);
        }
        let has = |keyword| keywords.get(keyword).is_some();
        let choice = |value: Value| Choice { label: value.to_string(), value };
        match keywords["type"].as_str() {
            Some("string") => Control::Typed(Entry::Text),
            Some("number" | "integer") => Control::Typed(Entry::Number),
            Some("boolean") => Control::Choice(vec![choice(false.into()), choice(true.into())]),
            Some("null") => Control::Choice(vec![choice(Value::Null)]),
            Some("object") => self.object(keywords),
            Some("array") => self.list(keywords),
            None if has("properties") || has("additionalProperties") => self.object(keywords),
            None if has("items") || has("prefixItems") => self.list(keywords),
            _ => Control::Typed(Entry::Any),
        }
    }

    fn object(&self, keywords: &Value) -> Control {
        let names = keywords["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let required: BTreeSet<&str> = names.clone().collect();
        let dependent =
            keywords["dependentSchemas"].as_object().into_iter().flat_map(|all| all.values());
        let conditional =
            keywords.get("then").into_iter().chain(keywords.get("else")).chain(dependent);
        let declared = std::iter::once(keywords).chain(conditional).flat_map(|part| {
            let properties = part["properties"].as_object().into_iter().flatten();
            properties.map(|(name, schema)| (name.as_str(), schema))
        });
        let mut seen = BTreeSet::new();
        let properties: Vec<_> = declared
            .chain(names.map(|name| (name, &Value::Bool(true))))
            .filter(|(name, _)| seen.insert(*name))
            .map(|(name, schema)| Property {
                name: name.to_owned(),
                required: required.contains(name),
                schema: self.with(schema.clone()),
            })
            .collect();
        let patterned =
            keywords["patternProperties"].as_object().and_then(|all| all.values().next());
        let extra = match (patterned, &keywords["additionalProperties"]) {
            (_, schema @ Value::Object(_)) | (Some(schema), _) => Some(self.with(schema.clone())),
            (_, Value::Bool(true)) => Some(Self::anything()),
            (_, Value::Null) if keywords.get("properties").is_none() => Some(Self::anything()),
            _ => None,
        };
        Control::Object { properties, extra }
    }

    fn list(&self, keywords: &Value) -> Control {
        let (leading, rest) = match &keywords["items"] {
            tuple @ Value::Array(_) => (tuple, &keywords["additionalItems"]),
            rest => (&keywords["prefixItems"], rest),
        };
        let leading = leading.as_array().into_iter().flatten();
        let leading = leading.map(|schema| self.with(schema.clone())).collect();
        Control::List { leading, rest: self.with(rest.clone()) }
    }
}

impl Field {
    pub fn text(&self, keyword: &str) -> Option<&str> {
        self.keywords[keyword].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn default(&self) -> Option<&Value> {
        self.keywords.get("default")
    }

    /// The type in a word or two, such as `string or null`.
    pub fn kind(&self) -> String {
        let kind = match (&self.control, self.text("type")) {
            (_, Some(name)) => name,
            (Control::Choice(_), _) => "enum",
            (Control::Object { .. }, _) => "object",
            (Control::List { .. }, _) => "array",
            (Control::Union(_), _) => "union",
            (Control::Typed(_), _) => "any",
        };
        format!("{kind}{}", if self.nullable { " or null" } else { "" })
    }

    /// The schema's other demands, each in a few words.
    pub fn constraints(&self) -> Vec<String> {
        const WORDS: [(&str, &str); 11] = [
            ("format", ""),
            ("minimum", "≥ "),
            ("exclusiveMinimum", "> "),
            ("maximum", "≤ "),
            ("exclusiveMaximum", "< "),
            ("multipleOf", "step "),
            ("minLength", "length ≥ "),
            ("maxLength", "length ≤ "),
            ("minItems", "items ≥ "),
            ("maxItems", "items ≤ "),
            ("pattern", "matches "),
        ];
        let worded = |(keyword, words): &(&str, &str)| {
            self.keywords.get(keyword).map(|value| format!("{words}{}", plain(value)))
        };
        let deprecated = (self.keywords["deprecated"] == true).then(|| "deprecated".to_owned());
        WORDS.iter().filter_map(worded).chain(deprecated).collect()
    }

    /// What a value might look like: the schema's own example, or one of its format.
    pub fn example(&self) -> Option<String> {
        let of_format = || match self.text("format")? {
            "date" => Some("2030-01-31"),
            "time" => Some("09:30:00Z"),
            "date-time" => Some("2030-01-31T09:30:00Z"),
            "duration" => Some("PT15M"),
            "email" => Some("name@example.com"),
            "uri" => Some("https://example.com/"),
            "uuid" => Some("00000000-0000-4000-8000-000000000000"),
            _ => None,
        };
        self.keywords["examples"].get(0).map(plain).or_else(|| of_format().map(str::to_owned))
    }

    /// Whether the control can show this value.
    pub fn holds(&self, value: &Value) -> bool {
        match &self.control {
            Control::Typed(Entry::Text) => value.is_string(),
            Control::Typed(Entry::Number) => value.is_number() || value.is_string(),
            Control::Typed(Entry::Any) | Control::Union(_) => true,
            Control::Choice(choices) => choices.iter().any(|choice| choice.value == *value),
            Control::Object { .. } => value.is_object(),
            Control::List { .. } => value.is_array(),
        }
    }

    /// The branch of a union that a value most likely belongs to; the first of equals.
    pub fn branch_for(branches: &[Schema], value: &Value) -> usize {
        let score = |index: &usize| branches[*index].field().affinity(value);
        (0..branches.len()).rev().max_by_key(score).unwrap_or_default()
    }

    fn affinity(&self, value: &Value) -> i64 {
        let of_property = |property: &Property| match value.get(&property.name) {
            Some(member) if property.schema.field().holds(member) => 2,
            Some(_) => -100,
            None => -i64::from(property.required),
        };
        match &self.control {
            _ if !self.holds(value) => i64::MIN,
            Control::Object { properties, .. } => properties.iter().map(of_property).sum(),
            Control::Typed(Entry::Number) if value.is_string() => -1_000,
            Control::Typed(Entry::Any) | Control::Union(_) => -50,
            _ => 0,
        }
    }
}

fn choices(keywords: &Value) -> Option<Vec<Choice>> {
    let choice = |value: &Value, title: &Value| Choice {
        label: match title.as_str() {
            Some(title) if value != title => format!("{title} ({})", plain(value)),
            _ => plain(value),
        },
        value: value.clone(),
    };
    if let Some(constant) = keywords.get("const") {
        return Some(vec![choice(constant, &keywords["title"])]);
    }
    let options = keywords["enum"].as_array()?.iter().enumerate();
    let mut all = Vec::from_iter(options.map(|(at, it)| choice(it, &keywords["enumNames"][at])));
    // Or 1 and "1" would read alike.
    let others = all.iter().filter(|it| !it.value.is_string());
    let others = BTreeSet::from_iter(others.map(|it| it.label.clone()));
    for text in all.iter_mut().filter(|it| it.value.is_string() && others.contains(&it.label)) {
        text.label = text.value.to_string();
    }
    Some(all)
}

fn plain(value: &Value) -> String {
    value.as_str().filter(|text| !text.is_empty()).map_or_else(|| value.to_string(), str::to_owned)
}
