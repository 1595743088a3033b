//! Follows what a server sends of its own accord: progress, log messages and requests.

use std::collections::HashMap;

use serde_json::Value;

use crate::audit::evidence::{Lapse, Untimely};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::protocol::meta;
use crate::wire::json::{self, Json};

const MOST_OF_A_KIND: usize = 3;

#[derive(Default)]
pub struct Unasked {
    pub untimely: Vec<Untimely>,
    pub progress: usize,
    /// By token, as JSON: the request that gave it, and its last progress.
    tokens: HashMap<String, (FrameId, Option<f64>)>,
    has_asked_for_logs: bool,
}

impl Unasked {
    /// `response_to` gives the frame that answered a request.
    pub fn consider(
        &mut self,
        id: FrameId,
        frame: &Frame,
        response_to: &dyn Fn(FrameId) -> Option<FrameId>,
    ) {
        let params = || {
            let message = Json::parse(&frame.text()).ok();
            message.and_then(|it| it.member("params")).map_or(Value::Null, |it| it.to_value())
        };
        let lapse = match (frame.direction, frame.kind, frame.method) {
            (Direction::Out, Kind::Request, _) => {
                self.has_asked_for_logs |= json::mentions(&frame.text(), meta::LOG_LEVEL);
                if let Some(token) = params()["_meta"].get(meta::PROGRESS_TOKEN) {
                    self.tokens.insert(token.to_string(), (id, None));
                }
                None
            }
            (Direction::In, Kind::Request, method) if is_a_clients(method) => Some(Lapse::Echo),
            (Direction::In, Kind::Request, _) => Some(Lapse::Request),
            (Direction::In, Kind::Notification, "notifications/message") => {
                (!self.has_asked_for_logs).then_some(Lapse::Log)
            }
            (Direction::In, Kind::Notification, "notifications/progress") => {
                self.follow_progress(id, &params(), response_to)
            }
            _ => None,
        };
        if let Some(lapse) = lapse
            && self.untimely.iter().filter(|it| it.lapse == lapse).count() < MOST_OF_A_KIND
        {
            self.untimely.push(Untimely { lapse, frame: id, method: frame.method.to_owned() });
        }
    }

    fn follow_progress(
        &mut self,
        id: FrameId,
        params: &Value,
        response_to: &dyn Fn(FrameId) -> Option<FrameId>,
    ) -> Option<Lapse> {
        self.progress += 1;
        let Some((request, last)) = self.tokens.get_mut(&params[meta::PROGRESS_TOKEN].to_string())
        else {
            return Some(Lapse::ProgressWithUnknownToken);
        };
        if response_to(*request).is_some_and(|response| response < id) {
            return Some(Lapse::ProgressAfterResponse);
        }
        let now = params["progress"].as_f64();
        let before = std::mem::replace(last, now);
        (now.is_none() || now <= before).then_some(Lapse::ProgressNotRising)
    }
}

fn is_a_clients(method: &str) -> bool {
    let family = method.split('/').next().unwrap_or_default();
    matches!(
        family,
        "initialize" | "server" | "tools" | "resources" | "prompts" | "completion" | "logging"
    )
}
