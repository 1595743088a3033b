//! Exporting the log, and opening an exported one.

use std::cell::RefCell;
use std::rc::Rc;

use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::Blob;

use super::slices::in_slices;
use crate::log::saved::{Reader, Writer};
use crate::log::store::SharedLog;
use crate::ui::format;
use crate::ui::state::use_connection;
use crate::ui::widgets::{Glyph, Icon, Tone, download_parts, toast};

/// The file goes to the browser in parts, because wasm never gives memory back.
const PART_BYTES: usize = 1 << 20;

/// `None` if the file is not a saved log at all.
pub async fn open_saved(bytes: &[u8]) -> Option<Result<SharedLog, String>> {
    let log = match Reader::new(bytes)? {
        Ok(mut reader) => in_slices(&mut || reader.step().transpose()).await,
        Err(error) => Err(error),
    };
    Some(log.map(|log| Rc::new(RefCell::new(log))).map_err(|error| error.to_string()))
}

#[component]
pub fn ExportButton() -> impl IntoView {
    let connection = use_connection();
    let is_busy = RwSignal::new(false);
    let export = move |_| {
        if is_busy.get_untracked() {
            return;
        }
        is_busy.set(true);
        let (log, name) = (connection.log(), file_name(&untrack(|| connection.label())));
        spawn_local(async move {
            match written(&log).await {
                Some(parts) => {
                    download_parts(&name, "application/jsonl", &parts);
                    toast(Tone::Ok, format!("Exported {name}, with credentials masked"));
                }
                None => toast(Tone::Error, format!("The browser has no room to make {name}.")),
            }
            is_busy.try_set(false);
        });
    };
    view! {
        <button class="quiet" title="Save every frame to a file, without credentials" on:click=export>
            <span class="spinner" hidden=move || !is_busy.get() />
            <Icon glyph=Glyph::DOWNLOAD />
            "Export"
        </button>
    }
}

async fn written(log: &SharedLog) -> Option<Array> {
    let mut writer = Writer::new(&log.borrow());
    let (parts, mut part) = (Array::new(), Vec::new());
    let mut step = || {
        let is_done = writer.step(&log.borrow(), &mut part);
        if is_done || part.len() >= PART_BYTES {
            let bytes = Array::of1(&Uint8Array::from(&part[..]));
            let Ok(blob) = Blob::new_with_u8_array_sequence(&bytes) else { return Some(false) };
            parts.push(&blob);
            part.clear();
        }
        is_done.then_some(true)
    };
    in_slices(&mut step).await.then_some(parts)
}

fn file_name(server: &str) -> String {
    let server = server.trim_end_matches(".jsonl").trim_end_matches("-frames");
    format!("{}-frames.jsonl", format::file_stem(server))
}
