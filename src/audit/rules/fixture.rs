//! Short ways to write the evidence in a rule's fixtures.

use std::time::Duration;

use serde_json::{Value, json};

pub use crate::audit::evidence::Evidence;
use crate::audit::evidence::{
    Defect, Defective, FlawedFrame, HttpProbe, HttpPurpose, Lapse, List, Listed, Origin, Probe,
    ProbeAnswer, Purpose, Untimely,
};
use crate::audit::finding::Subject;
use crate::log::frame::FrameId;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision;
use crate::protocol::rpc_error::RpcError;
use crate::protocol::server::{Server, Transport};
use crate::wire::flaw::Flaw;
use crate::wire::seam::{Headers, HttpHead};

/// The first failing fixture has the rule's usual level, and the first passing one is fully checked.
pub struct Fixtures {
    pub failing: Vec<Evidence>,
    pub passing: Vec<Evidence>,
}

pub fn greeted(revision: Revision, greeting: Value) -> Evidence {
    let server =
        Server { revision, transport: Transport::Stdio, greeting: greeting.clone().into() };
    let method = if revision.is_modern() { "server/discover" } else { "initialize" };
    let evidence = Evidence { server: Some(server), over_stdio: true, ..Evidence::default() };
    evidence.asked(Purpose::Greeting, method, json!({}), ok(greeting))
}

pub fn legacy() -> Evidence {
    let greeting = json!({
        "protocolVersion": "2025-11-25", "capabilities": { "tools": {} },
        "serverInfo": { "name": "depot", "version": "1" },
    });
    greeted(Revision::V2025_11_25, greeting)
}

pub fn modern() -> Evidence {
    let greeting = json!({
        "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} },
        "resultType": "complete", "ttlMs": 0, "cacheScope": "public",
        "_meta": { "io.modelcontextprotocol/serverInfo": { "name": "depot", "version": "1" } },
    });
    greeted(Revision::V2026_07_28, greeting)
}

pub fn tool(definition: Value) -> Evidence {
    legacy().listing(ItemKind::Tool, [definition])
}

pub fn input(schema: Value) -> Evidence {
    tool(json!({ "name": "find", "inputSchema": schema }))
}

/// A tool whose one optional parameter `a` has this schema.
pub fn parameter(schema: Value) -> Evidence {
    input(json!({ "type": "object", "properties": { "a": schema } }))
}

pub fn resource(definition: Value) -> Evidence {
    legacy().listing(ItemKind::Resource, [definition])
}

/// A prompt `brief` whose one required argument is `topic`.
pub fn prompt() -> Evidence {
    let arguments = json!([{ "name": "topic", "required": true }]);
    legacy().listing(ItemKind::Prompt, [json!({ "name": "brief", "arguments": arguments })])
}

pub fn ok(result: Value) -> ProbeAnswer {
    ProbeAnswer::Result(result.into())
}

pub fn err(code: i64, message: &str) -> ProbeAnswer {
    ProbeAnswer::Error(RpcError::new(code, message))
}

pub fn text_result(text: &str, is_error: bool) -> ProbeAnswer {
    ok(json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }))
}

pub fn message(text: &str) -> ProbeAnswer {
    ok(json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] }))
}

pub fn called(answer: ProbeAnswer) -> Evidence {
    parameter(json!({ "type": "string" })).call(Purpose::Call, json!({ "a": "x" }), answer)
}

pub fn rendered(answer: ProbeAnswer) -> Evidence {
    prompt().get(Purpose::Render, json!({ "topic": "loupe_marker_1" }), answer)
}

impl Evidence {
    pub fn listing(mut self, kind: ItemKind, items: impl IntoIterator<Item = Value>) -> Self {
        let listed = |(index, json): (usize, Value)| Listed {
            item: Item::new(kind, json.into()),
            frame: FrameId(1),
            index,
        };
        self.lists.push(List::new(kind, items.into_iter().enumerate().map(listed).collect(), true));
        self
    }

    pub fn asked(
        mut self,
        purpose: Purpose,
        method: &str,
        params: Value,
        answer: ProbeAnswer,
    ) -> Self {
        self.probes.push(Probe {
            purpose,
            origin: if purpose == Purpose::Read { Origin::Server } else { Origin::Invented },
            subject: Subject::of_request(method, &params),
            method: method.to_owned(),
            params: params.into(),
            answer,
            frame: Some(FrameId(2)),
            elapsed: Duration::from_millis(5),
            was_questioned: false,
            status: None,
        });
        self
    }

    pub fn call(self, purpose: Purpose, arguments: Value, answer: ProbeAnswer) -> Self {
        self.asked(purpose, "tools/call", json!({ "name": "find", "arguments": arguments }), answer)
    }

    pub fn read(self, purpose: Purpose, answer: ProbeAnswer) -> Self {
        self.asked(purpose, "resources/read", json!({ "uri": "db://a" }), answer)
    }

    pub fn get(self, purpose: Purpose, arguments: Value, answer: ProbeAnswer) -> Self {
        let params = json!({ "name": "brief", "arguments": arguments });
        self.asked(purpose, "prompts/get", params, answer)
    }

    pub fn flaw(mut self, flaw: Flaw) -> Self {
        let (method, rpc_id, excerpt) = (String::new(), "1".into(), "listening".into());
        let (frame, flaws) = (FrameId(3), flaw.into());
        self.flawed.push(FlawedFrame { frame, flaws, method, rpc_id, excerpt });
        self
    }

    pub fn head(mut self, purpose: HttpPurpose, status: u16, headers: &[(&str, &str)]) -> Self {
        let lines = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let head = HttpHead { status, headers: Headers(lines.collect()), ..HttpHead::default() };
        let method = "ping".into();
        self.http.push(HttpProbe { purpose, method, frame: None, head: Ok(head), error: None });
        self.over_stdio = false;
        self.server.iter_mut().for_each(|server| server.transport = Transport::StreamableHttp);
        self
    }

    /// Says who chose the values of the last request.
    pub fn from(mut self, origin: Origin) -> Self {
        self.probes.last_mut().unwrap().origin = origin;
        self
    }

    pub fn defective(mut self, defect: Defect, status: Option<u16>, code: Option<i64>) -> Self {
        let error = code.map(|code| RpcError::new(code, "No"));
        self.defective.push(Defective { defect, frame: None, status, error });
        self
    }

    pub fn lapse(mut self, lapse: Lapse) -> Self {
        self.untimely.push(Untimely { lapse, frame: FrameId(4), method: "roots/list".into() });
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}
