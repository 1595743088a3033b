//! The plain data that crosses between the engine and a host: commands out, events in.

use serde::{Deserialize, Serialize};

pub const CODINGS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];

/// Names one HTTP exchange or one process. The engine picks it and never reuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId(pub u32);

/// Header lines in order. Names compare without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Replaces every line of that name.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.0.push((name.to_owned(), value.into()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }

    /// The content type in lower case, without its parameters. Empty when there is none.
    pub fn media_type(&self) -> String {
        let value = self.get("content-type").unwrap_or_default();
        let essence = value.split(';').next().unwrap_or_default();
        essence.trim().to_ascii_lowercase()
    }
}

/// Whether text is an HTTP token, as a header's name must be.
pub fn is_token(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(allowed)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    /// The URL came from a public server, so it must not lead to a loopback, private or
    /// link-local address. A host that resolves names checks the addresses that it connects to.
    pub public_only: bool,
    /// A redirect comes back as the response. Otherwise a browser follows it, or else the session.
    #[serde(default)]
    pub no_redirect: bool,
    /// No cookie that the server set is sent, and none that the response sets is kept.
    #[serde(default)]
    pub no_cookies: bool,
    /// Of a certificate that the user accepts for this URL's origin, whatever is wrong with it.
    #[serde(default)]
    pub trusted_fingerprint: Option<String>,
}

impl HttpRequest {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self { method: method.to_owned(), url: url.into(), ..Self::default() }
    }

    pub fn with(mut self, header: &str, value: impl Into<String>) -> Self {
        self.headers.set(header, value);
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpHead {
    pub status: u16,
    pub headers: Headers,
    /// Where a browser ended up after redirects. Every other host hands redirects back instead.
    pub followed_to: Option<String>,
    /// The answer came from a loopback, private or link-local address, as far as the host knows.
    pub private_peer: bool,
    /// The request headers that the host set, in place of any of the same name.
    #[serde(default)]
    pub added: Headers,
    /// The body comes with its content coding undone.
    #[serde(default)]
    pub is_decoded: bool,
}

impl HttpHead {
    /// Those that clients undo, in the order in which they were applied. A client ignores any
    /// other, such as the `none` that some servers send to keep a proxy from compressing.
    pub fn content_codings(&self) -> Vec<String> {
        let value = self.headers.get("content-encoding").unwrap_or_default().to_ascii_lowercase();
        let codings = value.split(',').map(|it| it.trim().replace("x-gzip", "gzip"));
        codings.filter(|it| CODINGS.contains(&it.as_str())).take(CODINGS.len()).collect()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The wait that a 429 asks for, if it is short enough to sit out.
    pub fn retry_after(&self) -> Option<std::time::Duration> {
        let seconds = self.headers.get("retry-after")?.trim().parse().ok()?;
        (self.status == 429 && seconds <= 5).then(|| std::time::Duration::from_secs(seconds))
    }

    pub fn is_redirect(&self) -> bool {
        (300..400).contains(&self.status)
    }
}

/// A program to start. `env` adds to what it inherits from the host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    /// Inherit only the few variables that the official SDK clients pass on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clean_env: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Answered by `Head`, any number of `Data` and `End`; or by `End` alone.
    Http { stream: StreamId, request: HttpRequest, body: Vec<u8> },
    /// Answered by any number of `Data` and `Stderr`, then `End`.
    Spawn { stream: StreamId, launch: Launch },
    /// Bytes for a process's stdin.
    Write { stream: StreamId, bytes: Vec<u8> },
    /// Aborts an exchange, after which the host need say nothing more of it; or stops a process
    /// and its descendants, after which the host still reports its `End`.
    Close { stream: StreamId },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Head {
        stream: StreamId,
        head: HttpHead,
    },
    /// Part of a response body, or of a process's stdout.
    Data {
        stream: StreamId,
        bytes: Vec<u8>,
    },
    Stderr {
        stream: StreamId,
        bytes: Vec<u8>,
    },
    /// The last event of a stream.
    End {
        stream: StreamId,
        ending: Ending,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The response body is complete.
    Complete,
    Exited(Exit),
    Failed(RouteError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) => write!(f, "exited with code {code}"),
            (None, Some(signal)) => write!(f, "was ended by signal {signal}"),
            (None, None) => write!(f, "exited"),
        }
    }
}

/// Bytes could not get to the server or back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct RouteError {
    pub cause: RouteCause,
    /// A whole sentence for the user.
    pub message: String,
    /// The one that was not accepted.
    #[serde(default)]
    pub certificate: Option<Box<Certificate>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Certificate {
    pub origin: String,
    /// SHA-256, in pairs of hexadecimal digits with colons between.
    pub fingerprint: String,
}

impl RouteError {
    pub fn new(cause: RouteCause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), certificate: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RouteCause {
    NameNotResolved,
    ConnectionRefused,
    Tls,
    /// The connection broke after it was made.
    Interrupted,
    /// The body is not in the content coding that its head names.
    Undecodable,
    /// The request has a header that browsers do not let a page send.
    ForbiddenHeader,
    /// A browser's fetch failed, and browsers do not say why.
    Opaque,
    CommandNotFound,
    /// The program exists but did not start, or its working folder is missing.
    StartFailed,
    /// The process has left too much of its stdin unread.
    StdinFull,
    /// A guard refused: a command that is not allowed, or a private address.
    Refused,
    /// There is no bridge, it refused the token, or its socket closed.
    BridgeUnavailable,
    Other,
}
