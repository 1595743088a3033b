//! The rows of a list of frames: those that pass its filter, kept up as the log grows.

use std::ops::Range;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::slices::one_slice;
use crate::log::filter::Filter;
use crate::log::frame::{Frame, FrameId};
use crate::log::matches::Matches;
use crate::log::store::Log;
use crate::ui::format;
use crate::ui::state::Connection;
use crate::ui::widgets::{Glyph, Icon, IconButton, VirtualList};
use crate::web::host::runtime;

/// Drawing what a search has found so far takes time from the search.
const SHOW_EVERY: Duration = Duration::from_millis(120);
const PAUSE: Glyph = Glyph("M5.5 3.5v9M10.5 3.5v9");
const CLEAR: Glyph = Glyph("M8 2.3a5.7 5.7 0 1 0 .01 0zM4 12l8-8");
const LATEST: Glyph = Glyph("M8 3v10M4 9l4 4 4-4");

/// What the user chose to see. It outlives the list, and nothing in it takes from the log.
#[derive(Clone, Copy, Default)]
pub struct Choices {
    pub text: RwSignal<String>,
    /// The first frame after the user cleared the list.
    cleared: RwSignal<Option<FrameId>>,
    /// The first frame after the user paused it.
    paused: RwSignal<Option<FrameId>>,
}

#[derive(Clone, Copy)]
pub struct Feed {
    connection: Connection,
    choices: Choices,
    matches: StoredValue<Matches>,
    /// Which of the matches are listed. It is set whenever the log or the matches have changed.
    listed: RwSignal<Range<usize>>,
    is_searching: RwSignal<bool>,
    /// Why the filter's text cannot be read. The last good filter stays.
    problem: RwSignal<Option<String>>,
    follow: RwSignal<bool>,
    pub in_view: RwSignal<Range<usize>>,
}

impl Feed {
    /// `terms` apply as well as what the user types.
    pub fn new(connection: Connection, choices: Choices, terms: Signal<String>) -> Self {
        let feed = Self {
            connection,
            choices,
            matches: StoredValue::default(),
            listed: RwSignal::default(),
            is_searching: RwSignal::default(),
            problem: RwSignal::default(),
            follow: RwSignal::new(true),
            in_view: RwSignal::default(),
        };
        let filter = Memo::new(move |_| Filter::parse(&(terms.get() + " " + &choices.text.read())));
        Effect::new(move || {
            connection.log_version.track();
            choices.cleared.track();
            choices.paused.track();
            let filter = filter.get();
            untrack(|| {
                feed.problem.set(filter.as_ref().err().map(ToString::to_string));
                if let Some(filter) =
                    filter.ok().filter(|it| it != feed.matches.read_value().filter())
                {
                    feed.matches.set_value(Matches::new(filter));
                    feed.follow.set(true);
                }
                feed.catch_up();
            });
        });
        // Whoever sends something, or starts the server again, wants to see what comes of it.
        Effect::new(move || {
            connection.history.track();
            connection.client.track();
            feed.follow.set(true);
        });
        feed
    }

    fn catch_up(self) {
        let has_caught_up = self.search();
        self.show();
        if has_caught_up || self.is_searching.get_untracked() {
            return;
        }
        self.is_searching.set(true);
        spawn_local(async move {
            let mut shown = runtime().now();
            loop {
                runtime().yield_now().await;
                if self.matches.is_disposed() {
                    return;
                }
                if self.search() {
                    self.is_searching.set(false);
                    return self.show();
                }
                if runtime().now() > shown + SHOW_EVERY {
                    shown = runtime().now();
                    self.show();
                }
            }
        });
    }

    fn search(self) -> bool {
        let (log, mut matches) = (self.connection.log(), self.matches.write_value());
        one_slice(&mut || matches.step(&log.borrow()).then_some(())).is_some()
    }

    fn show(self) {
        let listed = self.read(|log, matches| {
            let edge = |at: RwSignal<Option<FrameId>>| {
                at.get_untracked().map(|id| matches.count_before(log, id))
            };
            let end = edge(self.choices.paused).unwrap_or(matches.count(log));
            edge(self.choices.cleared).unwrap_or(0).min(end)..end
        });
        self.listed.set(listed);
    }

    fn read<T>(self, look: impl FnOnce(&Log, &Matches) -> T) -> T {
        look(&self.connection.log().borrow(), &self.matches.read_value())
    }

    pub fn count(self) -> usize {
        self.listed.read().len()
    }

    pub fn id_at(self, row: usize) -> Option<FrameId> {
        let index = self.listed.get().nth(row)?;
        self.read(|log, matches| matches.id_at(log, index))
    }

    fn row_of(self, id: FrameId) -> Option<usize> {
        let index = self.read(|log, matches| matches.count_before(log, id));
        index.checked_sub(self.listed.read().start).filter(|row| self.id_at(*row) == Some(id))
    }

    /// Undoes whichever of the user's choices hide this frame.
    pub fn uncover(self, id: FrameId) {
        let Choices { text, cleared, paused } = self.choices;
        let is_filtered_out = self.read(|log, matches| {
            log.get(id).is_some_and(|frame| !matches.filter().passes(log, id, &frame))
        });
        if is_filtered_out {
            text.set(String::new());
        }
        cleared.maybe_update(|first| first.take_if(|first| id < *first).is_some());
        paused.maybe_update(|end| end.take_if(|end| id >= *end).is_some());
    }

    pub fn filter_field(self, label: &'static str, placeholder: &'static str) -> AnyView {
        view! {
            <input
                type="search"
                class="feed-filter mono"
                spellcheck="false"
                autocomplete="off"
                aria-label=label
                placeholder=placeholder
                aria-invalid=move || self.problem.read().is_some().to_string()
                bind:value=self.choices.text
            />
        }
        .into_any()
    }

    /// How many rows there are, and the buttons that pause and clear them.
    pub fn controls(self, noun: &'static str) -> AnyView {
        let Choices { cleared, paused, .. } = self.choices;
        let next = move || self.connection.log().borrow().next_id();
        let tally = move || {
            let held =
                self.read(|log, matches| matches.count(log)).saturating_sub(self.listed.read().end);
            let held = paused.get().map(|_| format!(" · paused, {} new", format::count(held)));
            format::plural(self.count(), noun) + &held.unwrap_or_default()
        };
        let clear = move |_| {
            cleared.set(Some(next()));
            paused.set(None);
        };
        view! {
            <span class="tally muted" aria-busy=move || self.is_searching.get().to_string()>{tally}</span>
            <button class="link" hidden=move || cleared.read().is_none() on:click=move |_| cleared.set(None)>
                "Show earlier"
            </button>
            <button
                class="quiet icon-only"
                aria-label="Pause"
                title="Pause the list. Everything is still recorded"
                aria-pressed=move || paused.read().is_some().to_string()
                on:click=move |_| paused.update(|at| *at = at.is_none().then(next))
            >
                <Icon glyph=PAUSE />
            </button>
            <IconButton glyph=CLEAR label="Hide what is listed" on_click=clear />
        }
        .into_any()
    }

    /// `nothing` is shown while there are no rows and the user has hidden none.
    pub fn list(
        self,
        label: &'static str,
        nothing: &'static str,
        draw: impl Fn(&Log, FrameId, &Frame) -> AnyView + 'static,
    ) -> AnyView {
        let connection = self.connection;
        let row = move |row| {
            let (id, log) = (self.id_at(row), connection.log());
            let log = log.borrow();
            id.and_then(|id| Some(draw(&log, id, &log.get(id)?))).unwrap_or_else(|| ().into_any())
        };
        let select =
            move |row| _ = untrack(|| self.id_at(row)).map(|id| connection.show_frame(id, None));
        let emptiness = move || {
            (self.count() == 0).then(|| match () {
                () if self.is_searching.get() => "Searching…",
                () if !self.choices.text.read().trim().is_empty() => "Nothing passes this filter.",
                () if self.choices.cleared.read().is_some() => "Nothing new yet.",
                () => nothing,
            })
        };
        view! {
            <p class="feed-problem toned error" role="status">{self.problem}</p>
            <div class="pane feed">
                <VirtualList
                    label
                    count=Signal::derive(move || self.count())
                    row
                    row_height=22.0
                    selected=Signal::derive(move || self.row_of(connection.frame.read().as_ref()?.id))
                    on_select=Callback::new(select)
                    follow=self.follow
                    in_view=self.in_view
                />
                <p class="feed-empty muted">{emptiness}</p>
                <button class="feed-latest" hidden=self.follow on:click=move |_| self.follow.set(true)>
                    <Icon glyph=LATEST />
                    "Latest"
                </button>
            </div>
        }
        .into_any()
    }
}
