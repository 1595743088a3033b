//! Rules on extensions. A report leaves out those of an extension that the server does not offer.

mod server_card;
mod skill_digest;
mod skill_entry;

pub use skill_digest::verification;

pub const RULES: &[super::Rule] = &[skill_entry::RULE, skill_digest::RULE, server_card::RULE];

#[cfg(test)]
const URI: &str = "skill://refunds/SKILL.md";
#[cfg(test)]
const TEXT: &str = "---\nname: refunds\ndescription: Refund\n---\n";

/// A server with one sound skill, whose entry is then changed.
#[cfg(test)]
fn skill(change: fn(&mut serde_json::Value)) -> super::fixture::Evidence {
    use sha2::{Digest, Sha256};

    use super::prelude::*;

    let digest = format!("sha256:{}", hex::encode(Sha256::digest(TEXT)));
    let mut entry = json!({
        "uri": URI, "frontmatter": { "name": "refunds", "description": "Refund" },
        "resources": [{ "uri": URI, "digest": digest, "size": TEXT.len() }],
    });
    change(&mut entry);
    let extensions = json!({ ItemKind::Skill.capability(): {} });
    let greeting = json!({ "capabilities": { "resources": {}, "extensions": extensions } });
    greeted(Revision::V2026_07_28, greeting).listing(ItemKind::Skill, [entry])
}

#[cfg(test)]
impl super::fixture::Evidence {
    fn about_skill(
        self,
        purpose: crate::audit::evidence::Purpose,
        answer: crate::audit::evidence::ProbeAnswer,
    ) -> Self {
        use super::prelude::*;

        let method = if purpose == Purpose::GetSkill { "skills/get" } else { "resources/read" };
        let subject = Subject::Item(ItemKind::Skill, URI.into());
        let evidence =
            self.asked(purpose, method, json!({ "uri": URI }), answer).from(Origin::Server);
        evidence.with(|it| it.probes.last_mut().unwrap().subject = subject)
    }
}
