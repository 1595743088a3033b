//! A comparison, by class, with the old and the new side by side.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::jobs;
use crate::audit::baseline::change::{Change, Class, Comparison, Piece};
use crate::audit::report::Format;
use crate::audit::report::escape::{code_spans, line, lines};
use crate::ui::format;
use crate::ui::widgets::{Badge, Empty, Glyph, Icon, Tone, download, or_toast};

/// How many changes of a class are added to the page at a time.
const PAGE: usize = 25;
const FORMATS: [(&str, Format, &str, &str); 4] = [
    ("Markdown", Format::Markdown, "md", "text/markdown"),
    ("HTML", Format::Html, "html", "text/html"),
    ("JSON", Format::Json, "json", "application/json"),
    ("Text", Format::Text, "txt", "text/plain"),
];

type Row = (Change, [Vec<Piece>; 2]);

/// `baseline` says where the old side came from.
#[component]
pub fn Changes(comparison: Arc<Comparison>, baseline: String) -> impl IntoView {
    let classes =
        Class::ALL.into_iter().filter(|class| comparison.of_class(*class).next().is_some());
    let classes = classes.map(|class| view! { <OfClass comparison=comparison.clone() class /> });
    let classes = classes.collect_view();
    let not_compared = comparison.not_compared.iter();
    let not_compared =
        not_compared.map(|it| view! { <p class="hint">{format!("Not compared: {it}")}</p> });
    let not_compared = not_compared.collect_view();
    let incomplete = comparison.incomplete.iter();
    let incomplete =
        incomplete.map(|it| view! { <p class="notice warning">{line(it)}</p> }).collect_view();
    let is_same = comparison.changes.is_empty() && comparison.incomplete.is_empty();
    let unchanged = is_same.then(|| {
        view! { <Empty title="The same">"All that was compared is unchanged."</Empty> }
    });
    let extent = comparison.extent();
    let summary = comparison.summary();
    view! {
        <section class="stack" aria-label="Changes">
            <div class="row wrap">
                <h2>{summary}</h2>
                <span class="muted grow truncate">{format!("against: {}", line(&baseline))}</span>
                <Download comparison />
            </div>
            {incomplete}
            <p class="hint">{extent}</p>
            {not_compared}
            {unchanged}
            {classes}
        </section>
    }
}

#[component]
fn Download(comparison: Arc<Comparison>) -> impl IntoView {
    let chosen = StoredValue::new(0);
    let choose = move |event| {
        let label = event_target_value(&event);
        chosen.set_value(FORMATS.iter().position(|it| it.0 == label).unwrap_or(0));
    };
    let hand_over = move |_| {
        let ((_, format, extension, media_type), comparison) =
            (FORMATS[chosen.get_value()], comparison.clone());
        spawn_local(async move {
            if let Some(text) = or_toast(jobs::report(comparison, format).await) {
                download(&format!("changes.{extension}"), media_type, text.as_bytes());
            }
        });
    };
    view! {
        <div class="row baseline-download">
            <select aria-label="Format of the changes" on:change=choose>
                {FORMATS.iter().map(|it| view! { <option>{it.0}</option> }).collect_view()}
            </select>
            <button on:click=hand_over><Icon glyph=Glyph::DOWNLOAD />"Download changes"</button>
        </div>
    }
}

#[component]
fn OfClass(comparison: Arc<Comparison>, class: Class) -> impl IntoView {
    let tone = match class {
        Class::Breaking => Tone::Error,
        Class::Review => Tone::Warning,
        Class::Wording => Tone::Accent,
        Class::Compatible => Tone::Ok,
    };
    let total = comparison.of_class(class).count();
    let servers = [("Before", &comparison.old_server), ("Now", &comparison.new_server)];
    let [old, new] = servers.map(|(side, server)| format!("{side}: {}", line(server)));
    let (pages, asked) = (RwSignal::new(Vec::<(usize, Vec<Row>)>::new()), RwSignal::new(0));
    let more = Callback::new(move |()| {
        let first = asked.get_untracked();
        asked.set(first + PAGE);
        let changes: Vec<_> = comparison.of_class(class).skip(first).take(PAGE).cloned().collect();
        spawn_local(async move {
            let sides = or_toast(jobs::mark(changes.clone()).await).unwrap_or_default();
            let sides = sides.into_iter().chain(std::iter::repeat_with(Default::default));
            pages.try_update(|pages| pages.push((first, changes.into_iter().zip(sides).collect())));
        });
    });
    more.run(());
    let rest = move || total.saturating_sub(asked.get());
    view! {
        <section class="change-class" aria-label=format!("Changes: {}", class.name())>
            <header>
                <div class="row">
                    <Badge tone>{format!("{} {}", format::count(total), class.name())}</Badge>
                    <span class="muted">{class.meaning()}</span>
                </div>
                <div class="change-sides muted">
                    <span class="truncate">{old}</span>
                    <span class="truncate">{new}</span>
                </div>
            </header>
            <ul>
                <For each=move || pages.get() key=|(first, _)| *first let((_, rows))>
                    {rows.into_iter().map(row).collect_view()}
                </For>
            </ul>
            <button class="link" hidden=move || rest() == 0 on:click=move |_| more.run(())>
                {move || format!("Show more of the other {}", format::count(rest()))}
            </button>
        </section>
    }
}

fn row((change, [before, after]): Row) -> impl IntoView {
    let span = |(text, is_code): (&str, bool)| match is_code {
        true => view! { <code>{line(text)}</code> }.into_any(),
        false => line(text).into_any(),
    };
    let message = code_spans(&change.message).into_iter().map(span).collect_view();
    let sides = (!before.is_empty() || !after.is_empty()).then(|| {
        view! { <div class="change-sides">{side(before, Tone::Error)}{side(after, Tone::Ok)}</div> }
    });
    view! {
        <li class="change">
            <p><strong>{line(&change.subject)}</strong>" "{message}</p>
            {sides}
        </li>
    }
}

/// Invisible characters are spelled out, or a change in them would look like none.
fn side(pieces: Vec<Piece>, tone: Tone) -> AnyView {
    if pieces.is_empty() {
        return view! { <div class="change-absent muted">"Nothing"</div> }.into_any();
    }
    let piece = |(text, differs): Piece| match differs {
        true => view! { <mark>{lines(&text)}</mark> }.into_any(),
        false => lines(&text).into_any(),
    };
    let pieces = pieces.into_iter().map(piece).collect_view();
    view! { <pre class=tone.class() tabindex="0">{pieces}</pre> }.into_any()
}
