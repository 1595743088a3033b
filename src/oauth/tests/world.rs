//! A scripted network and person for the tests. Nothing here opens a socket.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::log::frame::FrameId;
use crate::oauth::*;
use crate::wire::seam::{Headers, HttpHead, HttpRequest, RouteCause, RouteError};

pub const SERVER: &str = "https://mcp.test/v1/mcp";
pub const RESOURCE_URL: &str = "https://mcp.test/.well-known/oauth-protected-resource/v1/mcp";
pub const ISSUER: &str = "https://id.test";
pub const ISSUER_URL: &str = "https://id.test/.well-known/oauth-authorization-server";
pub const TOKEN_URL: &str = "https://id.test/token";
pub const REGISTER_URL: &str = "https://id.test/register";

pub type Form = HashMap<String, String>;

fn form(bytes: &[u8]) -> Form {
    form_urlencoded::parse(bytes).into_owned().collect()
}

#[derive(Default)]
pub struct Person {
    pub declines: RefCell<bool>,
    pub redirect_uri: RefCell<String>,
    /// The query to come back with, where `STATE` stands for the state that was sent.
    pub answer: RefCell<String>,
    pub asked: RefCell<Vec<Ask>>,
    pub visits: RefCell<Vec<Form>>,
}

impl UserAgent for Rc<Person> {
    fn open(&self, ask: Ask) -> LocalBoxFuture<'_, Result<Box<dyn Window>, String>> {
        self.asked.borrow_mut().push(ask);
        Box::pin(async {
            // A person takes time, during which other requests are refused.
            futures_util::pending!();
            if *self.declines.borrow() {
                return Err("Declined.".to_owned());
            }
            Ok(Box::new(self.clone()) as Box<dyn Window>)
        })
    }
}

impl Window for Rc<Person> {
    fn redirect_uri(&self) -> String {
        self.redirect_uri.borrow().clone()
    }

    fn visit(&mut self, url: String, state: String) -> LocalBoxFuture<'_, Result<String, String>> {
        let url = Url::parse(&url).unwrap();
        self.visits.borrow_mut().push(form(url.query().unwrap().as_bytes()));
        Box::pin(async move { Ok(self.answer.borrow().replace("STATE", &state)) })
    }
}

pub struct World {
    pub account: Account,
    pub person: Rc<Person>,
    /// Any other URL gives 404. Status 0 stands for a fetch that a browser failed.
    pages: RefCell<HashMap<String, (u16, Value)>>,
    pub sent: RefCell<Vec<(HttpRequest, Vec<u8>)>>,
    pub concealed: RefCell<Vec<String>>,
    pub notes: RefCell<Vec<String>>,
}

impl Web for World {
    fn send(&self, request: HttpRequest, body: Vec<u8>) -> LocalBoxFuture<'_, WebResponse> {
        let page = self.pages.borrow().get(&request.url).cloned();
        self.sent.borrow_mut().push((request, body));
        let response = match page.unwrap_or((404, Value::Null)) {
            (0, _) => Err(RouteError::new(RouteCause::Opaque, "Failed to fetch")),
            (status, json) => {
                Ok((HttpHead { status, ..HttpHead::default() }, json.to_string().into()))
            }
        };
        let frame = Some(FrameId(self.sent.borrow().len() as u32));
        Box::pin(async move { WebResponse { frame, response } })
    }

    fn now(&self) -> Duration {
        Duration::from_secs(1_000)
    }

    fn note(&self, text: &str) -> FrameId {
        self.notes.borrow_mut().push(text.to_owned());
        FrameId(0)
    }

    fn conceal(&self, secret: &str) {
        self.concealed.borrow_mut().push(secret.to_owned());
    }
}

pub fn issuer_metadata(issuer: &str) -> Value {
    json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "code_challenge_methods_supported": ["S256"],
    })
}

pub fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = Box::pin(future);
    (0..100).find_map(|_| (&mut future).now_or_never()).expect("the flow never ends")
}

impl World {
    /// A public server and issuer that do everything right.
    pub fn new(settings: Settings) -> Self {
        let world = Self {
            account: Account::new(Url::parse(SERVER).unwrap(), settings, Box::new(|| ())),
            person: Rc::default(),
            pages: RefCell::default(),
            sent: RefCell::default(),
            concealed: RefCell::default(),
            notes: RefCell::default(),
        };
        world.person.redirect_uri.replace("http://127.0.0.1:6274/sign-in.html".to_owned());
        world.person.answer.replace("code=the-code&state=STATE".to_owned());
        world.serve(
            RESOURCE_URL,
            200,
            json!({ "resource": SERVER, "authorization_servers": [ISSUER] }),
        );
        world.serve_issuer(ISSUER);
        world
    }

    pub fn serve_issuer(&self, issuer: &str) {
        let metadata_url = format!("{issuer}/.well-known/oauth-authorization-server");
        self.serve(&metadata_url, 200, issuer_metadata(issuer));
        self.serve(
            &format!("{issuer}/register"),
            201,
            json!({ "client_id": format!("at {issuer}") }),
        );
        let tokens =
            json!({ "access_token": "access-1", "refresh_token": "refresh-1", "expires_in": 60 });
        self.serve(&format!("{issuer}/token"), 200, tokens);
    }

    pub fn serve(&self, url: &str, status: u16, json: Value) {
        self.pages.borrow_mut().insert(url.to_owned(), (status, json));
    }

    pub fn amend(&self, url: &str, member: &str, value: Value) {
        self.pages.borrow_mut().get_mut(url).unwrap().1[member] = value;
    }

    pub fn refusal(&self, status: u16, header: &str, attempt: u32) -> Refusal {
        let headers = Headers(vec![("WWW-Authenticate".to_owned(), header.to_owned())]);
        let head = HttpHead { status, headers, ..HttpHead::default() };
        Refusal {
            head,
            body: String::new(),
            sent: self.account.authorization(),
            attempt,
            frame: None,
        }
    }

    pub fn refuse(&self, status: u16, header: &str, attempt: u32) -> bool {
        finish(self.account.recover(self, &self.person, &self.refusal(status, header, attempt)))
    }

    pub fn sign_in(&self) {
        assert!(self.refuse(401, "Bearer", 0), "{:?}", self.account.failure());
    }

    pub fn failed_sign_in(&self) -> Failure {
        assert!(!self.refuse(401, "Bearer", 0));
        let (failure, last) =
            (self.account.failure().unwrap(), self.account.steps().pop().unwrap());
        assert_eq!((last.outcome, &last.text), (StepOutcome::Failed, &failure.message));
        failure
    }

    /// Does what the page's button does.
    pub fn choose(&self, expected: Choice) {
        assert_eq!(self.failed_sign_in().choice.as_ref(), Some(&expected));
        expected.apply(&mut self.account.settings.borrow_mut());
    }

    pub fn warnings(&self) -> String {
        let steps = self.account.steps().into_iter();
        steps.filter(|step| step.outcome == StepOutcome::Warned).map(|step| step.text).collect()
    }

    pub fn urls(&self) -> Vec<String> {
        self.sent.borrow().iter().map(|(request, _)| request.url.clone()).collect()
    }

    pub fn forms(&self, url: &str) -> Vec<Form> {
        let sent = self.sent.borrow();
        sent.iter().filter(|(request, _)| request.url == url).map(|(_, body)| form(body)).collect()
    }

    pub fn last_visit(&self) -> Form {
        self.person.visits.borrow().last().unwrap().clone()
    }
}
