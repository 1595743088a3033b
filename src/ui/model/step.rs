//! One reply of the model: its words, its cost and its calls.

use leptos::prelude::*;
use serde_json::json;

use super::call;
use super::chat::{Chat, Entry, Step};
use crate::audit::testing::Request;
use crate::audit::testing::ask::Ask;
use crate::audit::testing::draft::{Answer, Draft};
use crate::model::{Part, Reply};
use crate::ui::content::{TextView, visible};
use crate::ui::{format, testing};

pub fn view(chat: Chat, step: Step) -> AnyView {
    let text = move || {
        let text = step.text.get();
        (!text.trim().is_empty()).then(|| view! { <TextView text label="The model's words" /> })
    };
    let facts = move || match &*step.end.read() {
        None => view! { <span class="spinner" role="img" aria-label="Waiting for the model" /> }
            .into_any(),
        Some(Ok(reply)) => view! { <span class="hint">{cost(reply)}</span> }.into_any(),
        Some(Err(_)) => ().into_any(),
    };
    let problem = move || {
        match step.end.get()? {
        Ok(reply) => Some(view! { <p class="notice warning">{format!("It may be incomplete: {}.", reply.shortfall()?)}</p> }.into_any()),
        Err(sentence) => {
            let rest = (!step.text.read().is_empty()).then_some(" The words above are left out of the conversation.");
            Some(view! { <p class="notice error prose" role="alert">{visible(&sentence)}{rest}</p> }.into_any())
        }
    }
    };
    let answered_over = move || {
        let failures = step.answered_over.get();
        (!failures.is_empty()).then(|| {
            view! {
                <p class="notice warning" role="status">
                    <strong>"The model answered over an error: "</strong>
                    {failures.join("; ")}". Check whether its answer says so."
                </p>
            }
        })
    };
    let save = move || {
        let test = as_test(chat, step)?;
        let save = move |_| testing::save(chat.connection, test.clone());
        Some(
            view! { <button class="quiet" title="Expect this choice for this question" on:click=save>"Save as test"</button> },
        )
    };
    view! {
        <article class="chat-entry">
            <div class="row wrap">
                <h3 class="eyebrow truncate">{format::name(&step.author.read_value().0)}</h3>
                {facts}
                <span class="grow" />
                {save}
            </div>
            {text}
            {problem}
            <For each=move || step.calls.get().into_iter().enumerate() key=|(at, _)| *at children=move |(_, it)| call::view(chat, it) />
            {answered_over}
        </article>
    }
    .into_any()
}

fn cost(reply: &Reply) -> String {
    let tokens = match (reply.input_tokens, reply.output_tokens) {
        (Some(input), Some(output)) => {
            format!(
                "{} tokens in, {} out",
                format::count(input as usize),
                format::count(output as usize)
            )
        }
        _ => "no count of tokens".to_owned(),
    };
    format!("{tokens} · {}", format::duration(reply.elapsed))
}

/// A test asks one question, so only a conversation's first choice can be one.
fn as_test(chat: Chat, step: Step) -> Option<Draft> {
    let entries = chat.entries.read();
    let is_whole = |(_, entry): &&(u32, Entry)| !matches!(entry, Entry::Step(it) if matches!(*it.end.read(), Some(Err(_))));
    let mut whole = entries.iter().filter(is_whole);
    let ((_, Entry::Given(message)), (_, Entry::Step(first))) = (whole.next()?, whole.next()?)
    else {
        return None;
    };
    let ([Part::Text(question)], true) = (message.parts.as_slice(), first.end == step.end) else {
        return None;
    };
    step.end.read().as_ref()?;
    let draft = |tool| {
        Draft::of(Request::Ask(Ask { question: question.clone(), tool, min_pass_rate: 1.0 }))
    };
    match step.calls.get().as_slice() {
        [] => Some(draft(None)),
        [call] => {
            let (tool, input) = (call.tool.get_value()?, call.asked.read_value().input().ok()?);
            let first = Some(Answer::Result(json!({ "arguments": input.value() }).into()));
            Some(Draft { first, ..draft(Some(tool)) })
        }
        _ => None,
    }
}
