//! A schema with its references, `allOf`, unions and type lists worked out into plain alternatives.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

const MAX_SHAPES: usize = 1_024;
const MAX_NESTING: usize = 32;
/// Keywords that only arrange a schema, or say nothing to a client.
const SCAFFOLDING: [&str; 7] =
    ["$defs", "definitions", "$comment", "$id", "$anchor", "nullable", "discriminator"];

/// Schemas that must all hold. None at all allows anything.
pub type Node<'a> = Vec<&'a Value>;

/// One alternative.
#[derive(Clone, Default, PartialEq)]
pub struct Shape<'a> {
    /// `None` allows every type.
    pub kind: Option<&'a str>,
    /// From `enum` and `const`.
    pub values: Option<Vec<&'a Value>>,
    pub properties: BTreeMap<&'a str, Node<'a>>,
    pub required: BTreeSet<&'a str>,
    /// It came from `oneOf`, so a value may fit no other alternative.
    pub exclusive: bool,
    /// All other keywords, the outermost value first.
    pub keywords: BTreeMap<&'a str, Vec<&'a Value>>,
}

impl<'a> Shape<'a> {
    pub fn all(&self, keyword: &str) -> Node<'a> {
        self.keywords.get(keyword).cloned().unwrap_or_default()
    }

    /// Whether every value of the other's type is of this type.
    pub fn covers(&self, other: &Self) -> bool {
        self.kind.is_none()
            || self.kind == other.kind
            || (self.kind, other.kind) == (Some("number"), Some("integer"))
    }
}

pub struct TooComplex;

pub struct Expander<'a> {
    pub root: &'a Value,
    /// Steps left, for all of one comparison.
    pub budget: usize,
}

impl<'a> Expander<'a> {
    pub fn shapes(&mut self, node: &[&'a Value]) -> Result<Vec<Shape<'a>>, TooComplex> {
        let mut shapes = vec![Shape::default()];
        for schema in node {
            shapes = self.narrowed(shapes, schema, 0)?;
        }
        Ok(shapes.into_iter().flat_map(split_by_type).collect())
    }

    fn narrowed(
        &mut self,
        mut shapes: Vec<Shape<'a>>,
        schema: &'a Value,
        nesting: usize,
    ) -> Result<Vec<Shape<'a>>, TooComplex> {
        let Some(keywords) = schema.as_object() else {
            return Ok(if *schema == false { Vec::new() } else { shapes });
        };
        let size = |shape: &Shape| 1 + shape.properties.len() + keywords.len();
        self.budget = self.budget.checked_sub(shapes.iter().map(size).sum()).ok_or(TooComplex)?;
        if nesting > MAX_NESTING || shapes.len() > MAX_SHAPES {
            return Err(TooComplex);
        }
        let target = self.target_of(schema);
        let (mut parts, mut unions) = (Vec::from_iter(target), Vec::new());
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$ref", _) if target.is_some() => {}
                ("allOf", Value::Array(all)) => parts.extend(all),
                ("anyOf" | "oneOf", Value::Array(any)) => unions.push((keyword == "oneOf", any)),
                ("type", Value::String(_) | Value::Array(_)) => {
                    shapes = typed(&shapes, value, schema["nullable"] == true);
                }
                (keyword, _) if SCAFFOLDING.contains(&keyword) => {}
                (keyword, _) => shapes.iter_mut().for_each(|shape| add(shape, keyword, value)),
            }
        }
        for part in parts {
            shapes = self.narrowed(shapes, part, nesting + 1)?;
        }
        for (exclusive, alternatives) in unions {
            let mut base = std::mem::take(&mut shapes);
            base.iter_mut().for_each(|shape| shape.exclusive |= exclusive);
            for alternative in alternatives {
                shapes.extend(self.narrowed(base.clone(), alternative, nesting + 1)?);
                if shapes.len() > MAX_SHAPES {
                    return Err(TooComplex);
                }
            }
        }
        Ok(shapes)
    }

    fn target_of(&self, schema: &Value) -> Option<&'a Value> {
        let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
        self.root.pointer(
            &iri_string::percent_encode::decode::decode_whatwg_bytes(pointer.as_bytes())
                .into_string()
                .ok()?,
        )
    }
}

fn add<'a>(shape: &mut Shape<'a>, keyword: &'a str, value: &'a Value) {
    let mut allow_only = |mut values: Vec<&'a Value>| {
        if let Some(earlier) = &shape.values {
            let earlier: BTreeSet<_> = earlier.iter().map(|value| spelling(value)).collect();
            values.retain(|value| earlier.contains(&spelling(value)));
        }
        shape.values = Some(values);
    };
    match (keyword, value) {
        ("const", _) => allow_only(vec![value]),
        ("enum", Value::Array(values)) => allow_only(values.iter().collect()),
        ("required", Value::Array(names)) => {
            shape.required.extend(names.iter().filter_map(Value::as_str));
        }
        ("properties", Value::Object(properties)) => {
            for (name, schema) in properties {
                shape.properties.entry(name).or_default().push(schema);
            }
        }
        _ => shape.keywords.entry(keyword).or_default().push(value),
    }
}

fn typed<'a>(shapes: &[Shape<'a>], types: &'a Value, nullable: bool) -> Vec<Shape<'a>> {
    let listed = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
    let kinds: BTreeSet<_> =
        listed.iter().filter_map(Value::as_str).chain(nullable.then_some("null")).collect();
    let with_kind = |shape: &Shape<'a>, kind| {
        let wanted = Shape { kind: Some(kind), ..Shape::default() };
        let narrower = if shape.covers(&wanted) { wanted.kind } else { shape.kind };
        (shape.covers(&wanted) || wanted.covers(shape))
            .then(|| Shape { kind: narrower, ..shape.clone() })
    };
    let kinds = kinds.iter().take(8);
    kinds.flat_map(|kind| shapes.iter().filter_map(move |shape| with_kind(shape, kind))).collect()
}

/// Gives a shape that names no type the one that its values or properties imply.
fn split_by_type(mut shape: Shape) -> Vec<Shape> {
    let Some(values) = shape.values.take() else {
        let implied = (!shape.properties.is_empty()).then_some("object");
        return vec![Shape { kind: shape.kind.or(implied), ..shape }];
    };
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for value in values {
        let own = Shape { kind: Some(kind_of(value)), ..Shape::default() };
        if shape.covers(&own) {
            by_kind.entry(shape.kind.or(own.kind)).or_default().push(value);
        }
    }
    let shape_of = |(kind, values)| Shape {
        kind,
        values: Some(values).filter(|_| kind != Some("null")),
        ..shape.clone()
    };
    by_kind.into_iter().map(shape_of).collect()
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) if !spelling(value).contains(['.', 'e', 'E']) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A value's text, in which `1.0` is `1` and `1e+3` is `1000`, with every digit kept.
pub fn spelling(value: &Value) -> String {
    match value {
        Value::Number(number) => decimal(number.as_str()).unwrap_or_else(|| number.to_string()),
        Value::Array(list) => format!("[{}]", Vec::from_iter(list.iter().map(spelling)).join(",")),
        Value::Object(members) => {
            let member =
                |(name, it): (&String, _)| format!("{}:{}", Value::from(&**name), spelling(it));
            format!("{{{}}}", Vec::from_iter(members.iter().map(member)).join(","))
        }
        _ => value.to_string(),
    }
}

/// `None` for an exponent beyond any float's, which would take too many digits.
fn decimal(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let exponent = exponent.parse::<isize>().ok().filter(|it| it.unsigned_abs() <= 400)?;
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let padding = "0".repeat(exponent.unsigned_abs());
    let digits = [&padding, whole, fraction, &padding].concat();
    let point = (padding.len() + whole.len()).checked_add_signed(exponent)?;
    let (whole, fraction) = digits.split_at(point);
    let sign = &mantissa[..mantissa.len() - unsigned.len()];
    Some(match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
        ("", "") => "0".to_owned(),
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole:0>1}.{fraction}"),
    })
}
