//! The worker's part of the panel. Each error is a sentence for the user.

use std::sync::Arc;

use crate::audit::baseline::change::{Change, Comparison, Piece};
use crate::audit::evidence::Evidence;
use crate::audit::report::Format;
use crate::ui::state::Connection;
use crate::web::worker::ask;
use crate::worker::baseline::{Done, Job, Keep, Named};

const MISMATCH: &str = "The worker answered another question. Reload the page.";

async fn run(job: Job) -> Result<Done, String> {
    ask(job).await.map_err(|error| format!("That did not work: {error}."))?
}

pub async fn take(
    connection: &Connection,
    evidence: Arc<Evidence>,
    keep: Keep,
) -> Result<Named, String> {
    let secrets = connection.secrets();
    match run(Job::Take { evidence, secrets, keep }).await? {
        Done::Snapshot(snapshot) => Ok(snapshot),
        _ => Err(MISMATCH.into()),
    }
}

pub async fn compare(
    connection: &Connection,
    old: Named,
    new: Named,
) -> Result<Comparison, String> {
    match run(Job::Compare { old, new, secrets: connection.secrets() }).await? {
        Done::Comparison(comparison) => Ok(comparison),
        _ => Err(MISMATCH.into()),
    }
}

pub async fn mark(changes: Vec<Change>) -> Result<Vec<[Vec<Piece>; 2]>, String> {
    match run(Job::Mark(changes)).await? {
        Done::Sides(sides) => Ok(sides),
        _ => Err(MISMATCH.into()),
    }
}

pub async fn report(comparison: Arc<Comparison>, format: Format) -> Result<String, String> {
    match run(Job::Report(comparison, format)).await? {
        Done::Report(text) => Ok(text),
        _ => Err(MISMATCH.into()),
    }
}
