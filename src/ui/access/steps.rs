//! A sign-in, step by step.

use leptos::prelude::*;

use super::state::Access;
use crate::log::frame::FrameId;
use crate::oauth::{Scopes, Stage, Step, StepOutcome};
use crate::ui::content::visible;
use crate::ui::widgets::{Glyph, Icon, Tone};

const DASH: Glyph = Glyph("M5 8h6");

/// A tick, a cross or a dash, with a name for those who cannot see it.
pub fn mark(tone: Tone, label: &'static str) -> AnyView {
    let glyph = match tone {
        Tone::Ok => Glyph::CHECK,
        Tone::Error => Glyph::CLOSE,
        Tone::Warning => Glyph::WARNING,
        _ => DASH,
    };
    view! { <span class="toned" role="img" aria-label=label title=label><Icon glyph /></span> }
        .into_any()
}

pub fn steps(access: Access, show_frame: Option<Callback<FrameId>>) -> AnyView {
    let row = move |step: Step| {
        let (tone, label) = match step.outcome {
            StepOutcome::Done => (Tone::Ok, "Done"),
            StepOutcome::Warned => (Tone::Warning, "Warning"),
            StepOutcome::Missed => (Tone::Neutral, "Led nowhere"),
            StepOutcome::Failed => (Tone::Error, "Failed"),
        };
        let link = show_frame.zip(step.frame).map(|(show, frame)| {
            view! { <button class="link" on:click=move |_| show.run(frame)>"Show frame"</button> }
        });
        view! {
            <li class=tone.class()>
                {mark(tone, label)} <strong>{step.stage.title()}</strong> <span>{step.text}</span> {link}
            </li>
        }
        .into_any()
    };
    let rows = move || {
        let steps = access.account().map(|account| account.steps()).unwrap_or_default();
        steps.into_iter().map(row).collect_view()
    };
    view! { <ol class="steps" aria-label="Sign-in steps">{rows}</ol> }.into_any()
}

/// Where the latest sign-in departs from the specification.
pub fn warnings(access: Access) -> AnyView {
    let steps = untrack(|| access.account()).map(|account| account.steps()).unwrap_or_default();
    let latest = steps.rsplit(|step| step.stage == Stage::Challenge).next().unwrap_or_default();
    let notice = |step: &Step| view! { <p class="notice warning prose">{visible(&step.text)}</p> };
    let warned = latest.iter().filter(|step| step.outcome == StepOutcome::Warned);
    warned.map(notice).collect_view().into_any()
}

pub fn scope_badges(scopes: &Scopes) -> AnyView {
    if scopes.is_empty() {
        return view! { <span class="muted">"The issuer's defaults"</span> }.into_any();
    }
    let badge = |scope: &str| view! { <code>{scope.to_owned()}</code> }.into_any();
    view! { <span class="scopes">{scopes.iter().map(badge).collect_view()}</span> }.into_any()
}
