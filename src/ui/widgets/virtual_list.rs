//! A list that draws only the rows in view, however many there are.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use leptos::ev::KeyboardEvent;
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::ResizeObserver;

/// Browsers cap an element's height. A longer list maps its length onto this scroll range.
const TALLEST: f64 = 8_000_000.0;
/// Rows drawn beyond each edge, so that scrolling shows no blank.
const SPARE_ROWS: usize = 8;

/// It fills a flex column, and every row has the same height. `row` runs again when a signal that
/// it read changes.
#[component]
pub fn VirtualList(
    label: &'static str,
    #[prop(into)] count: Signal<usize>,
    row: impl Fn(usize) -> AnyView + 'static,
    #[prop(default = 24.0)] row_height: f64,
    /// The list scrolls to it when it changes.
    #[prop(optional, into)]
    selected: Signal<Option<usize>>,
    #[prop(optional)] on_select: Option<Callback<usize>>,
    /// Enter or a double click.
    #[prop(optional)]
    on_activate: Option<Callback<usize>>,
    /// While true the end stays in view. Scrolling away clears it, and scrolling back sets it.
    #[prop(optional)]
    follow: Option<RwSignal<bool>>,
    /// Is told which rows are in view.
    #[prop(optional)]
    in_view: Option<RwSignal<Range<usize>>>,
    /// Lines of text, not options to choose from.
    #[prop(optional)]
    plain: bool,
) -> impl IntoView {
    static LISTS: AtomicU32 = AtomicU32::new(0);
    List {
        id: LISTS.fetch_add(1, Ordering::Relaxed),
        element: NodeRef::new(),
        count: Memo::new(move |_| count.get()),
        selected: Memo::new(move |_| selected.get()),
        row: StoredValue::new_local(Rc::new(row)),
        position: RwSignal::default(),
        viewport: RwSignal::new(0.0),
        row_height,
        on_select,
        on_activate,
        follow,
        plain,
    }
    .view(label, in_view)
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    /// How far down the rows the top edge is.
    offset: f64,
    /// The element's own scroll position, which is less once the range is scaled.
    scroll_top: f64,
}

type DrawRow = Rc<dyn Fn(usize) -> AnyView>;

#[derive(Clone, Copy)]
struct List {
    id: u32,
    element: NodeRef<Div>,
    count: Memo<usize>,
    selected: Memo<Option<usize>>,
    row: StoredValue<DrawRow, LocalStorage>,
    position: RwSignal<Position>,
    viewport: RwSignal<f64>,
    row_height: f64,
    on_select: Option<Callback<usize>>,
    on_activate: Option<Callback<usize>>,
    follow: Option<RwSignal<bool>>,
    plain: bool,
}

impl List {
    fn view(self, label: &'static str, in_view: Option<RwSignal<Range<usize>>>) -> AnyView {
        self.watch_size();
        Effect::new(move || self.keep_place());
        let is_laid_out = Memo::new(move |_| self.viewport.get() > 0.0);
        Effect::new(move || {
            if let Some(index) = self.selected.get()
                && is_laid_out.get()
            {
                untrack(|| self.reveal(index));
            }
        });

        let drawn = Memo::new(move |_| {
            let first = (self.position.get().offset / self.row_height) as usize;
            let end = (first + self.page() + 2 + SPARE_ROWS).min(self.count.get());
            first.saturating_sub(SPARE_ROWS).min(end)..end
        });
        if let Some(in_view) = in_view {
            Effect::new(move || {
                let first = (self.position.get().offset / self.row_height) as usize;
                in_view.set(first..(first + self.page() + 2).min(self.count.get()));
            });
        }
        let top = move || {
            let Position { offset, scroll_top } = self.position.get();
            pixels(drawn.get().start as f64 * self.row_height - offset + scroll_top)
        };
        let active = move || {
            let index = self.selected.get().filter(|index| drawn.get().contains(index));
            if self.plain { None } else { index.map(|index| self.row_id(index)) }
        };
        view! {
            <div
                class="vlist"
                role=if self.plain { "group" } else { "listbox" }
                tabindex="0"
                aria-label=label
                aria-activedescendant=active
                style=("--row-height", pixels(self.row_height))
                node_ref=self.element
                on:scroll=move |_| untrack(|| self.scrolled())
                on:keydown=move |event| untrack(|| self.key_pressed(&event))
            >
                <div class="vlist-range" style:height=move || pixels(self.length().min(TALLEST))>
                    <div class="vlist-window" style:top=top>
                        <For each=move || drawn.get() key=|index| *index let:index>
                            {self.row_view(index)}
                        </For>
                    </div>
                </div>
            </div>
        }
        .into_any()
    }

    fn row_view(self, index: usize) -> impl IntoView {
        let is_option = !self.plain;
        let run = move |callback: Option<Callback<usize>>| _ = callback.map(|it| it.run(index));
        let is_selected = move || (self.selected.get() == Some(index)).to_string();
        // A row can outlive its item for a moment when the list shrinks.
        let exists = Memo::new(move |_| index < self.count.get());
        view! {
            <div
                class="vlist-row"
                id=self.row_id(index)
                role=is_option.then_some("option")
                aria-selected=move || is_option.then(is_selected)
                aria-posinset=is_option.then_some(index + 1)
                aria-setsize=move || is_option.then(|| self.count.get())
                on:click=move |_| run(self.on_select)
                on:dblclick=move |_| run(self.on_activate)
            >
                {move || exists.get().then(|| self.row.get_value()(index))}
            </div>
        }
    }

    fn row_id(self, index: usize) -> String {
        format!("list{}-{index}", self.id)
    }

    fn length(self) -> f64 {
        self.count.get() as f64 * self.row_height
    }

    fn page(self) -> usize {
        (self.viewport.get() / self.row_height) as usize
    }

    fn last_offset(self) -> f64 {
        (self.length() - self.viewport.get()).max(0.0)
    }

    /// Pixels of rows for each pixel of scrolling.
    fn scale(self) -> f64 {
        (self.last_offset() / (TALLEST - self.viewport.get())).max(1.0)
    }

    fn watch_size(self) {
        let measure = Closure::<dyn Fn()>::new(move || {
            if let Some(Some(element)) = self.element.try_get_untracked() {
                untrack(|| self.resize(element.client_height().into()));
            }
        });
        let Ok(observer) = ResizeObserver::new(measure.as_ref().unchecked_ref()) else { return };
        let watcher = StoredValue::new_local((observer, measure));
        Effect::new(move || {
            if let Some(element) = self.element.get() {
                self.viewport.set(element.client_height().into());
                watcher.read_value().0.observe(&element);
            }
        });
        on_cleanup(move || _ = watcher.try_with_value(|(observer, _)| observer.disconnect()));
    }

    /// A selected row that was in view stays in view.
    fn resize(self, height: f64) {
        let first = (self.position.get().offset / self.row_height) as usize;
        let shown = self.selected.get().filter(|at| (first..=first + self.page()).contains(at));
        self.viewport.set(height);
        let is_following = self.follow.is_some_and(|follow| follow.get());
        if let Some(index) = shown
            && height > 0.0
            && !is_following
        {
            self.reveal(index);
        }
    }

    /// Keeps the same rows in view, or the last ones, when the list or its pane changes size.
    fn keep_place(self) {
        let last_offset = self.last_offset();
        // The user may have scrolled since the last scroll event.
        untrack(|| self.scrolled());
        let is_following = self.follow.is_some_and(|follow| follow.get());
        let offset = self.position.get_untracked().offset;
        if is_following || offset > last_offset || self.scale() > 1.0 {
            untrack(|| self.scroll_to(if is_following { last_offset } else { offset }));
        }
    }

    fn scroll_to(self, offset: f64) {
        let Some(element) = self.element.get() else { return };
        // The range must have its new height first, whichever effect runs first.
        if let Some(range) = element.first_element_child() {
            let style = range.unchecked_ref::<web_sys::HtmlElement>().style();
            _ = style.set_property("height", &pixels(self.length().min(TALLEST)));
        }
        let offset = offset.clamp(0.0, self.last_offset());
        element.set_scroll_top((offset / self.scale()).round() as i32);
        self.position.set(Position { offset, scroll_top: element.scroll_top().into() });
    }

    fn scrolled(self) {
        let Some(element) = self.element.try_get().flatten() else { return };
        let scroll_top = f64::from(element.scroll_top());
        if scroll_top == self.position.get().scroll_top {
            return;
        }
        let is_at_end =
            element.scroll_height() - element.client_height() - element.scroll_top() < 2;
        let offset = if is_at_end { self.last_offset() } else { scroll_top * self.scale() };
        let offset = if self.scale() > 1.0 { offset } else { scroll_top };
        self.position.set(Position { offset, scroll_top });
        self.set_following(is_at_end);
    }

    fn set_following(self, is_following: bool) {
        if let Some(follow) = self.follow.filter(|follow| follow.get() != is_following) {
            follow.set(is_following);
        }
    }

    fn reveal(self, index: usize) {
        let top = index as f64 * self.row_height;
        let offset = self.position.get().offset;
        let wanted = offset.max(top + self.row_height - self.viewport.get()).min(top);
        if wanted != offset {
            self.scroll_to(wanted);
            self.set_following(wanted >= self.last_offset());
        }
    }

    fn key_pressed(self, event: &KeyboardEvent) {
        let (Some(on_select), Some(last)) = (self.on_select, self.count.get().checked_sub(1))
        else {
            return;
        };
        if event.ctrl_key() || event.meta_key() || event.alt_key() {
            return;
        }
        let selected = self.selected.get();
        let first_in_view = (self.position.get().offset / self.row_height).ceil() as usize;
        let step = |by: isize| selected.map_or(first_in_view, |at| at.saturating_add_signed(by));
        let index = match event.key().as_str() {
            "ArrowDown" => step(1),
            "ArrowUp" => step(-1),
            "PageDown" => step(self.page() as isize),
            "PageUp" => step(-(self.page() as isize)),
            "Home" => 0,
            "End" => last,
            "Enter" | " " => step(0),
            _ => return,
        };
        let index = index.min(last);
        event.prevent_default();
        self.reveal(index);
        match self.on_activate {
            Some(on_activate) if event.key() == "Enter" && selected.is_some() => {
                on_activate.run(index)
            }
            _ => on_select.run(index),
        }
    }
}

fn pixels(length: f64) -> String {
    format!("{}px", length.round() as i64)
}
