//! Making snapshots, comparing them, and writing the changes down.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::audit::baseline::change::{Change, Comparison, Piece};
use crate::audit::baseline::diff;
use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::evidence::Evidence;
use crate::audit::plan::Controls;
use crate::audit::report::{self, Format, Style};
use crate::secrets::Secrets;

/// A snapshot's file, and what to call it in a message.
#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub text: String,
}

/// What a snapshot is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Keep {
    /// It must be whole.
    AsBaseline,
    /// It is the new side of a comparison, which says what is missing.
    ToCompare,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Take {
        evidence: Arc<Evidence>,
        secrets: Secrets,
        keep: Keep,
    },
    Compare {
        old: Named,
        new: Named,
        secrets: Secrets,
    },
    /// Finds the words that differ, for the changes that are about to be shown.
    Mark(Vec<Change>),
    Report(Arc<Comparison>, Format),
}

#[derive(Serialize, Deserialize)]
pub enum Done {
    /// Named after its server.
    Snapshot(Named),
    Comparison(Comparison),
    Sides(Vec<[Vec<Piece>; 2]>),
    Report(String),
}

/// The error is a sentence for the user.
pub type Output = Result<Done, String>;

pub fn run(job: Job) -> Output {
    Ok(match job {
        Job::Take { evidence, secrets, keep } => {
            let snapshot = match keep {
                Keep::AsBaseline => Snapshot::whole(&evidence, &secrets).map_err(|reasons| {
                    let first = reasons[..reasons.len().min(3)].join(" ");
                    format!(
                        "There is no snapshot, since it would not be fit for a baseline. {first}"
                    )
                })?,
                Keep::ToCompare => Snapshot::of(&evidence, &secrets)
                    .ok_or("The handshake failed, so there is no snapshot.")?,
            };
            Done::Snapshot(Named { name: snapshot.server_label(), text: snapshot.to_text() })
        }
        Job::Compare { old, new, secrets } => {
            let mut comparison = diff::compare(&read(&old)?, &read(&new)?, Controls::Page);
            comparison.mask(&secrets);
            Done::Comparison(comparison)
        }
        Job::Mark(changes) => Done::Sides(changes.iter().map(Change::sides).collect()),
        Job::Report(comparison, format) => {
            Done::Report(report::changes(&comparison, format, Style::default()))
        }
    })
}

fn read(Named { name, text }: &Named) -> Result<Snapshot, String> {
    Snapshot::read(text.as_bytes()).map_err(|cause| format!("{name} cannot be used: {cause}."))
}
