use crate::audit::evidence::Lapse;
use crate::audit::rules::prelude::*;

pub const RULE: Rule = Rule {
    id: "progress",
    severity: Severity::Error,
    title: "Progress rises, and belongs to an open request",
    explanation: "Each progress notification must carry the token of a request that is still \
        open, and a greater `progress` than the one before. One that comes after the \
        response is a warning, because two streams can overtake each other.",
    fix: "Send the request's own `progressToken`, and only if it has one.",
    needs: &[Area::Whole],
    passive: false,
    check,
    #[cfg(test)]
    fixtures,
};

fn check(case: &Case, tally: &mut Tally) {
    tally.otherwise("The server reported no progress.");
    tally.each(0..case.evidence.progress.min(1));
    for untimely in &case.evidence.untimely {
        let frame = Some(untimely.frame);
        match untimely.lapse {
            Lapse::ProgressWithUnknownToken => {
                tally.flag(frame, "Progress came with a token that no request gave.")
            }
            Lapse::ProgressNotRising => tally
                .flag(frame, "Progress did not rise from one notification to the next.")
                .fix("Send a greater number as `progress` each time."),
            Lapse::ProgressAfterResponse => tally
                .flag(frame, "Progress came after the response to its request.")
                .fix("Stop reporting before you answer, and report on the request's own stream.")
                .level(Severity::Warning),
            Lapse::Request | Lapse::Echo | Lapse::Log => continue,
        };
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let lapses =
        [Lapse::ProgressNotRising, Lapse::ProgressWithUnknownToken, Lapse::ProgressAfterResponse];
    Fixtures {
        failing: lapses.map(|lapse| legacy().lapse(lapse)).into(),
        passing: vec![legacy().with(|it| it.progress = 2), legacy().lapse(Lapse::Log)],
    }
}
