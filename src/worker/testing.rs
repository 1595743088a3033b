//! Reading and writing tests, and judging answers.

use serde::{Deserialize, Serialize};

use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::testing::ask::Baseline;
use crate::audit::testing::compare::{self, Differences};
use crate::audit::testing::derive::Opened;
use crate::audit::testing::draft::{Draft, Drafted};
use crate::audit::testing::edit::{self, Edit};
use crate::audit::testing::expect::{Judged, Matching};
use crate::audit::testing::variables::Variables;
use crate::audit::testing::{Test, file, update};
use crate::secrets::Secrets;
use crate::wire::json::Json;
use crate::workspace::new_test::SavedCall;

#[derive(Serialize, Deserialize)]
pub enum Job {
    Read(String),
    Edit(String, Edit),
    /// Adds saved calls to a file's text.
    Migrate(String, Vec<SavedCall>),
    /// Shows the JSON in an answer's texts.
    Open(Json),
    Draft(Box<Draft>),
    Judge(Box<Test>, Json, Variables),
    Differences([Json; 2], Json),
    /// Takes the definitions from a snapshot's text.
    Baseline(String),
    Update {
        source: String,
        answer: Json,
        variables: Variables,
        secrets: Secrets,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Done {
    Tests(Vec<Test>),
    Text(String),
    Json(Json),
    Drafted(Drafted),
    Judged(Judged),
    Differences(Differences),
    Baseline(Baseline),
}

/// The error is a clause.
pub type Output = Result<Done, String>;

pub fn run(job: Job) -> Output {
    Ok(match job {
        Job::Read(text) => Done::Tests(file::read(&text)?),
        Job::Edit(text, edit) => Done::Text(edit::apply(&text, &edit)?),
        Job::Migrate(text, calls) => {
            let tests = calls.iter().map(SavedCall::to_test).collect::<Result<_, _>>()?;
            Done::Text(edit::apply(&text, &Edit::Append(tests))?)
        }
        Job::Open(answer) => Done::Json(Opened::of(&answer).value.into()),
        Job::Draft(draft) => Done::Drafted(draft.write()?),
        Job::Judge(test, answer, variables) => {
            Done::Judged(Matching::default().judge(&test, answer.value(), &variables)?)
        }
        Job::Differences([once, again], other) => {
            Done::Differences(compare::differences([&once, &again], &other)?)
        }
        Job::Baseline(text) => {
            let snapshot = Snapshot::read(text.as_bytes()).map_err(|cause| cause.to_string())?;
            Done::Baseline(Baseline::of(&snapshot))
        }
        Job::Update { source, answer, variables, secrets } => {
            let stays =
                "what differs is a matcher, a placeholder, a secret or a path that selects nothing";
            Done::Text(update::updated(&source, &answer, &variables, &secrets).ok_or(stays)?)
        }
    })
}
