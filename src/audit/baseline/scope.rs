//! What a snapshot was allowed to ask, so that a comparison can ask the same.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::audit::plan::Level;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub level: Level,
    /// A secret is masked.
    pub values: BTreeMap<String, String>,
    /// The tools that the user named. Their arguments are with their answers.
    pub calls: Vec<String>,
    pub max_reads: usize,
}

#[cfg(not(target_arch = "wasm32"))]
impl Scope {
    /// Gives a plan the values and the limit that the user did not set. Calls are never taken
    /// over: a file in a repository is no consent to them.
    pub fn lend_to(&self, plan: &mut crate::audit::plan::Plan) {
        use crate::audit::plan::Plan;
        use crate::secrets::MASK;

        for (name, value) in self.values.iter().filter(|(_, value)| !value.contains(MASK)) {
            plan.values.entry(name.clone()).or_insert_with(|| value.clone());
            plan.spare_values.insert(name.clone());
        }
        if plan.max_reads == Plan::default().max_reads {
            plan.max_reads = self.max_reads;
        }
    }
}
