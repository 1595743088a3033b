//! Judges an answer by a test's expectations, and takes its captures.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::matcher::{as_matcher, has_type, key_for, name_for};
use super::path::{Path, Selected, Step, pointer_to, spelled};
use super::result::{Mismatch, Mismatches};
use super::variables::{Filled, Variables};
use super::{Test, number};
use crate::wire::json::Json;

/// Above this, lists are not searched for the same elements in another order.
const MOST_REORDERED: usize = 300;

/// Keeps the paths and patterns that it has compiled.
#[derive(Default)]
pub struct Matching {
    paths: RefCell<HashMap<String, Rc<Path>>>,
    patterns: RefCell<HashMap<String, Rc<Regex>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Judged {
    pub mismatches: Mismatches,
    pub captured: Vec<(String, Json)>,
    /// An expectation is about `isError`, so a tool's error is no failure by itself.
    pub minds_is_error: bool,
}

fn cached<T>(
    cache: &RefCell<HashMap<String, Rc<T>>>,
    text: &str,
    compile: impl FnOnce() -> Result<T, String>,
) -> Result<Rc<T>, String> {
    if let Some(known) = cache.borrow().get(text) {
        return Ok(known.clone());
    }
    let compiled = Rc::new(compile()?);
    cache.borrow_mut().insert(text.to_owned(), compiled.clone());
    Ok(compiled)
}

impl Matching {
    pub(super) fn path(&self, text: &str) -> Result<Rc<Path>, String> {
        cached(&self.paths, text, || Path::parse(text))
    }

    pub(super) fn pattern(&self, text: &str) -> Result<Rc<Regex>, String> {
        let mistake = |error: regex::Error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the pattern cannot be used: {cause}")
        };
        cached(&self.patterns, text, || Regex::new(text).map_err(mistake))
    }

    /// `answer` is a result, or the error object that the test expects.
    pub fn judge(
        &self,
        test: &Test,
        answer: &Value,
        variables: &Variables,
    ) -> Result<Judged, String> {
        let mut judged = Judged::default();
        for (text, expected) in &test.expect {
            let (path, expected) = (self.path(text)?, expected.value());
            // Most expectations hold, and then the way to the value is not needed.
            if let Some(got) = path.only(answer)
                && !ptr::eq(got, answer)
                && !answer.get("isError").is_some_and(|flag| ptr::eq(got, flag))
                && self.holds(expected, Some(got), variables)
            {
                continue;
            }
            let selected = path.select(answer);
            let minds = |(way, _): &Selected| match way.as_slice() {
                [] => expected.to_string().contains("\"isError\""),
                [Step::Name(name)] => name == "isError",
                _ => false,
            };
            judged.minds_is_error |= selected.iter().flatten().any(minds);
            let mut walk = Walk::new(self, variables, Some(&mut judged.mismatches));
            walk.selection(text, path.is_singular, expected, selected);
        }
        for (name, text) in &test.capture {
            let path = self.path(text)?;
            let selected = path.select(answer).unwrap_or_default();
            if let [(_, only)] = selected.as_slice() {
                judged.captured.push((name.clone(), Value::clone(only).into()));
            } else {
                let got = (!selected.is_empty()).then(|| format!("{} values", selected.len()));
                let expected = format!("one value, to capture as {name}");
                judged.mismatches.add(|| Mismatch::new(text, Some(expected), got));
            }
        }
        Ok(judged)
    }

    pub(super) fn holds(
        &self,
        expected: &Value,
        got: Option<&Value>,
        variables: &Variables,
    ) -> bool {
        Walk::new(self, variables, None).value(expected, got)
    }
}

struct Walk<'a> {
    matching: &'a Matching,
    variables: &'a Variables,
    way: Vec<Step>,
    /// `None` where only yes or no is wanted.
    mismatches: Option<&'a mut Mismatches>,
    /// Stands for the way, where there is no one value that it leads to.
    label: Option<&'a str>,
}

impl<'a> Walk<'a> {
    fn new(
        matching: &'a Matching,
        variables: &'a Variables,
        mismatches: Option<&'a mut Mismatches>,
    ) -> Self {
        Self { matching, variables, way: Vec::new(), mismatches, label: None }
    }

    /// Where a path may select several values, a list, `$length` and `$contains` are about all of
    /// them together. Anything else must hold for each.
    fn selection(
        &mut self,
        path: &'a str,
        is_singular: bool,
        expected: &Value,
        selected: Result<Vec<Selected>, Selected>,
    ) {
        let selected = match selected {
            Ok(selected) => selected,
            Err((way, got)) => {
                self.way = way;
                self.note(
                    None,
                    Some(&got),
                    Some("The path goes on into this, but it is no text with JSON in it."),
                );
                return;
            }
        };
        self.label = Some(path);
        if selected.is_empty() {
            self.value(expected, None);
            return;
        }
        let (of_all, of_each) = match as_matcher(expected) {
            _ if is_singular => (None, Some(expected.clone())),
            Some(matcher) => {
                let is_of_all = |(key, _): &(String, Value)| key == "$length" || key == "$contains";
                let (all, each): (Map<_, _>, Map<_, _>) =
                    matcher.clone().into_iter().partition(is_of_all);
                ((!all.is_empty()).then(|| all.into()), (!each.is_empty()).then(|| each.into()))
            }
            None if expected.is_array() => (Some(expected.clone()), None),
            None => (None, Some(expected.clone())),
        };
        if let Some(expected) = of_all {
            let all = selected.iter().map(|(_, value)| Value::clone(value)).collect();
            if !self.matching.holds(&expected, Some(&all), self.variables) {
                let hint = self.reordered(&expected, &all);
                self.note(Some(&expected), Some(&all), hint);
            }
        }
        self.label = None;
        for (way, value) in selected {
            self.way = way;
            of_each.iter().for_each(|expected| _ = self.value(expected, Some(&value)));
        }
    }

    /// Always false, since it notes a mismatch.
    fn note(&mut self, expected: Option<&Value>, got: Option<&Value>, hint: Option<&str>) -> bool {
        let Some(mismatches) = &mut self.mismatches else { return false };
        mismatches.add(|| {
            let path = self.label.map_or_else(|| spelled(&self.way), str::to_owned);
            let expected = expected.map(|it| self.variables.filled(it));
            Mismatch {
                pointer: pointer_to(&self.way),
                hint: hint.map(str::to_owned),
                ..Mismatch::between(&path, expected.as_ref(), got)
            }
        });
        false
    }

    fn within(
        &mut self,
        step: impl FnOnce() -> Step,
        check: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        if self.mismatches.is_none() {
            return check(self);
        }
        self.way.push(step());
        let holds = check(self);
        self.way.pop();
        holds
    }

    fn value(&mut self, expected: &Value, got: Option<&Value>) -> bool {
        let holds = match (expected, as_matcher(expected), got) {
            (_, Some(matcher), _) if matcher.contains_key("$absent") => {
                matcher["$absent"] == got.is_none()
            }
            (_, _, None) => false,
            (_, Some(matcher), Some(got)) => {
                if let (Some(Value::Object(part)), Value::Object(got), 1) =
                    (matcher.get("$contains"), got, matcher.len())
                {
                    return self.members(part, got);
                }
                matcher.iter().all(|(name, operand)| self.matches(name, operand, got))
            }
            (Value::Object(expected), _, Some(Value::Object(got))) => {
                let mut holds = self.members(expected, got);
                for (name, extra) in
                    got.iter().filter(|(name, _)| !expected.contains_key(&key_for(name)))
                {
                    holds &= self
                        .within(|| Step::Name(name.clone()), |it| it.note(None, Some(extra), None));
                }
                return holds;
            }
            (Value::Array(wanted), _, Some(whole @ Value::Array(list)))
                if wanted.len() == list.len() =>
            {
                return self.elements(expected, whole, wanted.iter().zip(list));
            }
            (Value::String(template), _, Some(got)) => match self.variables.fill(template) {
                Filled::Exact(value) => equal(&value, got),
                Filled::Typed(text) => {
                    *got == *text || text.parse().is_ok_and(|it| equal(&it, got))
                }
            },
            (Value::Array(_), _, _) => false,
            (_, _, Some(got)) => equal(expected, got),
        };
        holds || self.note(Some(expected), got, None)
    }

    fn members(&mut self, expected: &Map<String, Value>, got: &Map<String, Value>) -> bool {
        let mut holds = true;
        for (key, expected) in expected {
            let name = name_for(key);
            holds &=
                self.within(|| Step::Name(name.to_owned()), |it| it.value(expected, got.get(name)));
        }
        holds
    }

    fn elements<'b>(
        &mut self,
        expected: &Value,
        got: &Value,
        mut pairs: impl Iterator<Item = (&'b Value, &'b Value)> + Clone,
    ) -> bool {
        let all = pairs.clone().enumerate();
        if pairs.all(|(expected, got)| self.matching.holds(expected, Some(got), self.variables)) {
            return true;
        }
        if self.mismatches.is_none() {
            return false;
        }
        if let hint @ Some(_) = self.reordered(expected, got) {
            return self.note(Some(expected), Some(got), hint);
        }
        for (index, (expected, got)) in all {
            self.within(|| Step::Index(index), |it| it.value(expected, Some(got)));
        }
        false
    }

    fn reordered(&self, expected: &Value, got: &Value) -> Option<&'static str> {
        let (expected, mut rest) = (expected.as_array()?, Vec::from_iter(got.as_array()?));
        if expected.len() != rest.len() || rest.len() > MOST_REORDERED {
            return None;
        }
        for expected in expected {
            rest.remove(
                rest.iter()
                    .position(|got| self.matching.holds(expected, Some(got), self.variables))?,
            );
        }
        Some("The same elements, in another order.")
    }

    fn matches(&self, name: &str, operand: &Value, got: &Value) -> bool {
        let holds = |got: &Value| self.matching.holds(operand, Some(got), self.variables);
        match (name, operand, got) {
            ("$contains", _, Value::Array(list)) => list.iter().any(holds),
            ("$contains", Value::String(part), Value::String(text)) => match self
                .variables
                .fill(part)
            {
                Filled::Exact(Value::String(part)) | Filled::Typed(part) => text.contains(&part),
                Filled::Exact(other) => text.contains(&other.to_string()),
            },
            ("$contains", Value::Object(part), Value::Object(got)) => {
                Walk::new(self.matching, self.variables, None).members(part, got)
            }
            ("$pattern", Value::String(pattern), Value::String(text)) => {
                self.matching.pattern(pattern).is_ok_and(|pattern| pattern.is_match(text))
            }
            ("$type", types, _) => has_type(got, types),
            ("$min", Value::Number(least), Value::Number(got)) => {
                number::compare(got, least).is_ge()
            }
            ("$max", Value::Number(most), Value::Number(got)) => number::compare(got, most).is_le(),
            ("$length", _, Value::Array(list)) => holds(&list.len().into()),
            ("$length", _, Value::Object(members)) => holds(&members.len().into()),
            ("$length", _, Value::String(text)) => holds(&text.chars().count().into()),
            _ => false,
        }
    }
}

/// Numbers by value, and members in any order.
pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || number::compare(a, b).is_eq(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}
