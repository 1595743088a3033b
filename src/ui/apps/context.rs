//! What the host tells an app about itself and its surroundings.

use js_sys::{Array, Intl, Object, Reflect};
use leptos::prelude::*;
use serde_json::{Map, Value, json};
use wasm_bindgen::prelude::*;
use web_sys::MediaQueryList;

use super::host::Host;

const VERSION: &str = "2026-01-26";
/// In CSS pixels.
pub const TALLEST: f64 = 4000.0;

/// The result of `ui/initialize`.
pub(super) fn greeting(host: &Host) -> Value {
    let sites = host.app.sites.by_purpose().map(|(purpose, sites)| (purpose.into(), json!(sites)));
    let zone = Intl::DateTimeFormat::new(&Array::new(), &Object::new()).resolved_options();
    let zone = Reflect::get(&zone, &"timeZone".into()).ok().and_then(|zone| zone.as_string());
    let mut context = surroundings(host);
    context["toolInfo"] = json!({ "tool": host.call.tool.json.value() });
    context["availableDisplayModes"] = json!(["inline", "fullscreen"]);
    context["platform"] = "web".into();
    context["locale"] = window().navigator().language().unwrap_or_else(|| "en".into()).into();
    context["timeZone"] = zone.unwrap_or_else(|| "UTC".into()).into();
    json!({
        "protocolVersion": VERSION,
        "hostInfo": { "name": "mcp-loupe", "version": env!("CARGO_PKG_VERSION") },
        "hostCapabilities": {
            "openLinks": {}, "downloadFile": {}, "logging": {},
            "serverTools": {}, "serverResources": {},
            "message": { "text": {} },
            "updateModelContext": { "text": {}, "structuredContent": {} },
            "sandbox": { "permissions": {}, "csp": sites.collect::<Map<_, _>>() },
        },
        "hostContext": context,
    })
}

/// The part of the context that can change.
pub(super) fn surroundings(host: &Host) -> Value {
    let holder = host.panel.holder.try_get_untracked().flatten();
    let (width, height) = holder.map_or((0, 0), |it| (it.client_width(), it.client_height()));
    let mode = display_mode(host);
    let room = match mode {
        "inline" => json!({ "width": width, "maxHeight": TALLEST as u32 }),
        _ => json!({ "width": width, "height": height }),
    };
    let theme = if dark_theme().is_some_and(|query| query.matches()) { "dark" } else { "light" };
    json!({ "theme": theme, "displayMode": mode, "containerDimensions": room })
}

pub(super) fn display_mode(host: &Host) -> &'static str {
    if host.panel.is_fullscreen.try_get_untracked() == Some(true) { "fullscreen" } else { "inline" }
}

fn dark_theme() -> Option<MediaQueryList> {
    window().match_media("(prefers-color-scheme: dark)").ok()?
}

/// Calls `changed` when the theme or the element's size changes, for as long as the view lasts.
pub(super) fn watch(element: &web_sys::Element, changed: impl Fn() + 'static) {
    let changed: js_sys::Function = Closure::<dyn Fn()>::new(changed).into_js_value().into();
    let theme = dark_theme().inspect(|query| query.set_onchange(Some(&changed)));
    let size = web_sys::ResizeObserver::new(&changed).ok().inspect(|it| it.observe(element));
    let watchers = StoredValue::new_local((theme, size));
    on_cleanup(move || {
        if let Some((theme, size)) = watchers.try_get_value() {
            if let Some(query) = theme {
                query.set_onchange(None);
            }
            if let Some(observer) = size {
                observer.disconnect();
            }
        }
    });
}
