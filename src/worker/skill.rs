//! Verifying a skill's file, which needs a YAML parser.

use serde::{Deserialize, Serialize};

use crate::content::skill::{Skill, Verification};
use crate::wire::json::Json;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub entry: Json,
    pub uri: String,
    /// Of `resources/read`.
    pub result: Json,
}

pub type Output = Verification;

pub fn run(Job { entry, uri, result }: Job) -> Output {
    Skill(entry.value()).verify(&uri, result.value())
}
