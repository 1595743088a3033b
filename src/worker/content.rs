//! Checking what users type and what servers return, and parsing Markdown.

use serde::{Deserialize, Serialize};

use crate::content::markdown::{self, Piece};
use crate::schema::validate::{self, Validation};
use crate::wire::json::Json;

#[derive(Serialize, Deserialize)]
pub enum Job {
    Check { schema: Json, value: Json },
    Markdown(String),
}

#[derive(Serialize, Deserialize)]
pub enum Output {
    Validation(Validation),
    Markdown(Option<Vec<Piece>>),
}

pub fn run(job: Job) -> Output {
    match job {
        Job::Check { schema, value } => {
            Output::Validation(validate::check_formats(schema.value(), value.value()))
        }
        Job::Markdown(text) => Output::Markdown(markdown::parse(&text)),
    }
}
