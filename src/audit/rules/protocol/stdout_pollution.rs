use crate::audit::evidence::Lapse;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "stdout-pollution",
    severity: Severity::Error,
    title: "Stdout carries only JSON-RPC messages",
    explanation: "A stdio server must write nothing but messages to stdout. A banner, a log line \
        or a `print` without a newline makes many hosts drop the connection or lose the \
        answer that follows. Each message is one line, with no header before it.",
    fix: "Write logs to stderr: `console.error`, `print(…, file=sys.stderr)` or the \
        logger's own setting.",
    needs: &[Area::Whole],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

/// What keeps stdout from being one message on each line.
pub const FRAMING: [Flaw; 3] = [Flaw::ContentLength, Flaw::SeveralLines, Flaw::NoNewline];

fn check(case: &Case, tally: &mut Tally) {
    if !case.evidence.over_stdio {
        return tally.otherwise("The server does not use stdio.");
    }
    tally.each(&case.evidence.probes);
    for echo in case.evidence.untimely.iter().filter(|it| it.lapse == Lapse::Echo).take(1) {
        let method = quote(&echo.method);
        tally.flag(Some(echo.frame), format!("It writes the client's request {method} back to stdout, where it reads as the server's own."));
    }
    for flawed in &case.evidence.flawed {
        let excerpt = quote(&flawed.excerpt);
        if let Some((flaw, fix)) = flawed.flaws.fixes().find(|(it, _)| FRAMING.contains(it)) {
            tally.flag(flawed, format!("The server sent {}.", flaw.as_sent())).fix(fix);
        } else if flawed.flaws.has(Flaw::GluedText) {
            tally.flag(flawed, format!("Text is glued in front of a message: {excerpt}."));
        } else if flawed.flaws.has(Flaw::NotJsonRpc) {
            tally.flag(flawed, format!("A line on stdout is not JSON-RPC: {excerpt}."));
        }
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    Fixtures {
        failing: vec![
            legacy().flaw(Flaw::NotJsonRpc),
            modern().flaw(Flaw::GluedText),
            legacy().flaw(Flaw::SeveralLines),
            legacy().lapse(Lapse::Echo),
        ],
        passing: vec![
            legacy(),
            legacy().head(HttpPurpose::Request, 200, &[]).flaw(Flaw::NotJsonRpc),
        ],
    }
}
