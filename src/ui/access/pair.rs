//! Pairs a hosted page with a bridge on the visitor's machine.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::ui::state::{App, use_app};
use crate::ui::widgets::CopyButton;
use crate::web::host::{Bridge, BridgeAddress};

/// Shows nothing on a bridge's own page.
#[component]
pub fn PairBridge() -> impl IntoView {
    let app = use_app();
    move || match app.bridge.get() {
        None => Some(form(app)),
        Some(bridge) if bridge.address().origin() == window().origin() => None,
        Some(bridge) => Some(paired(app, bridge)),
    }
}

fn form(app: App) -> AnyView {
    let address = RwSignal::new(String::new());
    let problem = RwSignal::new(None::<String>);
    let is_pairing = RwSignal::new(false);
    let pair = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let address = match BridgeAddress::parse(&address.read_untracked()) {
            Ok(address) => address,
            Err(why) => return problem.set(Some(why)),
        };
        problem.set(None);
        is_pairing.set(true);
        spawn_local(async move {
            match Bridge::connect(address).await {
                Ok(bridge) => app.use_bridge(bridge),
                Err(error) => _ = problem.try_set(Some(error.message)),
            }
            is_pairing.try_set(false);
        });
    };
    let command = format!("stdio-bridge --no-open --allow-origin {}", window().origin());
    let copied = command.clone();
    view! {
        <details class="pairing">
            <summary>"Pair this page with a bridge"</summary>
            <form class="stack" on:submit=pair>
                <p>
                    "Run this on your machine. Add the command of a server that this page may start, or "
                    <code>"--allow-commands"</code> " to let it start any."
                </p>
                <div class="row">
                    <pre class="code grow">{command}</pre>
                    <CopyButton label="Copy" text=Callback::new(move |()| copied.clone()) />
                </div>
                <div class="row">
                    <input class="grow mono" aria-label="Bridge address" autocomplete="off" spellcheck="false"
                        placeholder="Paste what it prints: http://127.0.0.1:6274/#token=…"
                        on:input=move |event| address.set(event_target_value(&event)) />
                    <button class="primary" disabled=move || is_pairing.get()>"Pair"</button>
                </div>
                {move || problem.get().map(|why| view! { <p class="notice error" role="alert">{why}</p> })}
                <p class="hint">
                    "When you press Pair, the browser may ask whether this site can reach apps on your device or \
                     your local network. That is the bridge: allow it. Safari never allows it; there, open the \
                     bridge's own address."
                </p>
            </form>
        </details>
    }
    .into_any()
}

fn paired(app: App, bridge: Bridge) -> AnyView {
    let commands = if bridge.welcome().commands_allowed {
        "It lets this page start any command."
    } else {
        "It starts only the servers that it was given."
    };
    let text = format!("Paired with the bridge at {}. {commands}", bridge.address().origin());
    let unpair = move |_| {
        // First, so that its closing is not reported as a fault.
        app.bridge.set(None);
        bridge.unpair();
    };
    view! {
        <div class="notice ok row">
            <p class="grow">{text}</p>
            <button on:click=unpair>"Unpair"</button>
        </div>
    }
    .into_any()
}
