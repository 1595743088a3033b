use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "tool-name",
    severity: Severity::Warning,
    title: "Tool names use the recommended characters",
    explanation: "Since 2025-11-25 a tool's name should be 1 to 128 ASCII letters, digits, \
        underscores, hyphens and dots. Earlier protocol versions set no rule, but their hosts \
        fail on other names too.",
    fix: "Rename the tool, and put the readable name in `title`.",
    needs: &[Area::List(ItemKind::Tool)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for tool in tally.each(case.tools()) {
        let Some(name) = tool.item.get("name").as_str() else { continue };
        let odd =
            name.chars().find(|letter| !letter.is_ascii_alphanumeric() && !"_-.".contains(*letter));
        let message = match odd {
            Some(letter) => format!(
                "The name holds {letter:?}, which is outside A-Z, a-z, 0-9, _, - and the dot."
            ),
            None if (1..=128).contains(&name.len()) => continue,
            None => format!("The name has {} characters; it should have 1 to 128.", name.len()),
        };
        tally.flag(tool.at("/name"), message);
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let named = |name: &str| tool(json!({ "name": name }));
    Fixtures {
        failing: vec![named("get order"), named("查询"), named(""), named(&"a".repeat(129))],
        passing: vec![named("admin.get_order-2")],
    }
}
