//! An HTTP server for the hosts on this machine, as `record` and `replay` are.

use std::convert::Infallible;
use std::error::Error;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::header::{HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

/// Also gives the port, which the system chooses if it was 0.
pub async fn listen(port: u16) -> Result<(TcpListener, u16), String> {
    let cannot_listen = |error| format!("cannot listen on 127.0.0.1:{port}: {error}");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot_listen)?;
    let port = listener.local_addr().map_err(cannot_listen)?.port();
    Ok((listener, port))
}

pub async fn serve<B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static>(
    listener: TcpListener,
    answer: impl AsyncFn(Request<Incoming>) -> Response<B> + 'static,
) -> Infallible {
    let answer = Rc::new(answer);
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Probably out of file descriptors, which closing connections will free.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        _ = socket.set_nodelay(true);
        let answer = answer.clone();
        let service = service_fn(move |request| {
            let answer = answer.clone();
            async move { Ok::<_, Infallible>(answer(request).await) }
        });
        let mut http = http1::Builder::new();
        tokio::task::spawn_local(
            http.auto_date_header(false).serve_connection(TokioIo::new(socket), service),
        );
    }
}

/// Gives our origin as this host spells it. Any web page can send requests to loopback.
pub fn admit(Parts { headers, uri, .. }: &Parts, own_port: u16) -> Result<String, &'static str> {
    let mut hosts = headers.get_all(HOST).iter().map(|it| it.to_str().unwrap_or_default());
    let host = hosts.next().filter(|_| hosts.next().is_none()).unwrap_or_default();
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    if !is_own_name(name) || port != own_port.to_string() || uri.authority().is_some() {
        return Err("This Host is not Loupe's. Use the URL that it printed.");
    }
    let own = format!("http://{host}");
    // A browser names no origin for a picture or a frame.
    let is_from_page =
        headers.get("sec-fetch-site").is_some_and(|it| it == "cross-site" || it == "same-site");
    if is_from_page || headers.get_all(ORIGIN).iter().any(|origin| *origin != *own) {
        return Err("A request from another origin is refused.");
    }
    Ok(own)
}

pub fn is_own_name(name: &str) -> bool {
    name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")
}
