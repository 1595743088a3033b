//! The host's side of one app's life: the handshake, the tool's input and result, and the end.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{AbortHandle, abortable};
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::{Value, json};

use super::context;
use super::notice::Notice;
use super::sandbox::{Asked, FROM_APP, Sandbox};
use super::{Call, Panel};
use crate::client::Client;
use crate::content::app::AppResource;
use crate::protocol::rpc_error::{RpcError, code};
use crate::ui::state::Connection;
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::json::Json;
use crate::wire::limits::MESSAGE_BYTES;

const OPEN_REQUESTS: usize = 64;
const TEARDOWN_ID: &str = "\"teardown\"";
const TEARDOWN_WAIT: Duration = Duration::from_secs(2);
/// After its frame has loaded, a sandbox that may run at all speaks at once.
const SANDBOX_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Opening,
    Loaded,
    Initialized,
    ResultSent,
    Leaving,
}

pub(super) struct Host {
    pub connection: Connection,
    pub client: Client,
    pub call: Call,
    pub panel: Panel,
    pub app: AppResource,
    /// The destructive tools that the user has refused, so that the app cannot keep asking.
    pub refused: RefCell<Vec<String>>,
    sandbox: Sandbox,
    stage: Cell<Stage>,
    open: RefCell<BTreeMap<String, AbortHandle>>,
    teardown: RefCell<Option<Asked>>,
    listener: RefCell<Option<WindowListenerHandle>>,
}

impl Host {
    /// It runs until [`Self::leave`].
    pub fn start(
        (connection, client): (Connection, Client),
        call: Call,
        panel: Panel,
        app: AppResource,
    ) -> Option<Rc<Self>> {
        let holder = panel.holder.try_get_untracked()??;
        let host = Rc::new(Self {
            sandbox: Sandbox::open(&holder, connection.log()).ok()?,
            connection,
            client,
            call,
            panel,
            app,
            refused: RefCell::default(),
            stage: Cell::default(),
            open: RefCell::default(),
            teardown: RefCell::default(),
            listener: RefCell::default(),
        });
        let hearing = host.clone();
        host.listener.replace(Some(window_event_listener(ev::message, move |event| {
            if let Some(text) = hearing.sandbox.text_of(&event) {
                hearing.clone().hear(&text);
            }
        })));
        let waiting = Rc::downgrade(&host);
        let check = move || {
            if waiting.upgrade().is_some_and(|host| host.stage.get() == Stage::Opening) {
                panel.is_blocked.try_set(true);
            }
        };
        host.sandbox.on_load(move || set_timeout(check, SANDBOX_WAIT));
        Some(host)
    }

    fn hear(self: Rc<Self>, text: &str) {
        if text.len() > MESSAGE_BYTES {
            let limit = MESSAGE_BYTES >> 20;
            return self
                .show(Notice::Problem(format!("A message of over {limit} MiB was dropped")));
        }
        let message = Envelope::scan(text);
        let answers_teardown = message
            .as_ref()
            .is_some_and(|message| message.method.is_none() && message.id == Some(TEARDOWN_ID));
        let answering = if answers_teardown { self.teardown.borrow().clone() } else { None };
        let frame = self.sandbox.record(FROM_APP, text, message.as_ref(), answering.as_ref());
        let Some(message) = message else { return };
        let method = message.method.unwrap_or_default().into_owned();
        let params = message.payload.and_then(|params| Json::parse(params).ok());
        let params = params.map(|it| it.to_value()).filter(Value::is_object).unwrap_or(json!({}));
        match (message.shape, message.id) {
            (Shape::Request, Some(id)) => {
                self.serve(Asked { id: id.to_owned(), method, frame }, params);
            }
            (Shape::Notification, _) => self.note(&method, &params),
            _ if answering.is_some() => self.end(),
            _ => {}
        }
    }

    fn note(self: Rc<Self>, method: &str, params: &Value) {
        match (method.trim_start_matches("ui/notifications/"), self.stage.get()) {
            ("sandbox-proxy-ready", Stage::Opening) => {
                self.stage.set(Stage::Loaded);
                self.panel.is_blocked.try_set(false);
                self.sandbox.load(&self.app.html, &self.app.sites.policy());
            }
            ("sandbox-problem", _) => {
                self.show(Notice::Problem(params["message"].as_str().unwrap_or_default().into()));
            }
            // An app that reloads itself begins again.
            ("initialized", Stage::Loaded | Stage::Initialized | Stage::ResultSent) => {
                self.stage.set(Stage::Initialized);
                let arguments = self.call.params.member("arguments");
                let arguments = arguments.as_ref().map_or("{}", Json::text);
                self.notify(
                    "ui/notifications/tool-input",
                    &format!(r#"{{"arguments":{arguments}}}"#),
                );
                self.send_result();
            }
            (_, Stage::Leaving) => {}
            ("size-changed", _) => {
                if let Some(height) = params["height"].as_f64() {
                    self.panel.height.try_set(height.clamp(0.0, context::TALLEST));
                }
            }
            ("request-teardown", _) => {
                self.show(Notice::Said("The app closed itself.", String::new()));
                self.leave();
            }
            ("notifications/cancelled", _) => {
                let request = self.open.borrow_mut().remove(&params["requestId"].to_string());
                if let Some(request) = request {
                    request.abort();
                }
            }
            _ => {}
        }
    }

    fn serve(self: Rc<Self>, asked: Asked, params: Value) {
        let open = self.open.borrow();
        if open.len() >= OPEN_REQUESTS || open.contains_key(&asked.id) {
            let why =
                format!("An app may have {OPEN_REQUESTS} open requests, each with its own id.");
            return self.reply(&asked, Err(RpcError::new(code::INTERNAL_ERROR, &why)));
        }
        drop(open);
        let (host, id) = (self.clone(), asked.id.clone());
        let (work, handle) = abortable(async move {
            let outcome = host.answer(&asked.method, params).await;
            host.open.borrow_mut().remove(&asked.id);
            host.reply(&asked, outcome);
        });
        self.open.borrow_mut().insert(id, handle);
        spawn_local(async move { _ = work.await });
    }

    fn reply(&self, asked: &Asked, outcome: Result<Json, RpcError>) {
        let (member, json) = outcome.map_or_else(|it| ("error", it.0), |it| ("result", it));
        let text = format!(r#"{{"jsonrpc":"2.0","id":{},"{member}":{}}}"#, asked.id, json.text());
        self.sandbox.send(&text, Some(asked));
    }

    /// An app hears nothing before it has said that it is ready.
    pub fn notify(&self, method: &'static str, params: &str) {
        if self.is_initialized() {
            let text = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#);
            self.sandbox.send(&text, None);
        }
    }

    fn is_initialized(&self) -> bool {
        matches!(self.stage.get(), Stage::Initialized | Stage::ResultSent)
    }

    /// Sends the call's outcome once both it and the app are ready.
    pub fn send_result(&self) {
        if self.stage.get() != Stage::Initialized {
            return;
        }
        match self.call.outcome.try_get_untracked().flatten() {
            Some(Ok(result)) => self.notify("ui/notifications/tool-result", result.text()),
            Some(Err(reason)) => {
                let params = json!({ "reason": reason }).to_string();
                self.notify("ui/notifications/tool-cancelled", &params);
            }
            None => return,
        }
        self.stage.set(Stage::ResultSent);
    }

    pub fn show(&self, notice: Notice) {
        self.panel.notices.try_update(|notices| notice.add_to(notices));
    }

    /// Gives the app a moment, out of sight, to finish its work.
    pub fn leave(self: Rc<Self>) {
        let was_initialized = self.is_initialized();
        if self.stage.replace(Stage::Leaving) == Stage::Leaving {
            return;
        }
        self.panel.is_fullscreen.try_set(false);
        if !(was_initialized && self.sandbox.set_aside()) {
            return self.end();
        }
        let (id, method) = (TEARDOWN_ID.to_owned(), "ui/resource-teardown".to_owned());
        let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{}}}}"#);
        self.teardown.replace(Some(Asked { id, method, frame: self.sandbox.send(&text, None) }));
        set_timeout(move || self.end(), TEARDOWN_WAIT);
    }

    fn end(&self) {
        self.open.take().values().for_each(AbortHandle::abort);
        self.sandbox.element.remove();
        if let Some(listener) = self.listener.take() {
            listener.remove();
        }
    }
}
