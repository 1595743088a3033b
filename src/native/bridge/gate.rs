//! Who may talk to the bridge: the right Host, the exact Origin and the token.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use hyper::header::{HOST, HeaderMap, HeaderName, ORIGIN, SEC_WEBSOCKET_PROTOCOL};
use url::Url;

use crate::wire::codec::TOKEN_PREFIX;

/// Where the browser is sent, with a code behind it.
pub const OPEN_PATH: &str = "/open/";
const CODE_LIFE: Duration = Duration::from_secs(120);

pub struct Gate {
    port: u16,
    token: String,
    pub instance: String,
    code: RefCell<Option<(String, Instant)>>,
    hosted_origins: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    OwnPage,
    HostedPage,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Token,
    /// The token was right, so this is probably the user's own hosted page.
    Origin(String),
}

/// Accepts the address of a hosted page too, and keeps its origin.
pub fn parse_origin(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let origin = url.map(|url| url.origin().ascii_serialization());
    let exact = origin.filter(|origin| !origin.contains('*'));
    exact.ok_or("give one exact origin, such as https://tools.example.com")
}

impl Gate {
    pub fn new(port: u16, hosted_origins: Vec<String>) -> Result<Self, String> {
        Ok(Self {
            port,
            token: random()?,
            instance: random()?,
            code: RefCell::default(),
            hosted_origins,
        })
    }

    /// An address that leads to [`Self::address`] once. Other users can list a browser's command line.
    pub fn one_time_address(&self) -> Result<String, String> {
        let code = random()?;
        self.code.replace(Some((code.clone(), Instant::now())));
        Ok(format!("http://127.0.0.1:{}{OPEN_PATH}{code}", self.port))
    }

    pub fn redeem(&self, given: &str) -> Option<String> {
        let is_it = |(code, made): &mut (String, Instant)| {
            same_secret(given, code) && made.elapsed() < CODE_LIFE
        };
        self.code.borrow_mut().take_if(is_it).map(|_| self.address())
    }

    /// The token is in the fragment, which browsers send to no server.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    /// False for any other name that was pointed at this machine, as in DNS rebinding.
    pub fn knows_host(&self, headers: &HeaderMap) -> bool {
        let host = only(headers, HOST);
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        matches!(name, "127.0.0.1" | "localhost") && port == self.port.to_string()
    }

    /// Judges a request for the socket, whose Host is already known to be ours.
    pub fn admit(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let mut offered = only(headers, SEC_WEBSOCKET_PROTOCOL).split(',');
        let token = offered.find_map(|protocol| protocol.trim().strip_prefix(TOKEN_PREFIX));
        if !token.is_some_and(|token| same_secret(token, &self.token)) {
            return Err(Refusal::Token);
        }
        let origin = only(headers, ORIGIN);
        if origin.strip_prefix("http://") == Some(only(headers, HOST)) {
            Ok(Caller::OwnPage)
        } else if self.hosted_origins.iter().any(|allowed| allowed == origin) {
            Ok(Caller::HostedPage)
        } else {
            Err(Refusal::Origin(origin.to_owned()))
        }
    }
}

fn random() -> Result<String, String> {
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(|error| format!("cannot make a token: {error}"))?;
    Ok(hex::encode(secret))
}

/// A header's value; empty when it is missing or repeated.
fn only(headers: &HeaderMap, name: HeaderName) -> &str {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (Some(value), None) => value.to_str().unwrap_or_default(),
        _ => "",
    }
}

/// Takes as long wherever the two differ.
fn same_secret(given: &str, secret: &str) -> bool {
    let difference = given.bytes().zip(secret.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b));
    given.len() == secret.len() && std::hint::black_box(difference) == 0
}
