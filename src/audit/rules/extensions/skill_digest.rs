use crate::audit::rules::case::success;
use crate::audit::rules::outcome;
use crate::audit::rules::prelude::*;
use crate::content::skill::{Skill, Verification};

pub const RULE: Rule = Rule {
    id: "skill-digest",
    severity: Severity::Error,
    title: "Each skill's files match its entry",
    explanation: "A file of a skill cannot be read, or its bytes do not have the listed size and \
        SHA-256 digest, or the frontmatter of `SKILL.md` is not the entry's. A host must not \
        use such a skill. A match shows only that the server agrees with itself.",
    fix: "Compute the digest and the size from the very bytes that are served, with their line \
        ends, and again whenever a file changes.",
    needs: &[Area::List(ItemKind::Skill), Area::Skills],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for probe in case.evidence.probes_for(Purpose::ReadSkill) {
        let Some(listed) = case.listed(probe) else { continue };
        let skill = Skill(listed.item.json.value());
        let uri = probe.params.value()["uri"].as_str().unwrap_or_default();
        if let Some(said) = outcome::failure(case, probe) {
            let message = format!("{} is listed, but reading it fails: {said}.", skill.path(uri));
            tally.flag(probe.at(""), message).fix("Serve every file that the entry lists.");
            continue;
        }
        match verification(case, probe) {
            Some(Verification::Verified) => _ = tally.each([probe]),
            Some(Verification::Dynamic) => tally.exclude("A dynamic skill has no digests.".into()),
            Some(Verification::Failed(why)) => _ = tally.flag(probe.at("/contents"), why),
            None => tally.skip_probe(probe),
        }
    }
}

/// `None` unless the probe read a file of a skill.
pub fn verification(case: &Case, probe: &Probe) -> Option<Verification> {
    let listed = case.listed(probe).filter(|_| probe.purpose == Purpose::ReadSkill)?;
    let uri = probe.params.value()["uri"].as_str()?;
    Some(Skill(listed.item.json.value()).verify(uri, success(probe)?))
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    use super::{TEXT, skill};

    let read = |text: &str| ok(json!({ "contents": [{ "text": text }] }));
    let serving = |answer| skill(|_| ()).about_skill(Purpose::ReadSkill, answer);
    Fixtures {
        failing: vec![serving(read(&TEXT.replace('\n', "\r\n"))), serving(err(-32602, "Unknown"))],
        passing: vec![serving(read(TEXT))],
    }
}
