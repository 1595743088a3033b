//! Tests that ask a model a question, and judge which tool it chooses. Nothing here has a client,
//! so no tool can be called.

mod baseline;
pub mod counts;

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::baseline::Baseline;
use self::counts::{Asked, Counts};
use super::Test;
use super::result::{Mismatches, TestOutcome, TestResult};
use super::run::Judge;
use super::variables::Variables;
use crate::audit::phrases::nearest_name;
use crate::content::text::clipped;
use crate::model::{Message, Model, ModelError, Offer, Prompt, Reply, ToolCall};

pub const MOST_RUNS: usize = 1_000;
/// A rate limit is sat out so often for one run, if it asks for no longer than this.
const WAITS: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const QUOTED_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub question: String,
    /// `None` expects an answer with no call.
    pub tool: Option<String>,
    /// The share of the runs that must be right.
    pub min_pass_rate: f64,
}

pub struct Asker {
    model: Model,
    repeat: usize,
    baseline: Option<Baseline>,
    /// Why the model is asked no more.
    halted: RefCell<Option<String>>,
}

/// What one run showed.
enum Choice {
    Right,
    /// What the model did instead.
    Wrong(String),
    /// A sentence on why nothing is known.
    Unknown(String),
}

/// The runs of one test.
struct Trial<'a, J> {
    test: &'a Test,
    ask: &'a Ask,
    variables: &'a Variables,
    judge: &'a J,
    /// Of the first call with other arguments than expected.
    mismatches: Mismatches,
    /// Why the arguments were not held against the schema.
    unchecked: Option<String>,
}

impl Asker {
    pub fn new(model: Model, repeat: usize, baseline: Option<Baseline>) -> Self {
        Self { model, repeat, baseline, halted: RefCell::default() }
    }

    pub async fn run<J: Judge>(
        &self,
        (test, ask): (&Test, &Ask),
        offer: &Offer,
        variables: &Variables,
        judge: &J,
    ) -> TestResult {
        if let Some(tool) = ask.tool.as_ref().filter(|tool| !offer.has(tool)) {
            let nearest = nearest_name(tool, offer.tools.iter().map(|it| &it.name));
            let reason = format!("The server offers a model no tool {tool}{nearest}.");
            return TestResult::new(test, TestOutcome::Failed, Some(reason));
        }
        if offer.tools.is_empty() {
            return TestResult::skipped(test, "The server offers a model no tool to choose.");
        }
        if let Some(cause) = &*self.halted.borrow() {
            return TestResult::skipped(test, format!("The model was not asked. {cause}"));
        }
        let old_offer =
            self.baseline.as_ref().map(|it| it.offer_beside(offer, ask.tool.as_deref()));
        let mut asked = Asked::new(&self.model.endpoint.model, ask.tool.as_deref());
        let new_trial = || Trial {
            test,
            ask,
            variables,
            judge,
            mismatches: Mismatches::default(),
            unchecked: None,
        };
        let (mut trial, mut old_trial, began) =
            (new_trial(), new_trial(), self.model.runtime.now());
        let mut old = Counts::default();
        // In turns, so that whatever changes at the endpoint meanwhile falls on both.
        for _ in 0..self.repeat {
            let choice = self.choice(&mut trial, offer, &mut asked).await;
            asked.counts.add(choice);
            if let Some(Ok(offer)) = &old_offer {
                old.add(self.choice(&mut old_trial, offer, &mut asked).await);
            }
        }
        let mut remarks = Vec::from_iter(trial.unchecked);
        match (old_offer, &self.baseline) {
            (Some(Ok(_)), Some(baseline)) => asked.compare(&baseline.name, old),
            (Some(Err(remark)), _) => remarks.push(remark),
            _ => {}
        }
        let outcome = asked.outcome(ask.min_pass_rate);
        let reason = [asked.sentences(ask.min_pass_rate), remarks].concat().join(" ");
        TestResult {
            mismatches: if outcome == TestOutcome::Failed {
                trial.mismatches
            } else {
                Mismatches::default()
            },
            elapsed: Some(self.model.runtime.now().saturating_sub(began)),
            asked: Some(asked.into()),
            ..TestResult::new(test, outcome, Some(reason))
        }
    }

    async fn choice<J: Judge>(
        &self,
        trial: &mut Trial<'_, J>,
        offer: &Offer,
        asked: &mut Asked,
    ) -> Choice {
        if let Some(cause) = &*self.halted.borrow() {
            return Choice::Unknown(cause.clone());
        }
        let messages = vec![Message::user(trial.variables.text(&trial.ask.question))];
        match self.reply(&Prompt { offer: offer.clone(), messages, ..Prompt::default() }).await {
            Ok(reply) => {
                asked.add_tokens(&reply);
                trial.choice(offer, &reply).await
            }
            Err(error) => {
                let cause = self.model.explain(&error);
                if error.is_lasting() {
                    self.halted.replace(Some(cause.clone()));
                }
                Choice::Unknown(cause)
            }
        }
    }

    async fn reply(&self, prompt: &Prompt) -> Result<Reply, ModelError> {
        for _ in 0..WAITS {
            match self.model.reply(prompt, |_| ()).await {
                Err(ModelError::RateLimited { wait: Some(wait), .. }) if wait <= LONGEST_WAIT => {
                    self.model.runtime.sleep(wait).await;
                }
                other => return other,
            }
        }
        self.model.reply(prompt, |_| ()).await
    }
}

impl<J: Judge> Trial<'_, J> {
    async fn choice(&mut self, offer: &Offer, reply: &Reply) -> Choice {
        if let Some(shortfall) = reply.shortfall() {
            return Choice::Unknown(format!("The model's choice is not known: {shortfall}."));
        }
        let name_of = |call: &ToolCall| match offer.called(&call.name) {
            Some(tool) => tool.name.clone(),
            None => format!("the invented tool {:?}", clipped(&call.name, QUOTED_BYTES)),
        };
        let is_expected = |call: &ToolCall| {
            offer.called(&call.name).is_some_and(|it| Some(&it.name) == self.ask.tool.as_ref())
        };
        if reply.calls.is_empty() && self.ask.tool.is_some() {
            return Choice::Wrong("no tool".to_owned());
        }
        if !reply.calls.iter().all(is_expected) {
            let mut names = Vec::from_iter(reply.calls.iter().map(name_of));
            names.sort();
            names.dedup();
            return Choice::Wrong(names.join(" together with "));
        }
        for call in &reply.calls {
            match self.fault(offer, call).await {
                Ok(None) => {}
                Ok(Some(fault)) => return Choice::Wrong(format!("{} with {fault}", name_of(call))),
                Err(cause) => {
                    return Choice::Unknown(format!("The arguments could not be judged: {cause}."));
                }
            }
        }
        Choice::Right
    }

    /// What is wrong with the arguments of a call of the expected tool.
    async fn fault(&mut self, offer: &Offer, call: &ToolCall) -> Result<Option<String>, String> {
        let (Some(tool), Ok(input)) = (offer.called(&call.name), call.input()) else {
            return Ok(Some("malformed arguments".to_owned()));
        };
        match self.judge.validated(&tool.schema, &input).await?.as_deref() {
            Ok([]) => {}
            Ok([first, ..]) => {
                let place = clipped(&first.pointer, QUOTED_BYTES);
                return Ok(Some(format!(
                    "arguments that break its schema (#{place}: {})",
                    first.message
                )));
            }
            Err(cause) => {
                self.unchecked =
                    Some(format!("The arguments were not checked against the schema: {cause}."))
            }
        }
        let call = json!({ "name": tool.name, "arguments": input.value() }).into();
        let mismatches = self.judge.judged(self.test, &call, self.variables).await?.mismatches;
        let fault = (!mismatches.is_empty()).then(|| "other arguments".to_owned());
        if self.mismatches.is_empty() {
            self.mismatches = mismatches;
        }
        Ok(fault)
    }
}
