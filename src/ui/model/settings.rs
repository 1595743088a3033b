//! Naming a model. Nothing is sent from here.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::chat::Chat;
use crate::model::{Api, Endpoint};
use crate::ui::state::{ModelSettings, origin_of};

/// Each fills in the URL, and contacts nobody.
const PROVIDERS: [(&str, &str); 8] = [
    ("Ollama", "http://127.0.0.1:11434/v1"),
    ("llama.cpp", "http://127.0.0.1:8080/v1"),
    ("OpenAI", "https://api.openai.com/v1"),
    ("Anthropic", "https://api.anthropic.com/v1"),
    ("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("DeepSeek", "https://api.deepseek.com/v1"),
    ("Qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    ("OpenRouter", "https://openrouter.ai/api/v1"),
];

pub fn form(chat: Chat, is_editing: RwSignal<bool>) -> AnyView {
    let (app, choice) = (chat.connection.app, chat.connection.app.model);
    let before = choice.settings.get();
    let is_named = before.is_some();
    let settings = RwSignal::new(before.unwrap_or_default());
    let key = RwSignal::new(choice.key_for(&settings.read().url));
    let stores_key = RwSignal::new(choice.is_key_stored(&settings.read().url));
    let lacks_key = is_named && choice.endpoint().is_none();
    let problem = RwSignal::new(lacks_key.then_some("The API key was not kept. Type it again."));
    // The origin that the key in the field is for. One typed before any URL is for the first.
    let keyed = StoredValue::new(is_named.then(|| origin_of(&settings.read().url)));
    let set_url = move |url: String| {
        let known = untrack(|| choice.key_for(&url));
        if keyed
            .read_value()
            .as_ref()
            .map_or(!known.is_empty(), |origin| *origin != origin_of(&url))
        {
            keyed.set_value(Some(origin_of(&url)));
            stores_key.set(choice.is_key_stored(&url));
            key.set(known);
        }
        let mut settings = settings.write();
        if Api::usual_at(&url) != Api::usual_at(&settings.url) {
            settings.api = Api::usual_at(&url);
        }
        settings.url = url;
    };
    let set_key = move |event| {
        let url = settings.read_untracked().url.clone();
        keyed.set_value((!url.is_empty()).then(|| origin_of(&url)));
        key.set(event_target_value(&event));
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let (settings, key): (ModelSettings, _) = (settings.get_untracked(), key.get_untracked());
        match Endpoint::new(settings.api, &settings.url, &settings.name, &key) {
            Err(sentence) => problem.set(Some(sentence)),
            Ok(_) => {
                chat.stop();
                let settings = ModelSettings { needs_key: !key.trim().is_empty(), ..settings };
                choice.choose(settings, key, stores_key.get_untracked());
                is_editing.set(false);
            }
        }
    };
    let forget = move |_| {
        chat.stop();
        choice.forget();
        settings.set(ModelSettings::default());
        key.set(String::new());
        is_editing.set(false);
    };
    let provider = |(name, url): (&'static str, &'static str)| {
        view! { <button type="button" class="link" on:click=move |_| set_url(url.to_owned())>{name}</button> }
    };
    let set_api = move |event| {
        settings.write().api =
            if event_target_value(&event) == "anthropic" { Api::Anthropic } else { Api::OpenAi };
    };
    let has_none = move || choice.settings.read().is_none();
    view! {
        <div class="scroll pad">
            <form class="chat stack" aria-label="Model settings" on:submit=submit>
                <h2>"Try this server with a model"</h2>
                <p>
                    "Name an endpoint of your own. When you send a message, it gets the conversation, this server's instructions and tool definitions, and each tool's result. Nothing is sent before that."
                </p>
                <div class="chat-fields">
                    <label class="field">
                        <span>"Base URL"</span>
                        <input class="mono" autocomplete="off" spellcheck="false" placeholder="http://127.0.0.1:11434/v1"
                            prop:value=move || settings.read().url.clone() on:input=move |event| set_url(event_target_value(&event)) />
                    </label>
                    <label class="field">
                        <span>"API"</span>
                        <select on:change=set_api>
                            <option value="openai" prop:selected=move || settings.read().api == Api::OpenAi>"OpenAI's chat completions"</option>
                            <option value="anthropic" prop:selected=move || settings.read().api == Api::Anthropic>"Anthropic's messages"</option>
                        </select>
                    </label>
                </div>
                <div class="row wrap hint">"Fill in the URL of" {PROVIDERS.into_iter().map(provider).collect_view()}</div>
                <div class="chat-fields">
                    <label class="field">
                        <span>"Model name"</span>
                        <input class="mono" autocomplete="off" spellcheck="false"
                            prop:value=move || settings.read().name.clone() on:input=move |event| settings.write().name = event_target_value(&event) />
                    </label>
                    <label class="field">
                        <span>"API key"</span>
                        <input type="password" autocomplete="off" placeholder="None for a local model" prop:value=move || key.get() on:input=set_key />
                    </label>
                </div>
                <label class="check">
                    <input type="checkbox" prop:checked=move || stores_key.get() on:change=move |event| stores_key.set(event_target_checked(&event)) />
                    "Keep the key in this browser, unencrypted. Otherwise it lasts until a reload"
                </label>
                <label class="check" hidden=move || app.bridge.read().is_none()>
                    <input type="checkbox" prop:checked=move || !settings.read().is_direct
                        on:change=move |event| settings.write().is_direct = !event_target_checked(&event) />
                    "Go through the bridge, which needs no CORS"
                </label>
                {move || problem.get().map(|it| view! { <p class="notice error" role="alert">{it}</p> })}
                <div class="row wrap">
                    <button class="primary">"Use this model"</button>
                    <button type="button" hidden=move || has_none() || lacks_key on:click=move |_| is_editing.set(false)>"Cancel"</button>
                    <span class="grow" />
                    <button type="button" class="quiet" hidden=has_none on:click=forget>"Forget it, and every key"</button>
                </div>
            </form>
        </div>
    }
    .into_any()
}
