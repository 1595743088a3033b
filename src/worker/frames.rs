//! Comparing two frames.

use serde::{Deserialize, Serialize};

use crate::log::diff::{self, Side};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub old: String,
    pub new: String,
}

pub type Output = Vec<(Side, String)>;

pub fn run(job: Job) -> Output {
    diff::compare(&job.old, &job.new)
}
