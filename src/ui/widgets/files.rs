//! Getting text and files in and out of the page.

use std::time::Duration;

use js_sys::{Array, Uint8Array};
use leptos::html::Input;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, File, HtmlAnchorElement, Url};

use super::{Glyph, Icon, Tone, or_toast, toast};
use crate::ui::format;
use crate::wire::limits;

/// An exported log is the largest file, and escaping can double it.
const FILE_BYTES: usize = 2 * limits::LOG_BYTES;

pub fn copy(text: &str) {
    if !window().is_secure_context() {
        return toast(Tone::Error, "The browser allows copying only on https or localhost.");
    }
    let written = JsFuture::from(window().navigator().clipboard().write_text(text));
    spawn_local(async {
        match written.await {
            Ok(_) => toast(Tone::Ok, "Copied"),
            Err(_) => toast(Tone::Error, "The browser did not allow copying to the clipboard."),
        }
    });
}

/// `text` is asked for at the click.
#[component]
pub fn CopyButton(label: &'static str, text: Callback<(), String>) -> impl IntoView {
    view! {
        <button type="button" class="quiet" on:click=move |_| copy(&text.run(()))>
            <Icon glyph=Glyph::COPY />
            {label}
        </button>
    }
}

pub fn download(name: &str, media_type: &str, bytes: &[u8]) {
    download_parts(name, media_type, &Array::of1(&Uint8Array::from(bytes)));
}

/// Each part is a byte array or a blob.
pub fn download_parts(name: &str, media_type: &str, parts: &Array) {
    let Ok(url) = blob_url(media_type, parts) else {
        return toast(Tone::Error, format!("The browser has no room to make {name}."));
    };
    if let Ok(link) =
        document().create_element("a").map(JsCast::unchecked_into::<HtmlAnchorElement>)
    {
        link.set_href(&url);
        link.set_download(name);
        link.click();
    }
    // The browser may ask where to save before it reads the blob.
    set_timeout(move || _ = Url::revoke_object_url(&url), Duration::from_secs(60));
}

fn blob_url(media_type: &str, parts: &Array) -> Result<String, JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type(media_type);
    Url::create_object_url_with_blob(&Blob::new_with_u8_array_sequence_and_options(
        parts, &options,
    )?)
}

/// Hands over the file's name and bytes, or tells the user why not.
pub fn read_file(file: File, on_file: Callback<(String, Vec<u8>)>) {
    let name = file.name();
    if file.size() > FILE_BYTES as f64 {
        let limit = format::size(FILE_BYTES);
        return toast(Tone::Error, format!("{name} is larger than {limit}, the most Loupe opens."));
    }
    spawn_local(async move {
        let read = JsFuture::from(file.array_buffer()).await;
        let unreadable = |_| format!("The browser could not read {name}. Is it a folder?");
        if let Some(buffer) = or_toast(read.map_err(unreadable)) {
            on_file.try_run((name, Uint8Array::new(&buffer).to_vec()));
        }
    });
}

#[component]
pub fn FileButton(label: &'static str, on_file: Callback<(String, Vec<u8>)>) -> impl IntoView {
    let input = NodeRef::<Input>::new();
    let chosen = move |_| {
        let Some(input) = input.get_untracked() else { return };
        if let Some(file) = input.files().and_then(|files| files.get(0)) {
            read_file(file, on_file);
        }
        // So that choosing the same file again counts as a change.
        input.set_value("");
    };
    view! {
        <button type="button" on:click=move |_| _ = input.get_untracked().map(|input| input.click())>
            {label}
        </button>
        <input type="file" hidden node_ref=input on:change=chosen />
    }
}
