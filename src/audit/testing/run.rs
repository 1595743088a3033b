//! Sends a test's request, if it may be sent, and says how it went.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::lock::Mutex;
use serde_json::Value;

use super::ask::{Ask, Asker};
use super::compare::{self, Differences};
use super::expect::{Judged, Matching};
use super::result::{Mismatch, TestOutcome, TestResult};
use super::script::Script;
use super::variables::Variables;
use super::{Request, Test};
use crate::audit::consent::{doubt, is_repeatable};
use crate::audit::phrases::nearest_name;
use crate::client::{Client, Error, Incomplete, RequestOutcome};
use crate::config::call::Call;
use crate::content::text::clipped;
use crate::log::escapes;
use crate::model::Offer;
use crate::protocol::item::{Item, ItemKind};
use crate::schema::validate::{self, Validation};
use crate::secrets::{Secrets, hints_at_credential};
use crate::wire::envelope::is_error_result;
use crate::wire::json::Json;

/// Beside the lists, the methods that the specification and its extensions define as reading.
const READING_METHODS: [&str; 7] = [
    "ping",
    "server/discover",
    "resources/read",
    "prompts/get",
    "completion/complete",
    "skills/get",
    "resources/directory/read",
];
const QUOTED_BYTES: usize = 1_000;

/// The work on answers, which the page hands to its worker.
pub trait Judge {
    async fn judged(
        &self,
        test: &Test,
        answer: &Json,
        variables: &Variables,
    ) -> Result<Judged, String>;
    async fn validated(&self, schema: &Json, value: &Json) -> Result<Validation, String>;
    /// See [`compare::differences`].
    async fn differences(&self, first: [&Json; 2], second: &Json) -> Result<Differences, String>;
}

impl Judge for Matching {
    async fn judged(
        &self,
        test: &Test,
        answer: &Json,
        variables: &Variables,
    ) -> Result<Judged, String> {
        self.judge(test, answer.value(), variables)
    }

    async fn validated(&self, schema: &Json, value: &Json) -> Result<Validation, String> {
        Ok(validate::check_formats(schema.value(), value.value()))
    }

    async fn differences(&self, first: [&Json; 2], second: &Json) -> Result<Differences, String> {
        compare::differences(first, second)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    Allowed,
    /// With a sentence on how to allow them.
    Withheld(&'static str),
}

pub struct Ran {
    pub result: TestResult,
    /// `None` if it was not tried.
    pub outcome: Option<RequestOutcome>,
}

/// While it lives, it answers the server's questions to its tests.
pub struct Runner<J> {
    pub client: Client,
    pub judge: J,
    /// Captured credentials are added to the log's secrets until it has so many.
    pub most_secrets: usize,
    /// The error is a sentence on why there is no model.
    pub asker: Result<Asker, &'static str>,
    script: Rc<Script>,
    /// Held while the tools are listed, so that tests in flight share one listing.
    listing: Mutex<()>,
    tools: RefCell<Option<Rc<Tools>>>,
    unauthorized: RefCell<Option<Error>>,
}

struct Tools {
    listed: Vec<Item>,
    /// Of two with one name, the one that is not read-only; and whether it [`is_repeatable`].
    by_name: BTreeMap<String, (Item, bool)>,
    incomplete: Option<Error>,
    /// [`Client::tool_changes`] before they were listed.
    as_of: u32,
}

impl<J> Drop for Runner<J> {
    fn drop(&mut self) {
        self.client.replace_answerer(self.script.usual.clone());
    }
}

impl<J: Judge> Runner<J> {
    /// The client is connected.
    pub fn new(client: &Client, judge: J) -> Self {
        let script = Rc::new(Script::new(client.replace_answerer(None)));
        client.set_answerer(script.clone());
        Self {
            client: client.clone(),
            judge,
            most_secrets: usize::MAX,
            asker: Err("It needs a model, which this kind of run does not use."),
            script,
            listing: Mutex::default(),
            tools: RefCell::default(),
            unauthorized: RefCell::default(),
        }
    }

    async fn tools(&self) -> Rc<Tools> {
        let wanted = self.client.tool_changes();
        let _turn = self.listing.lock().await;
        if let Some(tools) = self.tools.borrow().as_ref().filter(|tools| tools.as_of >= wanted) {
            return tools.clone();
        }
        let as_of = self.client.tool_changes();
        let listing = Box::pin(self.client.list(ItemKind::Tool)).await;
        let mut by_name = BTreeMap::new();
        for tool in listing.items.iter().cloned() {
            if by_name.get(&tool.key).is_none_or(|(_, only_reads)| *only_reads) {
                let only_reads = is_repeatable(&tool);
                by_name.insert(tool.key.clone(), (tool, only_reads));
            }
        }
        let incomplete = listing.incomplete.map(|it| match it {
            Incomplete::Failed(error) => error,
            other => Error::Protocol(other.to_string()),
        });
        self.tools
            .borrow_mut()
            .insert(Rc::new(Tools { listed: listing.items, by_name, incomplete, as_of }))
            .clone()
    }

    /// What kept the tools from being listed whole, if they were asked for.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn listing_error(&self) -> Option<Error> {
        self.tools.borrow().as_ref()?.incomplete.clone()
    }

    /// The 401 or 403 that a test's request or the list of tools got, if any did.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn authorization_error(&self) -> Option<Error> {
        let of_list = || self.listing_error().filter(Error::wants_authorization);
        self.unauthorized.borrow().clone().or_else(of_list)
    }

    /// The result for a test that is not known to only read, where writes are withheld.
    pub async fn objection(&self, test: &Test) -> Option<TestResult> {
        let reason = match (&test.request, test.request.tool()) {
            (Request::Ask(_), _) => return None,
            (Request::Bytes(_), _) => "Raw bytes may change data.".to_owned(),
            (Request::Call { params, .. }, Some(name)) => {
                let tools = self.tools().await;
                // Some servers would take `NAME` for `name`.
                let is_plain =
                    |key: &String| ["name", "arguments", "_meta", "task"].contains(&&**key);
                let is_plain = params.value().as_object().is_some_and(|it| it.keys().all(is_plain));
                match (tools.by_name.get(name), &tools.incomplete) {
                    (Some((_, true)), _) if is_plain => return None,
                    (Some((tool, _)), _) => match doubt(tool) {
                        Some(doubt) => format!("{name} is marked read-only, but {doubt}."),
                        None if tool.is_read_only() => {
                            "Its params have unknown members.".to_owned()
                        }
                        None => format!("{name} is not marked read-only."),
                    },
                    (None, Some(error)) => {
                        format!("The tools could not be listed, so {name} may change data. {error}")
                    }
                    (None, None) if test.expects_error || expects_tool_error(test) => {
                        let nearest = nearest_name(name, tools.by_name.keys());
                        format!("{name} is not listed, so it may change data{nearest}.")
                    }
                    (None, None) => {
                        let nearest = nearest_name(name, tools.by_name.keys());
                        let reason = format!("The server lists no tool {name}{nearest}.");
                        return Some(TestResult::new(test, TestOutcome::Failed, Some(reason)));
                    }
                }
            }
            (Request::Call { method, .. }, None) => {
                let is_list = ItemKind::ALL.iter().any(|kind| kind.list_method() == method);
                if is_list || READING_METHODS.contains(&method.as_str()) {
                    return None;
                }
                format!("{method} may change data.")
            }
        };
        Some(TestResult::skipped(test, reason))
    }

    /// What it captures goes into `variables`.
    pub async fn run(&self, test: &Test, variables: &mut Variables, writes: Writes) -> Ran {
        let ran = match self.refusal(test, variables, writes).await {
            Some(result) => Ran { result, outcome: None },
            None => return self.send(test, variables, writes).await,
        };
        forget_captures(test, variables);
        ran
    }

    async fn refusal(
        &self,
        test: &Test,
        variables: &Variables,
        writes: Writes,
    ) -> Option<TestResult> {
        if self.client.closed().is_some() {
            return Some(TestResult::skipped(test, "The connection had ended."));
        }
        if let Writes::Withheld(advice) = writes
            && let Some(mut result) = self.objection(test).await
        {
            if let (TestOutcome::Skipped, Some(reason)) = (result.outcome, &mut result.reason) {
                *reason += &format!(" {advice}");
            }
            return Some(result);
        }
        let (name, _) =
            test.variables.iter().find(|(name, is_needed)| *is_needed && !variables.has(name))?;
        let reason =
            format!("${{{name}}} has no value: none was given, and no test has captured it.");
        Some(TestResult::skipped(test, reason))
    }

    async fn ask(&self, test: &Test, ask: &Ask, variables: &Variables) -> TestResult {
        let asker = match &self.asker {
            Ok(asker) => asker,
            Err(sentence) => return TestResult::skipped(test, *sentence),
        };
        let (tools, server) = (self.tools().await, self.client.server());
        if let Some(error) = &tools.incomplete {
            return TestResult::skipped(test, format!("The tools could not be listed. {error}"));
        }
        let offer = Offer::new(server.as_ref().and_then(|it| it.instructions()), &tools.listed);
        asker.run((test, ask), &offer, variables, &self.judge).await
    }

    async fn send(&self, test: &Test, variables: &mut Variables, writes: Writes) -> Ran {
        let call = match &test.request {
            Request::Ask(ask) => {
                return Ran {
                    result: Box::pin(self.ask(test, ask, variables)).await,
                    outcome: None,
                };
            }
            Request::Bytes(text) => Err(escapes::to_bytes(text)),
            Request::Call { method, params } => {
                // The client also learns from the list which tools need headers or tasks.
                let name = test.request.tool();
                let tools = if name.is_some() { Some(self.tools().await) } else { None };
                let tool = tools.as_ref().zip(name).and_then(|(all, it)| all.by_name.get(it));
                // This may be a newer list than the one that the test was judged by.
                if name.is_some() && writes != Writes::Allowed && !tool.is_some_and(|it| it.1) {
                    forget_captures(test, variables);
                    let reason = "The tool is no longer listed as read-only.";
                    return Ran { result: TestResult::skipped(test, reason), outcome: None };
                }
                let params = if params.text().contains('$') {
                    let schema = tool.map_or(&Value::Null, |(tool, _)| tool.get("inputSchema"));
                    variables.params(method, params.value(), schema)
                } else {
                    params.value().clone()
                };
                Ok(Call::new(method, params))
            }
        };
        let answers =
            test.answers.iter().map(|(method, it)| (method.clone(), variables.filled(it.value())));
        let turn = self.script.begin(answers.collect());
        let outcome = match call {
            Ok(call) if call.is_notification() => {
                Box::pin(self.client.notify(&call.method, call.params)).await
            }
            Ok(call) => {
                self.client.request(&call.method, call.params).allowing(test.time_limit).await
            }
            Err(bytes) => self.client.send_raw(bytes).allowing(test.time_limit).await,
        };
        if let Some(error) = outcome.result.as_ref().err().filter(|it| it.wants_authorization()) {
            self.unauthorized.replace(Some(error.clone()));
        }
        let [asked_more, asked_less] = turn.end();
        let mut result = self.judge_outcome(test, &outcome, variables).await;
        let is_explained = result.outcome == TestOutcome::Skipped || result.reason.is_some();
        if let Some(reason) = asked_more.or(asked_less.filter(|_| !is_explained)) {
            (result.outcome, result.reason) = (TestOutcome::Failed, Some(reason));
        }
        Ran { result, outcome: Some(outcome) }
    }

    /// Sends nothing, so it also serves a test whose expectations have just been rewritten.
    pub async fn judge_outcome(
        &self,
        test: &Test,
        outcome: &RequestOutcome,
        variables: &mut Variables,
    ) -> TestResult {
        let mut result = TestResult::new(test, TestOutcome::Failed, None);
        result.elapsed = outcome.request.map(|_| outcome.elapsed);
        result.frame = outcome.response.or(outcome.request);
        let judged = self.judged(test, outcome, variables).await;
        forget_captures(test, variables);
        let judged = match judged {
            Ok(judged) => judged,
            Err((outcome, reason)) => {
                return TestResult { outcome, reason: Some(reason), ..result };
            }
        };
        for (name, value) in judged.captured {
            let from = test.capture.iter().find(|it| it.0 == name).map_or("", |it| &it.1);
            let log = self.client.log();
            let secrets = &mut log.borrow_mut().secrets;
            if secrets.all().len() < self.most_secrets {
                learn_capture(secrets, &name, from, &value);
            }
            variables.captured.insert(name, value);
        }
        result.mismatches = judged.mismatches;
        if let Some(limit) = test.time_limit.filter(|limit| outcome.elapsed > *limit) {
            let expected = format!("at most {} ms", limit.as_millis());
            let got = format!("{} ms", outcome.elapsed.as_micros().div_ceil(1000));
            result.mismatches.add(|| Mismatch::new("time", Some(expected), Some(got)));
        }
        if result.mismatches.is_empty() {
            result.outcome = TestOutcome::Passed;
        }
        result
    }

    /// The error is for an answer that there is no point in looking into.
    async fn judged(
        &self,
        test: &Test,
        outcome: &RequestOutcome,
        variables: &Variables,
    ) -> Result<Judged, (TestOutcome, String)> {
        let fail = |reason: String| Err((TestOutcome::Failed, clipped(&reason, QUOTED_BYTES)));
        let answer = match &outcome.result {
            Err(Error::Rpc(error)) if test.expects_error => &error.0,
            Err(error @ (Error::Cancelled | Error::Closed | Error::Blocked(_))) => {
                return Err((TestOutcome::Skipped, error.to_string()));
            }
            Err(error) => return fail(error.to_string()),
            Ok(result) if test.expects_error => {
                return fail(format!(
                    "A JSON-RPC error was expected, and the server gave a result: {}",
                    result.text()
                ));
            }
            Ok(result) if outcome.response.is_some() && !result.text().starts_with('{') => {
                return fail(format!("The result is not an object: {}", result.text()));
            }
            Ok(result) => result,
        };
        let judged = if test.expect.is_empty() && test.capture.is_empty() {
            Judged::default()
        } else {
            let unjudged =
                |cause| (TestOutcome::Skipped, format!("The answer could not be judged: {cause}."));
            self.judge.judged(test, answer, variables).await.map_err(unjudged)?
        };
        if !judged.minds_is_error && is_error_result(answer.text()) {
            let said = answer.value()["content"][0]["text"].as_str().unwrap_or(answer.text());
            return fail(format!("The tool returned an error: {said}"));
        }
        Ok(judged)
    }
}

/// Adds a captured value, if its name or the member that it came from suggests a credential.
pub fn learn_capture(secrets: &mut Secrets, name: &str, path: &str, value: &Json) {
    let member = path.rsplit('.').next().unwrap_or_default();
    let label = [name, member].into_iter().find(|it| hints_at_credential(it));
    if let (Some(label), Some(text)) = (label, value.value().as_str()) {
        secrets.add_given(label, text);
    }
}

fn expects_tool_error(test: &Test) -> bool {
    test.expect.iter().any(|(path, expected)| path.contains("isError") && *expected.value() == true)
}

/// Or a later test would go on with what an earlier one captured under the same name.
fn forget_captures(test: &Test, variables: &mut Variables) {
    for (name, _) in &test.capture {
        variables.captured.remove(name);
    }
}
