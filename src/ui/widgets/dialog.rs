//! Modal dialogs, and the question that is answered yes or no.

use futures_channel::oneshot;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDialogElement, HtmlElement};

use super::{Glyph, IconButton, anew};

/// Open for as long as it is mounted. Focus starts at the child with `autofocus`, and goes back
/// to where it was afterwards.
#[component]
pub fn Dialog(
    #[prop(into)] title: String,
    on_close: Callback<()>,
    #[prop(optional)] wide: bool,
    children: Children,
) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    let opener = document().active_element().map(JsCast::unchecked_into::<HtmlElement>);
    let opener = StoredValue::new_local(opener);
    Effect::new(move || _ = dialog.get().map(|dialog| dialog.show_modal()));
    on_cleanup(move || {
        if let Some(Some(dialog)) = dialog.try_get_untracked() {
            dialog.close();
        }
        if let Some(Some(opener)) = opener.try_get_value() {
            _ = opener.focus();
        }
    });
    // The event of its closing comes later, and must not close the dialog that took its place.
    let is_shown = StoredValue::new(());
    let close = move || {
        if !is_shown.is_disposed() {
            on_close.try_run(());
        }
    };
    let closed = move |event: web_sys::Event| {
        if !event_target::<HtmlDialogElement>(&event).open() {
            close();
        }
    };
    view! {
        <dialog
            node_ref=dialog
            class:wide=wide
            aria-label=title.clone()
            on:close=closed
        >
            <div class="dialog-title">
                <h2 class="grow">{title.clone()}</h2>
                <IconButton glyph=Glyph::CLOSE label="Close" on_click=move |_| close() />
            </div>
            <div class="dialog-body stack">{children()}</div>
        </dialog>
    }
}

struct Confirmation {
    title: String,
    text: String,
    action: &'static str,
    answer: oneshot::Sender<bool>,
}

thread_local! {
    static ASKED: ArcRwSignal<Option<Confirmation>> = ArcRwSignal::new(None);
}

/// Asks before something that cannot be undone. A second question answers the first with no.
pub async fn confirm(title: &str, text: &str, action: &'static str) -> bool {
    let (answer, answered) = oneshot::channel();
    let question = Confirmation { title: title.to_owned(), text: text.to_owned(), action, answer };
    ASKED.with(|asked| asked.set(Some(question)));
    answered.await.unwrap_or(false)
}

#[component]
pub fn Confirmations() -> impl IntoView {
    let asked = RwSignal::from(ASKED.with(Clone::clone));
    let answer = move |agreed: bool| {
        if let Some(question) = asked.try_update(Option::take).flatten() {
            _ = question.answer.send(agreed);
        }
    };
    anew(move || {
        let words = |asked: &Confirmation| (asked.title.clone(), asked.text.clone(), asked.action);
        let Some((title, text, action)) = asked.read().as_ref().map(words) else {
            return ().into_any();
        };
        view! {
            <Dialog title on_close=Callback::new(move |()| answer(false))>
                <p class="prose">{text}</p>
                <div class="dialog-actions">
                    <button autofocus on:click=move |_| answer(false)>"Cancel"</button>
                    <button class="danger" on:click=move |_| answer(true)>{action}</button>
                </div>
            </Dialog>
        }
        .into_any()
    })
}
