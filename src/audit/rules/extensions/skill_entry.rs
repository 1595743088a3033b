use crate::audit::rules::outcome;
use crate::audit::rules::prelude::*;
use crate::content::skill::Skill;

pub const RULE: Rule = Rule {
    id: "skill-entry",
    severity: Severity::Error,
    title: "Each skill's entry is valid",
    explanation: "A host must not load a skill whose entry is invalid. Its name must be that of \
        its directory, and it must list each of its files once, with a digest and a size. \
        `skills/get` must know every listed skill, and the server must declare `resources`. \
        A skill over 512 files or 16 MiB is a warning, and so is another entry from \
        `skills/get` than in the list. A dynamic skill is advice: some hosts decline those.",
    fix: "Build the entries from the skill's own files, as the SDK's `loadSkills` does.",
    needs: &[Area::List(ItemKind::Skill), Area::Skills],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let servers = case.evidence.server.iter().filter(|server| server.declares(ItemKind::Skill));
    if tally.each(servers).iter().any(|server| !server.declares(ItemKind::Resource)) {
        tally
            .flag(case.in_greeting("/capabilities"), "It declares skills, but not resources.")
            .fix("Declare `resources`. A skill's files are read as resources.");
    }
    for listed in tally.each(case.evidence.items(ItemKind::Skill)) {
        let skill = Skill(listed.item.json.value());
        for (pointer, fault) in skill.faults() {
            tally.flag(listed.at(&pointer), fault);
        }
        if let Some(excess) = skill.excess() {
            tally
                .flag(listed.at("/resources"), excess)
                .level(Severity::Warning)
                .fix("Split the skill, or leave files out of it.");
        }
        if skill.is_dynamic() {
            tally
                .flag(listed.at("/resources"), "It is dynamic, so nobody can verify its files.")
                .level(Severity::Info)
                .fix("List its files with their digests, if they are stable.");
        }
    }
    for probe in tally.answered(case.evidence.probes_for(Purpose::GetSkill)) {
        let Some(listed) = case.listed(probe) else { continue };
        if let Some(said) = outcome::failure(case, probe) {
            let message = format!("It is listed, but skills/get fails: {said}.");
            tally.flag(probe.at(""), message).fix("Answer `skills/get` for every skill.");
        } else if let Some(result) = probe.result()
            && let Some(message) =
                Skill(listed.item.json.value()).differs_from(&result.value()["skill"])
        {
            tally
                .flag(probe.at("/skill"), message)
                .level(Severity::Warning)
                .fix("Answer both from one catalog.");
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    use super::skill;

    let sound = || skill(|_| ());
    let entry = sound().lists[0].items[0].item.json.to_value();
    Fixtures {
        failing: vec![
            skill(|it| it["frontmatter"]["name"] = "returns".into()),
            skill(|it| it["resources"][0]["size"] = (17 << 20).into()),
            sound().about_skill(Purpose::GetSkill, err(-32601, "Method not found")),
            sound().about_skill(Purpose::GetSkill, ok(json!({ "skill": { "uri": super::URI } }))),
        ],
        passing: vec![sound().about_skill(Purpose::GetSkill, ok(json!({ "skill": entry })))],
    }
}
