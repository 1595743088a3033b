//! How often a model chose rightly, and whether two sets of definitions differ by more than chance.

use serde::{Deserialize, Serialize};

use super::Choice;
use crate::audit::phrases::counted;
use crate::audit::testing::result::TestOutcome;
use crate::model::Reply;

const SIGNIFICANCE: f64 = 0.05;
/// With fewer on each side, even all against none is within the noise.
const FEWEST_TELLING_RUNS: usize = 4;
const NAMED_CHOICES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub runs: usize,
    pub right: usize,
    /// The runs that show no choice, and the cause of the first.
    pub unanswered: usize,
    pub cause: Option<String>,
    /// What the model did in the other runs and how often, the commonest first.
    pub instead: Vec<(String, usize)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub model: String,
    pub expected: Option<String>,
    pub counts: Counts,
    /// Its name, and the runs with its definitions.
    pub baseline: Option<(String, Counts)>,
    /// Input and output, of the replies that had a count.
    pub tokens: Option<[u64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Better,
    Worse,
    Noise,
}

impl Counts {
    pub(super) fn add(&mut self, choice: Choice) {
        self.runs += 1;
        match choice {
            Choice::Right => self.right += 1,
            Choice::Unknown(cause) => {
                self.unanswered += 1;
                self.cause.get_or_insert(cause);
            }
            Choice::Wrong(what) => {
                match self.instead.iter_mut().find(|(known, _)| *known == what) {
                    Some((_, count)) => *count += 1,
                    None => self.instead.push((what, 1)),
                }
                self.instead.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            }
        }
    }

    fn answered(&self) -> usize {
        self.runs - self.unanswered
    }

    fn remarks(&self) -> Vec<String> {
        let mut choices = Vec::from_iter(
            self.instead
                .iter()
                .take(NAMED_CHOICES)
                .map(|(what, count)| format!("{what} in {count}")),
        );
        let rest: usize = self.instead.iter().skip(NAMED_CHOICES).map(|(_, count)| count).sum();
        choices.extend((rest > 0).then(|| format!("something else in {rest}")));
        let instead =
            (!choices.is_empty()).then(|| format!("Instead it chose {}.", choices.join("; ")));
        let unanswered = self.cause.as_ref().map(|cause| {
            let stop = if cause.ends_with(['.', '…']) { "" } else { "." };
            format!("{} had no answer. {cause}{stop}", counted(self.unanswered, "run"))
        });
        instead.into_iter().chain(unanswered).collect()
    }
}

impl Asked {
    pub(super) fn new(model: &str, expected: Option<&str>) -> Self {
        Self { model: model.to_owned(), expected: expected.map(str::to_owned), ..Self::default() }
    }

    pub(super) fn add_tokens(&mut self, reply: &Reply) {
        if let (Some(input), Some(output)) = (reply.input_tokens, reply.output_tokens) {
            let [read, written] = self.tokens.unwrap_or_default();
            self.tokens = Some([read.saturating_add(input), written.saturating_add(output)]);
        }
    }

    pub(super) fn compare(&mut self, name: &str, counts: Counts) {
        self.baseline = Some((name.to_owned(), counts));
    }

    /// All that may quote somebody.
    pub fn texts(&mut self) -> Vec<&mut String> {
        let (name, old) = self.baseline.as_mut().map(|(name, counts)| (name, counts)).unzip();
        let mut texts =
            Vec::from_iter([&mut self.model].into_iter().chain(&mut self.expected).chain(name));
        for counts in [&mut self.counts].into_iter().chain(old) {
            texts.extend(counts.instead.iter_mut().map(|(what, _)| what).chain(&mut counts.cause));
        }
        texts
    }

    /// A run with no answer cannot fail a test, and keeps it from passing.
    pub(super) fn outcome(&self, min_pass_rate: f64) -> TestOutcome {
        let Counts { runs, right, unanswered, .. } = self.counts;
        if ((right + unanswered) as f64 / runs as f64) < min_pass_rate {
            TestOutcome::Failed
        } else if unanswered > 0
            || self.baseline.as_ref().is_some_and(|(_, old)| old.unanswered > 0)
        {
            TestOutcome::Skipped
        } else {
            TestOutcome::Passed
        }
    }

    /// Of the change since the baseline, with its p-value. `None` unless every run has an answer.
    pub fn effect(&self) -> Option<(Effect, f64)> {
        let (new, (_, old)) = (&self.counts, self.baseline.as_ref()?);
        if new.unanswered + old.unanswered > 0 {
            return None;
        }
        let p = fisher(new.runs, [old.right, new.right]);
        let direction = if new.right > old.right { Effect::Better } else { Effect::Worse };
        Some((if p < SIGNIFICANCE { direction } else { Effect::Noise }, p))
    }

    pub(super) fn sentences(&self, min_pass_rate: f64) -> Vec<String> {
        let Self { model, counts, .. } = self;
        let mut all = Vec::new();
        if counts.answered() > 0 {
            let (tool, runs) = (
                self.expected.as_deref().unwrap_or("no tool"),
                counted(
                    counts.answered(),
                    if counts.unanswered > 0 { "answered run" } else { "run" },
                ),
            );
            all.push(format!("{model} chose {tool} as expected in {} of {runs}.", counts.right));
            all.extend(
                (min_pass_rate < 1.0)
                    .then(|| format!("The test needs a share of {min_pass_rate}.")),
            );
        }
        all.extend(counts.remarks());
        if let Some((name, old)) = self.baseline.as_ref().filter(|_| counts.answered() > 0) {
            let score = match old.answered() {
                0 => "nothing was seen".to_owned(),
                answered => format!("it was right in {} of {answered}", old.right),
            };
            all.push(format!("With the baseline's definitions ({name}), {score}."));
            all.extend(old.remarks());
            all.push(self.effect_sentence());
        }
        all
    }

    fn effect_sentence(&self) -> String {
        let Some((effect, p)) = self.effect() else {
            return "The two were not compared, since some runs had no answer.".to_owned();
        };
        let p = if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") };
        match effect {
            Effect::Better => format!("The new definitions do better ({p})."),
            Effect::Worse => format!("The new definitions do worse ({p})."),
            Effect::Noise if self.counts.runs < FEWEST_TELLING_RUNS => {
                format!(
                    "Any difference is within the noise: it takes {FEWEST_TELLING_RUNS} runs or more to show one."
                )
            }
            Effect::Noise => format!("Any difference is within the noise ({p})."),
        }
    }
}

/// Fisher's exact test, two-sided, for two sets of as many runs.
fn fisher(runs: usize, right: [usize; 2]) -> f64 {
    let mut log_factorials = vec![0.0];
    (1..=2 * runs).for_each(|n| log_factorials.push(log_factorials[n - 1] + (n as f64).ln()));
    let log_choose =
        |n: usize, k: usize| log_factorials[n] - log_factorials[k] - log_factorials[n - k];
    let total = right[0] + right[1];
    let chance = |k: usize| {
        (log_choose(runs, k) + log_choose(runs, total - k) - log_choose(2 * runs, total)).exp()
    };
    // With sets of one size, the two tails mirror each other.
    let tail: f64 = (total.saturating_sub(runs)..=right[0].min(right[1])).map(chance).sum();
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_are_those_of_counting_every_split() {
        for runs in 1..=6_usize {
            for (a, b) in (0..=runs).flat_map(|a| (0..=runs).map(move |b| (a, b))) {
                let splits =
                    (0_u32..1 << (2 * runs)).filter(|it| it.count_ones() as usize == a + b);
                let gaps = Vec::from_iter(
                    splits.map(|it| (2 * (it >> runs).count_ones() as usize).abs_diff(a + b)),
                );
                let as_extreme = gaps.iter().filter(|gap| **gap >= a.abs_diff(b)).count();
                let counted = as_extreme as f64 / gaps.len() as f64;
                assert!((fisher(runs, [a, b]) - counted).abs() < 1e-9, "{runs} {a} {b}");
            }
        }
        assert!(fisher(FEWEST_TELLING_RUNS, [0, FEWEST_TELLING_RUNS]) < SIGNIFICANCE);
        assert!(fisher(FEWEST_TELLING_RUNS - 1, [0, FEWEST_TELLING_RUNS - 1]) > SIGNIFICANCE);
        assert!(fisher(1_000, [500, 510]) > 0.6 && fisher(1_000, [0, 1_000]) < 1e-100);
    }

    #[test]
    fn a_run_with_no_answer_neither_passes_nor_fails_a_test() {
        let outcome = |right, unanswered, rate| {
            let counts = Counts { runs: 10, right, unanswered, ..Counts::default() };
            Asked { counts, ..Asked::default() }.outcome(rate)
        };
        assert_eq!([outcome(10, 0, 1.0), outcome(7, 0, 0.7)], [TestOutcome::Passed; 2]);
        assert_eq!(
            [outcome(9, 1, 1.0), outcome(9, 1, 0.5), outcome(0, 10, 1.0)],
            [TestOutcome::Skipped; 3]
        );
        assert_eq!([outcome(9, 0, 1.0), outcome(5, 1, 0.7)], [TestOutcome::Failed; 2]);
    }
}
