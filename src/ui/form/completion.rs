//! The server's suggestions for a text box.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::field::Place;
use crate::content::text::clipped;
use crate::schema::pointer;
use crate::ui::content::visible;
use crate::web::host::runtime;
use crate::wire::json::Json;

/// The server is asked once typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(120);
/// The most that the specification lets a server send.
const VALUES: usize = 100;

#[derive(Clone, Default)]
pub struct Suggestions {
    pub values: Vec<String>,
    pub has_more: bool,
}

/// Takes an argument's name, its text so far and all the arguments.
pub type Completer = Callback<(String, String, Json), LocalBoxFuture<'static, Suggestions>>;

#[derive(Clone, Copy)]
pub(super) struct Completion {
    place: Place,
    completer: Completer,
    text: RwSignal<String>,
    enter: Callback<String>,
    offered: RwSignal<Suggestions>,
    active: RwSignal<Option<usize>>,
    /// Counts questions, so that a late answer to an earlier one is dropped.
    asked: StoredValue<u32>,
}

impl Completion {
    pub fn new(place: Place, text: RwSignal<String>, enter: Callback<String>) -> Option<Self> {
        let completer = place.draft.completer?;
        let (offered, active, asked) = Default::default();
        Some(Self { place, completer, text, enter, offered, active, asked })
    }

    pub fn ask(self) {
        let Some(turn) = self.next_turn() else { return };
        let is_latest = move || self.asked.try_get_value() == Some(turn);
        spawn_local(async move {
            runtime().sleep(PAUSE).await;
            let all = self.place.draft.value.try_get_untracked().filter(|_| is_latest());
            let Some(Ok(all)) = all else { return };
            let name = pointer::segments(&self.place.pointer()).last().unwrap_or_default();
            let mut offered = self.completer.run((name, self.text.get_untracked(), all)).await;
            if is_latest() {
                offered.values.truncate(VALUES);
                self.offered.set(offered);
            }
        });
    }

    pub fn close(self) {
        self.next_turn();
        self.offered.try_set(Suggestions::default());
    }

    /// Whether the key was meant for the list.
    pub fn takes(self, event: &KeyboardEvent) -> bool {
        let (count, active) =
            (self.offered.read_untracked().values.len(), self.active.get_untracked());
        match (event.key().as_str(), active) {
            _ if count == 0 || event.is_composing() => return false,
            ("ArrowDown", _) => self.active.set(Some(active.map_or(0, |at| (at + 1) % count))),
            ("ArrowUp", _) => self.active.set(Some((active.unwrap_or(0) + count - 1) % count)),
            ("Enter", Some(at)) => self.pick(at),
            ("Escape", _) => self.close(),
            ("Enter", None) => {
                self.close();
                return false;
            }
            _ => return false,
        }
        let active = untrack(|| self.active_id()).and_then(|id| document().get_element_by_id(&id));
        let nearest = web_sys::ScrollIntoViewOptions::new();
        nearest.set_block(web_sys::ScrollLogicalPosition::Nearest);
        if let Some(option) = active {
            option.scroll_into_view_with_scroll_into_view_options(&nearest);
        }
        event.prevent_default();
        true
    }

    pub fn active_id(self) -> Option<String> {
        self.active.get().map(|at| self.option_id(at))
    }

    pub fn view(self) -> impl IntoView {
        let option = move |(at, value): (usize, &String)| {
            view! {
                <div
                    role="option"
                    class="mono truncate"
                    id=self.option_id(at)
                    aria-selected=move || (self.active.get() == Some(at)).to_string()
                    on:click=move |_| self.pick(at)
                >
                    {visible(&clipped(value, 200))}
                </div>
            }
        };
        move || {
            let offered = self.offered.read();
            // Nothing is gained by offering exactly what is there.
            let is_news = offered.values.iter().any(|value| *value != *self.text.read_untracked());
            is_news.then(|| {
                view! {
                    // The focus stays in the text box.
                    <div class="suggestions" on:mousedown=|event| event.prevent_default()>
                        <div role="listbox" aria-label="Suggestions">
                            {offered.values.iter().enumerate().map(option).collect_view()}
                        </div>
                        {offered.has_more.then(|| view! { <p class="hint">"The server has more. Keep typing."</p> })}
                    </div>
                }
            })
        }
    }

    fn option_id(self, at: usize) -> String {
        self.place.id(&format!("-option{at}"))
    }

    fn next_turn(self) -> Option<u32> {
        self.active.try_set(None);
        self.asked.try_update_value(|turn| {
            *turn += 1;
            *turn
        })
    }

    fn pick(self, at: usize) {
        let value = self.offered.read_untracked().values.get(at).cloned();
        self.close();
        value.into_iter().for_each(|value| self.enter.run(value));
    }
}
