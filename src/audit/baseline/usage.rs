//! What changes mean for the calls in a recording. Reads and gets count as calls.

use serde::{Deserialize, Serialize};

use super::change::{Change, Class, Comparison};
use crate::audit::phrases::counted;
use crate::log::frame::FrameId;

/// For all the changes together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub calls: usize,
    pub broken: usize,
    pub unknown: usize,
    /// The old snapshot refuses them too.
    pub already_invalid: usize,
    /// The first call for each reason.
    pub examples: Vec<BrokenCall>,
    /// Sentences on why the counts may mislead.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenCall {
    pub frame: FrameId,
    pub subject: String,
    pub reason: String,
}

/// For one change.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    /// False where calls cannot show what it breaks, as for a change to outputs.
    #[serde(rename = "judged")]
    pub is_judged: bool,
    /// The calls of its subject.
    pub used: usize,
    pub broken: usize,
    pub unknown: usize,
    /// They send an argument that it removes, and the new schema lets that pass.
    pub still_sent: usize,
    /// The first of the broken ones.
    pub frames: Vec<FrameId>,
}

impl Usage {
    /// `breaks 14 of 212 real calls`
    pub fn headline(&self) -> String {
        let unknown = match self.unknown {
            0 => String::new(),
            count => format!(", with {count} unknown"),
        };
        format!("breaks {} of {}{unknown}", self.broken, counted(self.calls, "real call"))
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = vec![match self.calls {
            0 => "The recording holds no call, so it says nothing of these changes.".to_owned(),
            _ => format!("In all, the new snapshot {}.", self.headline()),
        }];
        sentences.extend(self.notes.iter().cloned());
        if self.unknown > 0 {
            let why = "A call is unknown if a value in it is masked, a schema cannot be checked, \
                or the snapshots do not list what it used.";
            sentences.push(why.to_owned());
        }
        if self.already_invalid > 0 {
            let count = counted(self.already_invalid, "call");
            sentences.push(format!("Already invalid, and not counted as broken: {count}."));
        }
        let example =
            |it: &BrokenCall| format!("Frame {}, {}: {}", it.frame.0, it.subject, it.reason);
        sentences.extend(self.examples.iter().map(example));
        sentences
    }
}

impl Comparison {
    /// What a recording says of one of its changes. Nothing for one that takes nothing away.
    pub fn impact_of(&self, change: &Change) -> Option<String> {
        let (impact, usage) = change.calls.as_ref().zip(self.usage.as_ref())?;
        let all = counted(usage.calls, "real call");
        if change.class == Class::Compatible && impact.broken == 0 {
            return None;
        }
        if !impact.is_judged {
            let used = match impact.used {
                0 => String::new(),
                count => format!(" It concerns {count} of {all}."),
            };
            return Some(format!("This change cannot be judged from calls.{used}"));
        }
        let mut text = format!("This change breaks {} of {all}", impact.broken);
        if !impact.frames.is_empty() {
            let frames: Vec<_> = impact.frames.iter().map(|it| it.0.to_string()).collect();
            let such = if impact.broken > frames.len() { "such as" } else { "in" };
            let noun = if frames.len() == 1 { "frame" } else { "frames" };
            text += &format!(", {such} {noun} {}", frames.join(", "));
        }
        text.push('.');
        if impact.unknown > 0 {
            text += &format!(" For {} it is unknown.", counted(impact.unknown, "call"));
        }
        if impact.still_sent > 0 {
            let count = counted(impact.still_sent, "call");
            text += &format!(" The server may now ignore this argument, which is in {count}.");
        }
        Some(text)
    }

    /// The sentences on a recording's calls, if there is one.
    pub fn usage_sentences(&self) -> Vec<String> {
        self.usage.iter().flat_map(Usage::sentences).collect()
    }

    pub fn breaks_calls(&self) -> bool {
        self.usage.as_ref().is_some_and(|usage| usage.broken > 0)
    }
}
