//! A recording's line about a frame that an earlier line holds.

use serde::{Deserialize, Serialize};

use super::line::{Http, bytes, is_default};
use crate::log::frame::FrameId;
use crate::log::store::{Change, Log};
use crate::wire::flaw::Flaw;

#[derive(Default, Serialize, Deserialize)]
pub struct Amendment {
    pub amends: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub partner: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub flaw: Option<Flaw>,
    #[serde(skip_serializing_if = "is_default")]
    pub cleared: Option<Flaw>,
    #[serde(skip_serializing_if = "is_default")]
    pub http: Option<Http>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub escaped: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub more: Option<String>,
}

impl Amendment {
    pub fn apply_to(self, log: &mut Log) {
        let changes = [
            self.partner.map(|id| Change::Paired(FrameId(id))),
            self.flaw.map(Change::Marked),
            self.cleared.map(Change::Unmarked),
            self.http.map(|http| Change::Exchange(Box::new(http.into()))),
            self.more.map(|more| Change::Grown(bytes(&more, self.escaped).into_owned())),
        ];
        for change in changes.into_iter().flatten() {
            log.apply(FrameId(self.amends), change);
        }
    }
}
