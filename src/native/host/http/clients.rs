//! Which of the library's clients carries a request, and through which proxy.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, ClientBuilder};
use tokio::net::lookup_host;
use tokio::time::timeout;
use url::Url;

use super::{failure, tls};
use crate::wire::address::{is_private, names_loopback};
use crate::wire::seam::{HttpRequest, RouteCause, RouteError};

/// Node and uvicorn drop an idle connection after five seconds, and a request can race with that.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);
/// Where only the proxy can resolve names, our own look-up may never be answered.
const LOOK_UP_BESIDE_PROXY: Duration = Duration::from_secs(2);

thread_local! {
    static CLIENTS: RefCell<HashMap<Kind, Client>> = RefCell::default();
    /// What the library consults too: the environment, then the system's settings.
    static PROXIES: Matcher = Matcher::from_system();
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    is_proxied: bool,
    trusted_fingerprint: Option<String>,
}

/// The proxy's host and port, if one applies. This machine is never reached through one.
pub fn proxy_for(url: &Url) -> Option<String> {
    let uri = url.origin().ascii_serialization().parse().ok().filter(|_| !names_loopback(url))?;
    let proxy = PROXIES.with(|proxies| proxies.intercept(&uri))?;
    Some(proxy.uri().authority()?.to_string())
}

pub async fn client_for(
    request: &HttpRequest,
    url: &Url,
    is_proxied: bool,
) -> Result<Client, RouteError> {
    let kind = Kind { is_proxied, trusted_fingerprint: request.trusted_fingerprint.clone() };
    if request.public_only {
        let addresses = public_addresses(url, is_proxied).await?;
        if !is_proxied {
            // It connects only to what was checked, whatever the name resolves to later.
            let host = url.host_str().unwrap_or_default();
            return build(kind.builder()?.resolve_to_addrs(host, &addresses));
        }
    }
    CLIENTS.with_borrow_mut(|clients| match clients.get(&kind) {
        Some(client) => Ok(client.clone()),
        None => {
            let client = build(kind.builder()?)?;
            Ok(clients.entry(kind).or_insert(client).clone())
        }
    })
}

/// Empty for a name that is left to the proxy.
async fn public_addresses(url: &Url, is_proxied: bool) -> Result<Vec<SocketAddr>, RouteError> {
    let host = url.host_str().unwrap_or_default();
    let look_up = lookup_host(failure::peer(url));
    let addresses: Vec<_> = if is_proxied {
        timeout(LOOK_UP_BESIDE_PROXY, look_up).await.into_iter().flatten().flatten().collect()
    } else {
        look_up.await.map_err(|_| failure::not_resolved(host))?.collect()
    };
    if let Some(address) = addresses.iter().map(SocketAddr::ip).find(|ip| is_private(*ip)) {
        let message = format!(
            "A public server pointed Loupe to {host}, which is at the private address {address}. \
             Nothing was sent there."
        );
        return Err(RouteError::new(RouteCause::Refused, message));
    }
    Ok(addresses)
}

impl Kind {
    fn builder(&self) -> Result<ClientBuilder, RouteError> {
        let tls = tls::config(self.trusted_fingerprint.clone());
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .pool_idle_timeout(IDLE_CONNECTION)
            .tls_backend_preconfigured(tls.map_err(|error| failure::of_set_up(&error))?);
        Ok(if self.is_proxied { builder } else { builder.no_proxy() })
    }
}

fn build(builder: ClientBuilder) -> Result<Client, RouteError> {
    builder.build().map_err(|error| failure::of_set_up(&error))
}
