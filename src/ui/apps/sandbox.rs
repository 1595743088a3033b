//! The frame that holds an app (static/sandbox.html), and the record of what crosses it.

use js_sys::{Function, Object, Reflect};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, HtmlIFrameElement, MessageEvent};

use crate::log::frame::{Frame, FrameId, Kind};
use crate::log::store::SharedLog;
use crate::web::host::runtime;
use crate::wire::envelope::Envelope;

pub const FROM_APP: &str = "app → host";
const TO_APP: &str = "host → app";

/// A request and its frame, for its answer.
#[derive(Clone)]
pub struct Asked {
    pub id: String,
    pub method: String,
    pub frame: FrameId,
}

pub struct Sandbox {
    pub element: HtmlIFrameElement,
    log: SharedLog,
}

impl Sandbox {
    pub fn open(holder: &Element, log: SharedLog) -> Result<Self, JsValue> {
        let element: HtmlIFrameElement = document().create_element("iframe")?.unchecked_into();
        // Never allow-same-origin: the file comes from the page's own host.
        element.set_attribute("sandbox", "allow-scripts allow-forms")?;
        element.set_title("App");
        element.set_src("sandbox.html");
        holder.append_child(&element)?;
        Ok(Self { element, log })
    }

    pub fn on_load(&self, work: impl FnOnce() + 'static) {
        let element = self.element.clone();
        let listener = Closure::once_into_js(move || {
            element.set_onload(None);
            work();
        });
        self.element.set_onload(Some(listener.unchecked_ref()));
    }

    /// The text of a message, if it came from this frame.
    pub fn text_of(&self, event: &MessageEvent) -> Option<String> {
        let is_ours = Object::is(&event.source()?.into(), &self.element.content_window()?.into());
        is_ours.then(|| event.data().as_string())?
    }

    pub fn load(&self, html: &str, policy: &str) {
        let app = Object::new();
        for (name, value) in [("html", html), ("policy", policy)] {
            _ = Reflect::set(&app, &name.into(), &value.into());
        }
        self.post(&app);
        let note = format!("The app runs under this Content-Security-Policy: {policy}");
        self.log.borrow_mut().note(runtime().now(), &note);
    }

    pub fn send(&self, text: &str, answering: Option<&Asked>) -> FrameId {
        self.post(&text.into());
        self.record(TO_APP, text, Envelope::scan(text).as_ref(), answering)
    }

    /// A frame without an origin can be addressed in no narrower way.
    fn post(&self, message: &JsValue) {
        if let Some(window) = self.element.content_window() {
            _ = window.post_message(message, "*");
        }
    }

    /// The frames are local ones, since they never reach the server.
    pub fn record(
        &self,
        way: &str,
        text: &str,
        message: Option<&Envelope>,
        answering: Option<&Asked>,
    ) -> FrameId {
        let kind = message.map_or(Kind::Stray, |message| message.shape.into());
        let own_method = message.and_then(|message| message.method.as_deref());
        let mut log = self.log.borrow_mut();
        let id = log.push(Frame {
            time: runtime().now(),
            kind,
            flaws: message.map(|message| message.flaws).unwrap_or_default(),
            failed: kind == Kind::Error,
            method: own_method.or(answering.map(|asked| &*asked.method)).unwrap_or_default(),
            subject: way,
            rpc_id: message.and_then(|message| message.id).unwrap_or_default(),
            raw: text.as_bytes(),
            body: text.as_bytes(),
            partner: answering.map(|asked| asked.frame),
            ..Frame::default()
        });
        if let Some(asked) = answering {
            log.pair(asked.frame, id);
        }
        id
    }

    /// Moves it out of a view that is about to go, with the app still running. False in a browser
    /// that cannot.
    pub fn set_aside(&self) -> bool {
        self.element.set_hidden(true);
        document().body().is_some_and(|body| {
            let move_before = Reflect::get(&body, &"moveBefore".into());
            let move_before = move_before.and_then(JsCast::dyn_into::<Function>);
            move_before.and_then(|it| it.call2(&body, &self.element, &JsValue::NULL)).is_ok()
        })
    }
}
