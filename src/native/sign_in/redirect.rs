//! Sends a person's browser to sign in, and listens on loopback for its return.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::future::ready;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use url::{Host, Url};

use crate::native::cli::output;
use crate::oauth::{Ask, UserAgent, Window, is_answer_to};

const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Browser {
    pub callback: Url,
    pub opens: bool,
    /// A step-up reads the same metadata again.
    pub warned: RefCell<HashSet<String>>,
}

struct Listener {
    socket: TcpListener,
    url: Url,
    opens: bool,
    purpose: String,
}

impl UserAgent for Browser {
    fn warn(&self, text: &str) {
        if self.warned.borrow_mut().insert(text.to_owned()) {
            output::tell(&format!("warning: {text}"));
        }
    }

    fn open(&self, ask: Ask) -> LocalBoxFuture<'_, Result<Box<dyn Window>, String>> {
        Box::pin(async move {
            let mut url = self.callback.clone();
            let address: IpAddr = match url.host() {
                Some(Host::Ipv4(address)) => address.into(),
                Some(Host::Ipv6(address)) => address.into(),
                _ => Ipv4Addr::LOCALHOST.into(),
            };
            let cannot_listen = |error| format!("Cannot listen at {}: {error}.", self.callback);
            let socket = TcpListener::bind((address, url.port().unwrap_or(80))).await;
            let socket = socket.map_err(cannot_listen)?;
            let _ = url.set_port(Some(socket.local_addr().map_err(cannot_listen)?.port()));
            let purpose = match ask.step_up {
                Some(scopes) => format!("To add the scope {:?}", scopes.to_string()),
                None => "To sign in".to_owned(),
            };
            Ok(Box::new(Listener { socket, url, opens: self.opens, purpose }) as Box<dyn Window>)
        })
    }
}

impl Window for Listener {
    fn redirect_uri(&self) -> String {
        self.url.to_string()
    }

    fn visit(&mut self, url: String, state: String) -> LocalBoxFuture<'_, Result<String, String>> {
        Box::pin(async move {
            let _ = writeln!(std::io::stderr(), "{}, open this in a browser:\n{url}", self.purpose);
            if self.opens {
                // Without a browser, the address above is the way.
                let _ = open::that_detached(&url);
            }
            let late = |_| format!("Nobody signed in within {} minutes.", TIMEOUT.as_secs() / 60);
            tokio::time::timeout(TIMEOUT, self.answer(&state)).await.map_err(late)?
        })
    }
}

impl Listener {
    /// Serves connections side by side, since a browser opens some that it never uses.
    async fn answer(&self, state: &str) -> Result<String, String> {
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept() => {
                    let failed = |error| format!("Listening for the browser failed: {error}.");
                    open.push(self.serve(accepted.map_err(failed)?.0, state));
                }
                Some(served) = open.next() => if let Some(query) = served {
                    return Ok(query);
                }
            }
        }
    }

    async fn serve(&self, socket: TcpStream, state: &str) -> Option<String> {
        let answer = std::cell::Cell::new(None);
        let service = service_fn(|request: Request<Incoming>| {
            let query = request.uri().query().unwrap_or_default();
            let (status, text) =
                if request.uri().path() == self.url.path() && is_answer_to(query, state) {
                    answer.set(Some(query.to_owned()));
                    (StatusCode::OK, "The sign-in goes on in the terminal. You can close this tab.")
                } else {
                    (StatusCode::NOT_FOUND, "This is not the answer that mcp-loupe is waiting for.")
                };
            let mut response = Response::new(Full::<Bytes>::from(text));
            *response.status_mut() = status;
            ready(Ok::<_, Infallible>(response))
        });
        let mut http = http1::Builder::new();
        let _ = http.keep_alive(false).serve_connection(TokioIo::new(socket), service).await;
        answer.take()
    }
}
