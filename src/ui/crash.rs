//! A page that has panicked says so.

use js_sys::{Function, Reflect, WebAssembly::RuntimeError};
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{Document, Element, HtmlDialogElement, HtmlElement};

/// The notice is built now, and without Leptos, because after a panic little can be relied on.
pub fn install() {
    let Some(window) = web_sys::window() else { return };
    let Some(Ok((notice, detail))) = window.document().as_ref().map(build) else { return };
    thread_local!(static SHOW: std::cell::OnceCell<(Element, Element)> = Default::default());
    SHOW.with(|parts| _ = parts.set((notice, detail)));
    let show = |cause: &str| {
        SHOW.with(|parts| parts.get().map(|(notice, detail)| reveal(notice, detail, cause)));
    };

    std::panic::set_hook(Box::new(move |panic| show(&panic.to_string())));
    // Running out of memory or of stack traps without a panic.
    let trapped = Closure::<dyn Fn(JsValue)>::new(move |event: JsValue| {
        for member in ["error", "reason"] {
            let thrown = Reflect::get(&event, &member.into()).unwrap_or_default();
            if thrown.is_instance_of::<RuntimeError>()
                || thrown.is_instance_of::<js_sys::RangeError>()
            {
                show(&String::from(thrown.unchecked_ref::<js_sys::Error>().to_string()));
            }
        }
    })
    .into_js_value();
    for name in ["error", "unhandledrejection"] {
        _ = window.add_event_listener_with_callback(name, trapped.unchecked_ref());
    }
}

fn build(document: &Document) -> Result<(Element, Element), JsValue> {
    let notice = document.create_element("dialog")?;
    notice.set_class_name("crash stack pad");
    notice.set_attribute("role", "alertdialog")?;
    notice.set_attribute("aria-label", "Loupe has stopped")?;
    let add = |tag: &str, class: &str, text: &str| {
        let element = document.create_element(tag)?;
        element.set_class_name(class);
        element.set_text_content(Some(text));
        notice.append_child(&element).map(|_| element)
    };
    add("h2", "", "Loupe has stopped")?;
    add(
        "p",
        "",
        "This is a fault in Loupe, not in your server. Reload to go back to where you were. If you report it, include this:",
    )?;
    let detail = add("pre", "code", "")?;
    // The browser's own function, which works when this program no longer does.
    let location = JsValue::from(document.location());
    let reload = Reflect::get(&location, &"reload".into())?.unchecked_into::<Function>();
    let button = add("button", "primary", "Reload")?.unchecked_into::<HtmlElement>();
    button.set_onclick(Some(reload.bind0(&location).unchecked_ref()));
    Ok((notice, detail))
}

/// The first cause is the one that matters; a panic is followed by a trap.
fn reveal(notice: &Element, detail: &Element, cause: &str) {
    let Some(body) = notice.owner_document().and_then(|it| it.body()) else { return };
    if !notice.is_connected() {
        web_sys::console::error_1(&cause.into());
        detail.set_text_content(Some(cause));
        _ = body.append_child(notice);
        _ = notice.unchecked_ref::<HtmlDialogElement>().show_modal();
    }
}
