use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "credential-leak",
    severity: Severity::Error,
    title: "No answer holds a credential",
    explanation: "A definition or an answer holds a token, key or password that the server was \
        given: in a header, an environment variable, its command or its URL. The model reads it, and \
        so does the host's log. Loupe can look only for credentials that it knows, and not for one \
        that is a short word or number. An answer may repeat what its own request held.",
    fix: "Leave the value out, or mask it before answering. Then replace the credential.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    let secrets = &case.evidence.secrets;
    if !secrets.all().iter().any(|it| it.kind == crate::secrets::Kind::Credential) {
        return tally.otherwise("Loupe was given no credential to look for.");
    }
    let leak = |text: &str, request: &str| {
        let was_sent = |secret: &_| secrets.credentials_in(request).any(|sent| sent == *secret);
        let secret = secrets.credentials_in(text).find(|secret| !was_sent(secret))?;
        Some(format!("It holds the credential that was given as {}.", quote(&secret.name)))
    };
    for probe in tally.each(&case.evidence.probes) {
        let json = probe.result().or(probe.error().map(|error| &error.0));
        // A list's items are named one by one.
        if !probe.method.ends_with("/list")
            && let Some(message) = json.and_then(|json| leak(json.text(), probe.params.text()))
        {
            tally.flag(probe.at(""), message);
        }
    }
    for listed in case.items() {
        if let Some(message) = leak(listed.item.json.text(), "") {
            tally.flag(listed.at(""), message);
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let given = |evidence: crate::audit::evidence::Evidence| {
        evidence.with(|it| {
            it.secrets.add_given("DB_PASSWORD", "correct-horse-battery");
            it.secrets.add_given("TOOLSETS", "repositories");
            it.secrets.add_given("API_KEY", "test");
        })
    };
    let echo = || text_result("As correct-horse-battery", false);
    let login = json!({ "password": "correct-horse-battery" });
    Fixtures {
        failing: vec![
            given(called(echo())),
            given(called(err(-32603, "correct%2Dhorse%2Dbattery was refused"))),
            given(resource(json!({ "uri": "db://ann:correct-horse-battery@h", "name": "db" }))),
        ],
        passing: vec![
            given(called(text_result("The latest test of repositories", false))),
            given(legacy().call(Purpose::CallGiven, login, echo())),
        ],
    }
}
