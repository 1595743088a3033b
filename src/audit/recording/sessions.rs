//! Tells the sessions of one recording apart, as far as their bytes allow.

use std::collections::HashMap;
use std::sync::Arc;

use super::lists::SeenList;
use crate::log::frame::{Exchange, FrameId};
use crate::protocol::headers::SESSION_ID;
use crate::protocol::item::ItemKind;
use crate::protocol::meta;
use crate::protocol::revision::{Era, Revision};
use crate::protocol::server::{Server, Transport};
use crate::secrets::MASK;
use crate::wire::json::{Json, Members};

/// What a host says of itself.
#[derive(Clone, Debug, PartialEq)]
pub struct SeenHost {
    pub name: Option<String>,
    pub version: Option<String>,
    /// Null if it declares none.
    pub capabilities: Json,
}

impl SeenHost {
    fn new(members: &Members, info: &str, capabilities: &str) -> Self {
        let info = members.object(info);
        let text = |name| Some(info.as_ref()?.string(name)?.into_owned());
        let capabilities = members.get(capabilities).and_then(|it| Json::parse(it).ok());
        let capabilities = capabilities.unwrap_or_else(Json::null);
        Self { name: text("name"), version: text("version"), capabilities }
    }

    /// `name version`
    pub fn label(&self) -> String {
        let name = self.name.as_deref().unwrap_or("unnamed host");
        format!("{name} {}", self.version.as_deref().unwrap_or_default()).trim().to_owned()
    }
}

/// From `initialize` on, or in 2026-07-28 all the requests of one host.
#[derive(Clone)]
pub struct Session {
    pub host: Option<SeenHost>,
    pub server: Option<Arc<Server>>,
    pub greeting: Option<FrameId>,
    pub lists: [SeenList; ItemKind::ALL.len()],
    pub transport: Transport,
    /// The revision that the host asked for. `None` if the session's start was not seen.
    pub asked: Option<Revision>,
    /// The server gave it an `Mcp-Session-Id`.
    pub has_id: bool,
    /// Its `notifications/initialized` has come, or a gap may hold it.
    pub is_initialized: bool,
    /// It cannot be told from another, since their ids are masked or absent.
    pub is_mixed: bool,
    pub has_ended: bool,
    has_key: bool,
}

impl Session {
    pub fn is_modern(&self) -> bool {
        self.asked.is_some_and(Revision::is_modern)
    }
}

#[derive(Clone, Default)]
pub struct Sessions {
    pub all: Vec<Session>,
    by_id: HashMap<String, usize>,
    by_host: HashMap<String, usize>,
    /// The latest of the legacy era for each `User-Agent`, which is all that a masked id leaves.
    legacy: HashMap<String, usize>,
    /// That of the host's latest request.
    pub latest: Option<usize>,
    /// The URL of the stream of HTTP+SSE.
    pub sse_url: Option<String>,
}

/// The revision in a 2026-07-28 request's `_meta`.
pub fn modern_revision(meta: &Members) -> Option<Revision> {
    let named = meta.string(meta::PROTOCOL_VERSION)?;
    Some(named.parse().unwrap_or(Revision::latest(Era::Modern))).filter(|it| it.is_modern())
}

fn agent(exchange: Option<&Exchange>) -> &str {
    exchange.and_then(|it| it.request.headers.get("User-Agent")).unwrap_or_default()
}

impl Sessions {
    pub fn transport(&self, exchange: Option<&Exchange>) -> Transport {
        match (exchange, &self.sse_url) {
            (None, _) => Transport::Stdio,
            (Some(it), Some(stream)) if it.request.url != *stream => Transport::Sse,
            _ => Transport::StreamableHttp,
        }
    }

    /// The session of a host's request, which may begin one.
    pub fn of_request(
        &mut self,
        method: &str,
        params: &Members,
        exchange: Option<&Exchange>,
    ) -> usize {
        let meta = params.object("_meta");
        let index = if method == "initialize" {
            let index = self.begin_legacy(exchange, self.id_in_url(exchange));
            let asked = params.string("protocolVersion").and_then(|it| it.parse().ok());
            let asked = asked.filter(|it: &Revision| !it.is_modern());
            self.all[index].asked = asked.or(Some(Revision::latest(Era::Legacy)));
            self.all[index].host = Some(SeenHost::new(params, "clientInfo", "capabilities"));
            index
        } else if let Some(meta) = &meta
            && let Some(revision) = modern_revision(meta)
        {
            let host = SeenHost::new(meta, meta::CLIENT_INFO, meta::CLIENT_CAPABILITIES);
            let known = self.by_host.get(&host.label()).copied();
            let index = known.unwrap_or_else(|| self.begin(exchange));
            self.by_host.insert(host.label(), index);
            (self.all[index].host, self.all[index].asked) = (Some(host), Some(revision));
            index
        } else {
            let id = self.id(exchange);
            let known =
                id.as_ref().map_or(self.latest_legacy(exchange), |id| self.by_id.get(id).copied());
            known.unwrap_or_else(|| self.begin_legacy(exchange, id))
        };
        *self.latest.insert(index)
    }

    /// The session of any other message.
    pub fn of_other(&self, exchange: Option<&Exchange>) -> Option<usize> {
        match self.id(exchange) {
            Some(id) => self.by_id.get(&id).copied(),
            None if exchange.is_some() => self.latest_legacy(exchange).or(self.latest),
            None => self.latest,
        }
    }

    /// Takes the id from the response to `initialize`.
    pub fn learn_id(&mut self, index: usize, exchange: Option<&Exchange>) {
        let given = exchange.and_then(|it| it.head.as_ref()?.headers.get(SESSION_ID));
        self.all[index].has_id = given.is_some();
        if let Some(id) = given.filter(|id| !id.contains(MASK)) {
            self.name(index, id.to_owned());
        }
    }

    fn latest_legacy(&self, exchange: Option<&Exchange>) -> Option<usize> {
        self.legacy.get(agent(exchange)).copied()
    }

    fn name(&mut self, index: usize, id: String) {
        (self.all[index].has_key, self.all[index].is_mixed) = (true, false);
        self.by_id.insert(id, index);
    }

    fn id(&self, exchange: Option<&Exchange>) -> Option<String> {
        let header = exchange?.request.headers.get(SESSION_ID).filter(|id| !id.contains(MASK));
        header.map(str::to_owned).or_else(|| self.id_in_url(exchange))
    }

    fn id_in_url(&self, exchange: Option<&Exchange>) -> Option<String> {
        let url = &exchange?.request.url;
        let is_id = self.transport(exchange) == Transport::Sse && url.contains('?');
        (is_id && !url.contains(MASK)).then(|| url.clone())
    }

    fn begin_legacy(&mut self, exchange: Option<&Exchange>, id: Option<String>) -> usize {
        let index = self.begin(exchange);
        if let Some(earlier) =
            self.legacy.insert(agent(exchange).to_owned(), index).map(|it| &mut self.all[it])
            && exchange.is_some()
            && !earlier.has_key
            && (earlier.is_mixed || !earlier.has_ended)
        {
            earlier.is_mixed = true;
            self.all[index].is_mixed = true;
        }
        id.into_iter().for_each(|id| self.name(index, id));
        index
    }

    fn begin(&mut self, exchange: Option<&Exchange>) -> usize {
        self.all.push(Session {
            host: None,
            server: None,
            greeting: None,
            lists: Default::default(),
            transport: self.transport(exchange),
            asked: None,
            has_id: false,
            is_initialized: false,
            is_mixed: false,
            has_ended: false,
            has_key: false,
        });
        self.all.len() - 1
    }
}
