//! The first screen: what this is, and every way to begin.

use leptos::prelude::*;

use super::actions::focus;
use super::header::FIELD;
use super::import;
use super::servers::ServerLists;
use crate::ui::access::PairBridge;
use crate::ui::recording::RecordingList;
use crate::ui::state::{App, Modal, Source, Tab, use_app};
use crate::ui::widgets::{FileButton, Glyph, Icon};

const EXAMPLE_COMMAND: &str = "npx -y @modelcontextprotocol/server-everything";

/// Opens the demo. The flawed one is there to be audited.
pub fn open_demo(app: App, flawed: bool) {
    if let Some(demo) = app.open(Source::Demo { flawed }.into()) {
        demo.tab.set(if flawed { Tab::Audit } else { Tab::Overview });
    }
}

#[component]
pub fn StartScreen() -> impl IntoView {
    let app = use_app();
    let example = move |text: &'static str| {
        let fill = move |_| {
            app.editor.edit(text.to_owned());
            focus(FIELD);
        };
        view! { <button class="example mono" on:click=fill>{text}</button> }
    };
    let commands = move || match app.bridge.get() {
        Some(_) => view! {
            <p>"Type the command that starts it. You see its arguments before anything runs."</p>
            {example(EXAMPLE_COMMAND)}
        }
        .into_any(),
        None => view! {
            <p>"A page cannot start programs, so the small bridge does. Run it in a terminal:"</p>
            <pre class="example">"stdio-bridge node server.js"</pre>
        }
        .into_any(),
    };
    let by_url = view! {
        <p>"Type its URL in the field above. Transport and protocol version are detected."</p>
        {example("http://localhost:3000/mcp")}
    };
    let from_file = view! {
        <p>"Drop a client's configuration or an exported log anywhere on this page."</p>
        <div class="row wrap">
            <button on:click=move |_| app.modal.set(Some(Modal::Import(None)))>"Import servers…"</button>
            <FileButton label="Open a log…" on_file=import::on_file(app) />
        </div>
    };
    view! {
        <div class="scroll">
            <div class="start">
                <section class="hero">
                    <div class="stack">
                        <h2>"See exactly what your MCP server says."</h2>
                        <p>
                            "Try its tools, resources and prompts with every byte in view. Before a release, audit it in one click, without changing its data."
                        </p>
                        <div class="row wrap">
                            <button class="primary" on:click=move |_| open_demo(app, false)>
                                <Icon glyph=Glyph::PLAY />
                                "Try the demo server"
                            </button>
                            <button on:click=move |_| open_demo(app, true)>"Try a flawed one"</button>
                        </div>
                        <p class="hint">"The demo runs inside this page. Loupe sends nothing anywhere but to your server, and to a model if you name one."</p>
                    </div>
                    <Illustration />
                </section>
                <ServerLists />
                <RecordingList />
                <div class="ways">
                    {way(Glyph::LINK, "A server with a URL", by_url.into_any())}
                    {way(TERMINAL, "A local command", commands.into_any())}
                    {way(FILE, "From a file", from_file.into_any())}
                </div>
                <PairBridge />
                <p class="hint keys">
                    <span><kbd>{super::actions::palette_keys()}</kbd> " every command"</span>
                    <span><kbd>"?"</kbd> " shortcuts"</span>
                    <span>{concat!("MCP Loupe ", env!("CARGO_PKG_VERSION"))}</span>
                </p>
            </div>
        </div>
    }
}

const TERMINAL: Glyph = Glyph("M2 3h12v10H2zM4.8 6.2L7 8l-2.2 1.8M8.5 10h2.7");
const FILE: Glyph = Glyph("M3.5 2h5.7l3.3 3.3V14h-9zM9 2v3.5h3.5");

fn way(glyph: Glyph, title: &'static str, body: AnyView) -> AnyView {
    view! {
        <section class="card stack">
            <h3 class="row"><Icon glyph />{title}</h3>
            {body}
        </section>
    }
    .into_any()
}

/// A drawing of the frames pane.
#[component]
fn Illustration() -> impl IntoView {
    const LINES: [(&str, &str, &str, &str); 8] = [
        ("accent", "→", "initialize", ""),
        ("ok", "←", "initialize", "result"),
        ("accent", "→", "notifications/initialized", ""),
        ("accent", "→", "tools/call", "get_order"),
        ("warning lit", "!", "stdout", "not JSON-RPC"),
        ("ok", "←", "tools/call", "result"),
        ("accent", "→", "resources/read", "depot://stock"),
        ("error", "←", "resources/read", "-32002"),
    ];
    let line = |(tone, arrow, method, detail): (&str, &'static str, &'static str, &'static str)| {
        view! {
            <div class=format!("row {tone}")>
                <b class="toned">{arrow}</b>
                <span class="grow">{method}</span>
                <span class="toned">{detail}</span>
            </div>
        }
    };
    view! {
        <div class="illustration mono" aria-hidden="true">{LINES.into_iter().map(line).collect_view()}</div>
    }
}
