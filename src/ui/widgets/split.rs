//! Two panes and the bar between them.

use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::html::Div;
use leptos::prelude::*;

use crate::web::storage::Stored;

/// The first pane's share of each split that the user has moved, in thousandths.
const SHARES: Stored<Vec<(String, u16)>> = Stored::new("panes", 1);
const KEY_STEP: f64 = 0.03;

/// `id` names the split in storage, and `initial` is the first pane's share.
#[component]
pub fn Split(
    id: &'static str,
    #[prop(optional)] vertical: bool,
    initial: f64,
    #[prop(into)] first: ViewFnOnce,
    #[prop(into)] second: ViewFnOnce,
) -> impl IntoView {
    let stored = || SHARES.load().ok().flatten().unwrap_or_default();
    let remembered = stored().into_iter().find(|(name, _)| name == id);
    let share = RwSignal::new(remembered.map_or(initial, |(_, share)| f64::from(share) / 1000.0));
    let resize = move |to: f64| share.set(to.clamp(0.1, 0.9));
    let remember = move || {
        let mut shares = stored();
        shares.retain(|(name, _)| name != id);
        shares.push((id.to_owned(), (share.get_untracked() * 1000.0) as u16));
        // A pane's size is not worth a warning.
        _ = SHARES.save(&shares);
    };

    let whole = NodeRef::<Div>::new();
    let bar = |event: &PointerEvent| event_target::<web_sys::Element>(event);
    let grab = move |event: PointerEvent| {
        event.prevent_default();
        _ = bar(&event).set_pointer_capture(event.pointer_id());
    };
    let drag = move |event: PointerEvent| {
        let is_held = bar(&event).has_pointer_capture(event.pointer_id());
        let (true, Some(whole)) = (is_held, whole.get_untracked()) else { return };
        let area = whole.get_bounding_client_rect();
        resize(if vertical {
            (f64::from(event.client_y()) - area.top()) / area.height()
        } else {
            (f64::from(event.client_x()) - area.left()) / area.width()
        });
    };
    let nudge = move |event: KeyboardEvent| {
        let step = match event.key().as_str() {
            "ArrowLeft" | "ArrowUp" => -KEY_STEP,
            "ArrowRight" | "ArrowDown" => KEY_STEP,
            _ => return,
        };
        event.prevent_default();
        resize(share.get_untracked() + step);
        remember();
    };
    let percent = move || (share.get() * 100.0) as u32;

    view! {
        <div class="split" class:vertical=vertical node_ref=whole>
            <div class="pane" style=("--share", move || per_mille(share.get()))>{first.run()}</div>
            <div
                class="splitter"
                role="separator"
                tabindex="0"
                aria-label="Resize panes"
                aria-orientation=if vertical { "horizontal" } else { "vertical" }
                aria-valuenow=percent
                on:pointerdown=grab
                on:pointermove=drag
                on:pointerup=move |_| remember()
                on:keydown=nudge
                on:dblclick=move |_| {
                    resize(initial);
                    remember();
                }
            />
            <div class="pane">{second.run()}</div>
        </div>
    }
}

fn per_mille(share: f64) -> String {
    let thousandths = (share * 1000.0) as u32;
    format!("{}.{}%", thousandths / 10, thousandths % 10)
}
