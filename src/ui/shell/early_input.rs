//! Does what the user asked for before the wasm came, which static/page.js has kept.

use leptos::prelude::*;
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use web_sys::HtmlInputElement;

use super::import;
use crate::ui::state::App;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = takeEarlyInput)]
    fn take_early_input() -> JsValue;

    #[wasm_bindgen(js_name = isConfiguration)]
    pub fn is_configuration(text: &str) -> bool;
}

#[derive(Default, Deserialize)]
struct EarlyInput {
    /// The field's text at the last Enter or Connect.
    submitted: Option<String>,
    /// Pasted into the field, and kept out of it.
    configuration: Option<String>,
}

pub fn replay(app: App, field: &HtmlInputElement, edit: impl Fn(String), connect: impl Fn()) {
    let early: EarlyInput = serde_wasm_bindgen::from_value(take_early_input()).unwrap_or_default();
    let typed = field.value();
    if let Some(submitted) = early.submitted {
        // A link or a reload may have loaded a server whose settings are not for this one.
        app.editor.load(None);
        edit(submitted.clone());
        connect();
        if typed != submitted {
            edit(typed);
        }
    } else if !typed.is_empty() {
        edit(typed);
    } else if field.matches(":focus") == Ok(true) {
        // The user is about to type, which should replace what start-up puts here.
        field.set_value(&app.editor.text.read());
        field.select();
    }
    if let Some(text) = early.configuration {
        import::on_file(app).run(("the pasted text".to_owned(), text.into_bytes()));
    }
}
