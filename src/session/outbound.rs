//! The one way out for messages: checked against the policy, logged, and handed to the channel.

use serde_json::Value;

use super::pending::RpcRequest;
use super::{Channel, Error, OperationId, Session, Timeouts};
use crate::log::frame::{Direction, FrameId};
use crate::protocol::rpc_error::RpcError;
use crate::recorder::{ExchangeKind, Recorded};
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::json::Json;
use crate::wire::seam::{Command, Headers};

impl Session {
    /// Sends any bytes. The operation is done with the answer if they are a request, and otherwise
    /// with `null` once they are delivered.
    pub fn send(
        &mut self,
        operation: OperationId,
        bytes: Vec<u8>,
        extra: &Headers,
        timeouts: Timeouts,
    ) {
        if let Err(error) = self.transmit(bytes, extra, Some((operation, timeouts))) {
            self.refuse(operation, error);
        }
    }

    /// Answers the server's request in this frame, unless it was withdrawn.
    pub fn respond(&mut self, frame: FrameId, answer: Result<Value, RpcError>) {
        if let Some(index) = self.server_requests.iter().position(|(it, _)| *it == frame) {
            let (_, id) = self.server_requests.remove(index);
            self.extend_all();
            self.send_response(&id, answer);
        }
    }

    pub(super) fn send_response(&mut self, id: &str, answer: Result<Value, RpcError>) {
        self.send_unawaited(match answer {
            Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
            Err(error) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, error.0.text()),
        });
    }

    pub(super) fn send_unawaited(&mut self, text: String) {
        _ = self.transmit(text.into(), &Headers::default(), None);
    }

    pub(super) fn permit(&self, bytes: &[u8]) -> Result<(), Error> {
        self.policy.check(bytes)?;
        let refusal =
            "An audit is running, and no other call leaves until it ends. Nothing was sent.";
        self.audit_policy.check(bytes).map_err(|_| Error::Blocked(refusal.to_owned()))
    }

    fn transmit(
        &mut self,
        mut bytes: Vec<u8>,
        extra: &Headers,
        awaited: Option<(OperationId, Timeouts)>,
    ) -> Result<(), Error> {
        self.transport()?;
        self.permit(&bytes)?;
        let process = if let Channel::Stdio(stream) = self.channel { Some(stream) } else { None };
        if process.is_some() {
            // The server reads each line by itself.
            let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
            lines.try_for_each(|line| self.permit(line))?;
            bytes.extend((!bytes.ends_with(b"\n")).then_some(b'\n'));
        }
        let post = self.post_for(&bytes, extra);
        if process.is_none() && post.is_none() {
            return Err(Error::Closed);
        }
        let (mut request, mut token) = (None, None);
        let frame = self.recorder.record_whole(Direction::Out, &bytes, &mut |recorded| {
            if let Recorded::Message { envelope, .. } = recorded {
                (request, token) = (request_in(envelope), envelope.progress_token());
            }
        });
        let is_request = request.is_some();
        let operation = awaited.map(|(operation, _)| operation);
        if let Some((operation, timeouts)) = awaited {
            self.wait(operation, timeouts, Some(frame), request);
            self.expect_progress(operation, token);
        }
        if let Some(post) = post {
            let over_sse = matches!(self.channel, Channel::Sse(_));
            let kind = ExchangeKind::Post { is_request, over_sse };
            self.open_exchange(kind, operation, frame, post, bytes);
        } else if let Some(stream) = process {
            self.commands.push_back(Command::Write { stream, bytes });
            if !is_request && let Some(operation) = operation {
                self.finish(operation, Ok(Json::null()), None);
            }
        }
        Ok(())
    }
}

fn request_in(envelope: &Envelope) -> Option<RpcRequest> {
    let (Shape::Request, Some(id)) = (envelope.shape, envelope.id) else { return None };
    Some(RpcRequest { id: id.to_owned(), method: envelope.method.as_deref()?.to_owned() })
}
