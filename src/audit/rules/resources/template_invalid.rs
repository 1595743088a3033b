use crate::audit::rules::prelude::*;
use crate::schema::template::Template;

pub const RULE: Rule = Rule {
    id: "template-invalid",
    severity: Severity::Error,
    title: "Templates follow RFC 6570",
    explanation: "A `uriTemplate` is not an RFC 6570 template, so clients cannot expand it.",
    fix: "Write each variable as `{name}`, with letters, digits and underscores; `{+path}` \
        may hold slashes.",
    needs: &[Area::List(ItemKind::Template)],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    for listed in tally.each(case.evidence.items(ItemKind::Template)) {
        if let Err(error) = Template::parse(&listed.item.key) {
            tally.flag(listed.at("/uriTemplate"), format!("It is {error}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let template =
        |text: &str| legacy().listing(ItemKind::Template, [json!({ "uriTemplate": text })]);
    Fixtures {
        failing: vec![template("db://{id"), template("db://{order id}")],
        passing: vec![template("db://{+path}{?state,limit}"), template("db://订单/{id}")],
    }
}
