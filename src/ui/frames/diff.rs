//! Two frames, compared.

use futures_util::future::abortable;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::log::diff::Side;
use crate::ui::content::visible;
use crate::ui::widgets::Empty;
use crate::web::worker;
use crate::worker::frames::Job;

pub fn diff_view(old: String, new: String) -> AnyView {
    let found = RwSignal::new(None);
    let (work, withdrawal) = abortable(worker::ask(Job { old, new }));
    on_cleanup(move || withdrawal.abort());
    spawn_local(async move { _ = found.try_set(work.await.ok()) });
    let shown = move || match &*found.read() {
        None => view! { <div class="empty"><span class="spinner" /></div> }.into_any(),
        Some(Err(error)) => {
            let cause = format!("{error}.");
            view! { <Empty title="The frames were not compared">{cause}</Empty> }.into_any()
        }
        Some(Ok(lines)) if lines.is_empty() => {
            view! { <Empty title="No difference">"They say the same, apart from spacing."</Empty> }
                .into_any()
        }
        Some(Ok(lines)) => view! {
            <div class="scroll frame-diff mono" tabindex="0" role="group" aria-label="Differences">
                {lines.iter().map(line).collect_view()}
            </div>
        }
        .into_any(),
    };
    shown.into_any()
}

fn line((side, text): &(Side, String)) -> AnyView {
    let text = visible(text);
    match side {
        Side::Both => view! { <div>{text}</div> }.into_any(),
        Side::Old => view! { <del class="error">{text}</del> }.into_any(),
        Side::New => view! { <ins class="ok">{text}</ins> }.into_any(),
        Side::Skipped => view! { <p class="hint">{text}</p> }.into_any(),
    }
}
