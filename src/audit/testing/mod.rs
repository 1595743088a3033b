//! Tests: calls with the answers that they should get, kept in a file.
//!
//! The page runs them with [`run`] and [`compare`]. Reading, editing and judging need a parser, JSONPath
//! and regular expressions, so there they are jobs of the worker.

pub mod ask;
#[cfg(test)]
mod cases;
pub mod compare;
pub mod derive;
pub mod draft;
pub mod edit;
pub mod expect;
pub mod file;
mod matcher;
pub mod number;
mod path;
pub mod result;
#[cfg(not(target_arch = "wasm32"))]
pub mod rewritten;
pub mod run;
#[cfg(test)]
mod schema;
mod script;
mod syntax;
pub mod update;
pub mod variables;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::call::Call;
use crate::wire::json::Json;

pub const DEFAULT_FILE: &str = "loupe.tests.json";
pub const FORMAT: u64 = 1;
/// The members of `answers`, and the method that each is for.
pub const QUESTIONS: [(&str, &str); 3] = [
    ("elicitation", "elicitation/create"),
    ("sampling", "sampling/createMessage"),
    ("roots", "roots/list"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    /// Its own, or else its subject.
    pub name: String,
    pub line: usize,
    /// As it stands in the file, from brace to brace.
    pub source: String,
    pub request: Request,
    /// Each path, and a value or matcher for it.
    pub expect: Vec<(String, Json)>,
    /// The paths then lead into the JSON-RPC error.
    pub expects_error: bool,
    pub time_limit: Option<Duration>,
    /// Each variable's name, and the path of its value.
    pub capture: Vec<(String, String)>,
    /// The method of each question that the server should ask, and the result to give it.
    pub answers: Vec<(String, Json)>,
    /// The names in its placeholders, and whether each must have a value.
    pub variables: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// `params` have their placeholders.
    Call {
        method: String,
        params: Json,
    },
    /// With `\xNN` for any byte.
    Bytes(String),
    Ask(ask::Ask),
}

impl Request {
    pub fn of(call: Call) -> Self {
        Self::Call { method: call.method, params: call.params.into() }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Call { method, params } if method == "tools/call" => {
                params.value()["name"].as_str()
            }
            _ => None,
        }
    }

    /// `tool get_order`
    pub fn subject(&self) -> String {
        let (method, params) = match self {
            Self::Call { method, params } => (method.as_str(), params.value()),
            Self::Bytes(_) => return "bytes".to_owned(),
            Self::Ask(ask) => return format!("ask {}", ask.question),
        };
        match (method, params["name"].as_str(), params["uri"].as_str()) {
            ("tools/call", Some(name), _) => format!("tool {name}"),
            ("prompts/get", Some(name), _) => format!("prompt {name}"),
            ("resources/read", _, Some(uri)) => format!("resource {uri}"),
            _ => method.to_owned(),
        }
    }
}

impl Test {
    /// One with no expectations, for a call that is in no file.
    pub fn of(call: Call) -> Self {
        let request = Request::of(Call { params: variables::escaped(call.params), ..call });
        Self::new(request)
    }

    fn new(request: Request) -> Self {
        Self {
            name: request.subject(),
            line: 0,
            source: String::new(),
            request,
            expect: Vec::new(),
            expects_error: false,
            time_limit: None,
            capture: Vec::new(),
            answers: Vec::new(),
            variables: Vec::new(),
        }
    }
}

/// The indices of the chosen tests, and of the earlier ones that capture what those use.
pub fn with_dependencies(
    tests: &[Test],
    is_chosen: impl Fn(usize, &Test) -> bool,
    is_given: impl Fn(&str) -> bool,
) -> Vec<usize> {
    let (mut wanted, mut indices) = (BTreeSet::new(), Vec::new());
    for (index, test) in tests.iter().enumerate().rev() {
        let supplied = test.capture.iter().filter(|(name, _)| wanted.remove(name)).count();
        if supplied > 0 || is_chosen(index, test) {
            indices.push(index);
            let names = test.variables.iter().map(|(name, _)| name);
            wanted.extend(names.filter(|name| !is_given(name)));
        }
    }
    indices.reverse();
    indices
}

/// The variables that no earlier test captures, so that the user must give them.
pub fn inputs(tests: &[Test]) -> Vec<String> {
    let (mut known, mut inputs) = (BTreeSet::new(), Vec::new());
    for test in tests {
        let names = test.variables.iter().map(|(name, _)| name);
        inputs.extend(names.filter(|name| known.insert(*name)).cloned());
        known.extend(test.capture.iter().map(|(name, _)| name));
    }
    inputs
}
