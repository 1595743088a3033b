//! A tool's structured content, checked against its `outputSchema`.

use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;

use crate::schema::validate::{Unchecked, Validation};
use crate::ui::content::{JsonTree, in_turn, visible};
use crate::ui::form::problem_list;
use crate::ui::widgets::{Badge, Tone};
use crate::web::worker::ask;
use crate::wire::json::Json;
use crate::worker::content::{Job, Output};

pub fn structured(content: Option<Json>, schema: Option<Json>) -> AnyView {
    let Some(content) = content else {
        let text = "The tool declares an outputSchema, but the server sent no structuredContent. \
                    Strict clients reject this result.";
        return schema.map(|_| view! { <p class="notice error">{text}</p> }).into_any();
    };
    let verdict = RwSignal::new(None::<Result<Validation, String>>);
    if let Some(schema) = schema {
        let job = Job::Check { schema, value: content.clone() };
        spawn_local_scoped_with_cancellation(async move {
            match ask(job).await {
                Ok(Output::Validation(given)) => verdict.set(Some(Ok(given))),
                Ok(Output::Markdown(_)) => {}
                Err(cause) => verdict.set(Some(Err(cause.to_string()))),
            }
        });
    }
    let badge = move || {
        let matches = matches!(&*verdict.read(), Some(Ok(Ok(problems))) if problems.is_empty());
        matches.then(|| view! { <Badge tone=Tone::Ok>"matches outputSchema"</Badge> })
    };
    let complaint = move || {
        let (class, text, problems) = match verdict.get()? {
            Ok(Ok(problems)) if problems.is_empty() => return None,
            Ok(Ok(problems)) => {
                let text = "The server's structuredContent does not match its own outputSchema:";
                ("notice error", text.to_owned(), problems)
            }
            Ok(Err(Unchecked::BadSchema(problem))) => {
                let text =
                    "The server's outputSchema is itself invalid, so the result is not checked:";
                ("notice warning", text.to_owned(), vec![problem])
            }
            Ok(Err(cause)) => ("notice", format!("Not checked: {cause}."), Vec::new()),
            Err(cause) => ("notice", format!("Not checked: {cause}."), Vec::new()),
        };
        Some(view! { <div class=class>{visible(&text)}{problem_list(&problems)}</div> })
    };
    let first_fault =
        Signal::derive(move || Some(verdict.get()?.ok()?.ok()?.first()?.pointer.clone()));
    let bytes = content.text().len();
    let tree = move || {
        view! { <JsonTree json=content.clone() label="Structured content" reveal=first_fault /> }
            .into_any()
    };
    view! {
        <div class="block">
            <div class="block-head row">
                <span class="muted facts-line">"structuredContent"</span>
                {badge}
            </div>
            {complaint}
            {in_turn(bytes, tree)}
        </div>
    }
    .into_any()
}
