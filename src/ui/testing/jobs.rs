//! The worker's jobs on tests, each with its own kind of output. Errors are clauses.

use crate::audit::testing::Test;
use crate::audit::testing::ask::Baseline;
use crate::audit::testing::compare::Differences;
use crate::audit::testing::draft::{Draft, Drafted};
use crate::audit::testing::expect::Judged;
use crate::audit::testing::run::Judge;
use crate::audit::testing::variables::Variables;
use crate::schema::validate::Validation;
use crate::web::worker::ask;
use crate::wire::json::Json;
use crate::worker::content;
use crate::worker::testing::{Done, Job};

const ANOTHER_JOB: &str = "Loupe's worker did another job";

macro_rules! output {
    ($job:expr, $variant:ident) => {
        match done($job).await? {
            Done::$variant(output) => Ok(output),
            _ => Err(ANOTHER_JOB.to_owned()),
        }
    };
}

async fn done(job: Job) -> Result<Done, String> {
    ask(job).await.map_err(|error| error.to_string())?
}

pub async fn read(text: String) -> Result<Vec<Test>, String> {
    output!(Job::Read(text), Tests)
}

pub async fn text(job: Job) -> Result<String, String> {
    output!(job, Text)
}

pub async fn opened(answer: Json) -> Result<Json, String> {
    output!(Job::Open(answer), Json)
}

pub async fn drafted(draft: Draft) -> Result<Drafted, String> {
    output!(Job::Draft(draft.into()), Drafted)
}

pub async fn baseline(snapshot: String) -> Result<Baseline, String> {
    output!(Job::Baseline(snapshot), Baseline)
}

pub async fn validated(schema: &Json, value: &Json) -> Result<Validation, String> {
    let job = content::Job::Check { schema: schema.clone(), value: value.clone() };
    match ask(job).await.map_err(|error| error.to_string())? {
        content::Output::Validation(validation) => Ok(validation),
        content::Output::Markdown(_) => Err(ANOTHER_JOB.to_owned()),
    }
}

pub struct InWorker;

impl Judge for InWorker {
    async fn judged(
        &self,
        test: &Test,
        answer: &Json,
        variables: &Variables,
    ) -> Result<Judged, String> {
        output!(Job::Judge(test.clone().into(), answer.clone(), variables.clone()), Judged)
    }

    async fn validated(&self, schema: &Json, value: &Json) -> Result<Validation, String> {
        validated(schema, value).await
    }

    async fn differences(&self, first: [&Json; 2], second: &Json) -> Result<Differences, String> {
        output!(Job::Differences(first.map(Json::clone), second.clone()), Differences)
    }
}
