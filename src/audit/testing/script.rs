//! Answers a server's questions as a test says, in the place of the user.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};
use serde_json::{Value, json};

use super::QUESTIONS;
use crate::client::{Answerer, ServerRequest};
use crate::protocol::rpc_error::{RpcError, code};

pub struct Script {
    /// Who answers while no test is under way.
    pub usual: Option<Rc<dyn Answerer>>,
    under_way: Cell<usize>,
    unused: RefCell<Vec<(String, Value)>>,
    /// The method of a question that had no answer, and how many tests were under way.
    unforeseen: RefCell<Option<(String, usize)>>,
}

/// One test's use of the script.
pub struct Turn<'a>(&'a Script);

impl Script {
    pub fn new(usual: Option<Rc<dyn Answerer>>) -> Self {
        Self {
            usual,
            under_way: Cell::new(0),
            unused: RefCell::default(),
            unforeseen: RefCell::default(),
        }
    }

    pub fn begin(&self, answers: Vec<(String, Value)>) -> Turn<'_> {
        self.under_way.update(|count| count + 1);
        self.unused.replace(answers);
        Turn(self)
    }
}

impl Turn<'_> {
    /// That the server asked more than the test foresaw, and that it asked less.
    pub fn end(self) -> [Option<String>; 2] {
        let key = |method: &str| QUESTIONS.iter().find(|it| it.1 == method).map_or("", |it| it.0);
        let more = self.0.unforeseen.take().map(|(method, under_way)| {
            if under_way > 1 {
                return format!("The server sent {method} for this call or another in flight, and no test has an answer for it.");
            }
            let key = key(&method);
            format!("The server sent {method}, and the test has no answer for it in \"answers\": {{\"{key}\": […]}}.")
        });
        let less = self.0.unused.take().into_iter().next().map(|(method, _)| {
            format!(
                "The test has an answer to {}, and the server did not ask for it.",
                key(&method)
            )
        });
        [more, less]
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.under_way.update(|count| count - 1);
    }
}

impl Answerer for Script {
    fn capabilities(&self) -> Value {
        self.usual.as_ref().map(|usual| usual.capabilities()).unwrap_or_default()
    }

    fn answer(&self, question: ServerRequest) -> LocalBoxFuture<'static, Result<Value, RpcError>> {
        if let (0, Some(usual)) = (self.under_way.get(), &self.usual) {
            return usual.answer(question);
        }
        let mut unused = self.unused.borrow_mut();
        let answer = match unused.iter().position(|(method, _)| *method == question.method) {
            Some(at) => Ok(unused.remove(at).1),
            // Servers ask for these at any time, and may keep the answer.
            None if question.method == "roots/list" => Ok(json!({ "roots": [] })),
            None => {
                let is_elicitation = question.method == "elicitation/create";
                self.unforeseen.replace(Some((question.method, self.under_way.get())));
                match is_elicitation {
                    true => Ok(json!({ "action": "cancel" })),
                    false => Err(RpcError::new(code::USER_REJECTED, "The test has no answer")),
                }
            }
        };
        ready(answer).boxed_local()
    }
}
