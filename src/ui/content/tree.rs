//! JSON as a tree, with every number and key as it was written.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::text::{ROW_HEIGHT, TextView, visible};
use crate::content::outline::Outline;
use crate::content::text::clipped;
use crate::ui::format;
use crate::ui::widgets::{CopyButton, Glyph, IconButton, VirtualList, copy};
use crate::wire::json::{self, Json};

const ROW_BYTES: usize = 300;
/// A longer string is also shown whole below the tree, when its row is selected.
const SHORT_STRING_BYTES: usize = 40;

/// Fills a flex column, or else takes the height that it needs.
#[component]
pub fn JsonTree(
    json: Json,
    label: &'static str,
    /// A JSON pointer to open, scroll to and highlight.
    #[prop(optional, into)]
    reveal: Signal<Option<String>>,
) -> impl IntoView {
    let outline = RwSignal::new(Outline::new(json.clone()));
    let tree = Tree { outline, selected: RwSignal::new(None) };
    Effect::new(move || {
        if let Some(pointer) = reveal.get() {
            let found = outline.write().reveal(&pointer);
            tree.selected.set(Some(found));
        }
    });
    view! {
        <div class="viewer tree" on:keydown=move |event| untrack(|| tree.key_pressed(&event))>
            <VirtualList
                label
                count=Signal::derive(move || outline.read().rows().len())
                row=move |at| tree.row(at).into_any()
                row_height=ROW_HEIGHT
                selected=tree.selected
                on_select=Callback::new(move |at| tree.selected.set(Some(at)))
                plain=true
            />
            <IconButton glyph=Glyph::COPY label="Copy JSON" on_click=move |_| copy(json.text()) />
            <div class="tree-detail" aria-live="polite">{move || tree.detail()}</div>
        </div>
    }
}

#[derive(Clone, Copy)]
struct Tree {
    outline: RwSignal<Outline>,
    selected: RwSignal<Option<usize>>,
}

impl Tree {
    fn toggle(self, at: usize) {
        self.outline.update(|outline| match outline.rows().get(at) {
            Some(row) if row.open => outline.close(at),
            _ => outline.open(at),
        });
    }

    fn key_pressed(self, event: &KeyboardEvent) {
        let is_in_list = event_target::<web_sys::Element>(event).matches(".tree > .vlist");
        let (Ok(true), Some(at)) = (is_in_list, self.selected.get()) else { return };
        let is_open = self.outline.read().rows().get(at).is_some_and(|row| row.open);
        match (event.key().as_str(), is_open) {
            ("ArrowRight", false) | ("ArrowLeft", true) | ("Enter" | " ", _) => self.toggle(at),
            ("ArrowLeft", false) => self.selected.set(self.outline.read().parent(at).or(Some(at))),
            _ => return,
        }
        event.prevent_default();
    }

    fn row(self, at: usize) -> Option<impl IntoView> {
        let outline = self.outline.read();
        let row = outline.rows().get(at)?;
        let source = outline.source(row);
        let (class, value) = match source.as_bytes().first()? {
            _ if row.is_rest => ("json-more", "Show more".to_owned()),
            b'{' if row.open => ("muted", "{".to_owned()),
            b'[' if row.open => ("muted", "[".to_owned()),
            b'{' | b'[' => {
                let start = clipped(source, ROW_BYTES);
                ("muted", start.split_ascii_whitespace().collect::<Vec<_>>().join(" "))
            }
            b'"' => ("json-string", quoted(source)),
            b't' | b'f' | b'n' => ("json-literal", source.to_owned()),
            _ => ("json-number", clipped(source, ROW_BYTES)),
        };
        let key = outline.label(row).filter(|_| !row.is_rest).map(|key| {
            view! { <span class="json-key">{visible(&clipped(&key, ROW_BYTES))}</span>": " }
        });
        let opens = outline.has_children(row) || row.is_rest;
        Some(view! {
            <div
                class="tree-row truncate"
                class:opens=opens
                class:open=row.open
                class:current=move || self.selected.get() == Some(at)
                style=("--depth", row.depth.to_string())
                on:click=move |_| {
                    self.selected.set(Some(at));
                    self.toggle(at);
                }
            >
                {key}
                <span class=class>{visible(&value)}</span>
            </div>
        })
    }

    fn detail(self) -> Option<impl IntoView> {
        let at = self.selected.get()?;
        let outline = self.outline.read();
        let row = outline.rows().get(at).filter(|row| !row.is_rest)?;
        let source = outline.source(row);
        let long = json::string(source).filter(|text| text.len() > SHORT_STRING_BYTES);
        let value = Callback::new(move |()| {
            let outline = self.outline.read_untracked();
            let source = outline.rows().get(at).map_or("", |row| outline.source(row));
            json::string(source).as_deref().unwrap_or(source).to_owned()
        });
        Some(view! {
            <div class="row">
                <span class="mono truncate">{visible(&clipped(&outline.pointer(at), ROW_BYTES))}</span>
                <span class="muted grow">{format::size(source.len())}</span>
                <CopyButton label="Copy value" text=value />
            </div>
            {long.map(|text| view! { <TextView text label="Selected string" /> })}
        })
    }
}

/// A string on one line, with `\u` escapes as the letters that they stand for.
fn quoted(source: &str) -> String {
    // The cut may fall inside an escape, which is at most six bytes long.
    let start = (0..=6).find_map(|less| {
        let end = source.floor_char_boundary(ROW_BYTES - less).min(source.len() - 1);
        let piece = Json::parse(&format!("{}\"", &source[..end])).ok()?;
        Some((piece.to_value().to_string(), end + 1 < source.len()))
    });
    match start.unwrap_or_default() {
        (text, true) => format!("{}…", text.strip_suffix('"').unwrap_or(&text)),
        (text, false) => text,
    }
}
