//! The one way out for messages: checked against the policy, logged, and handed to the channel.

use serde_json::Value;

use super::http::Role;
use super::inbound::frame_of;
use super::pending::Sent;
use super::{Channel, Error, Session, Ticket, Timeouts};
use crate::log::frame::{Direction, Frame, FrameId, Kind};
use crate::protocol::meta;
use crate::protocol::rpc_error::RpcError;
use crate::wire::envelope::{Envelope, Shape};
use crate::wire::flaw::Flaw;
use crate::wire::json::Json;
use crate::wire::seam::{Command, Headers};

impl Session {
    /// Sends any bytes. The ticket is done with the answer if they are a request, and otherwise
    /// with `null` once they are delivered.
    pub fn send(&mut self, ticket: Ticket, bytes: Vec<u8>, extra: &Headers, timeouts: Timeouts) {
        if let Err(error) = self.transmit(bytes, extra, Some((ticket, timeouts)), None) {
            self.refuse(ticket, error);
        }
    }

    /// Answers the server's request in this frame, unless it was withdrawn.
    pub fn respond(&mut self, frame: FrameId, answer: Result<Value, RpcError>) {
        let Some(index) = self.asked.iter().position(|(asked, ..)| *asked == frame) else { return };
        let (_, id, method) = self.asked.remove(index);
        let body = match answer {
            Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
            Err(error) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, error.0.text()),
        };
        // Pings say nothing of how a request is getting on.
        if method != "ping" {
            self.extend_all();
        }
        _ = self.transmit(body.into(), &Headers::default(), None, Some((frame, &method)));
    }

    pub(super) fn send_unawaited(&mut self, text: String) {
        _ = self.transmit(text.into(), &Headers::default(), None, None);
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
        awaited: Option<(Ticket, Timeouts)>,
        answering: Option<(FrameId, &str)>,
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
        let (frame, request) = self.record_outbound(&bytes, answering);
        let is_request = request.is_some();
        let ticket = awaited.map(|(ticket, _)| ticket);
        if let Some((ticket, timeouts)) = awaited {
            self.wait(ticket, timeouts, Some(frame), request);
        }
        if let Some(post) = post {
            self.open_exchange(Role::Post { is_request }, ticket, frame, post, bytes);
        } else if let Some(stream) = process {
            self.commands.push_back(Command::Write { stream, bytes });
            if let Some(ticket) = ticket.filter(|_| !is_request) {
                self.finish(ticket, Ok(Json::null()), None);
            }
        }
        Ok(())
    }

    fn record_outbound(
        &mut self,
        bytes: &[u8],
        answering: Option<(FrameId, &str)>,
    ) -> (FrameId, Option<Sent>) {
        let blank = Frame { direction: Direction::Out, raw: bytes, ..Frame::default() };
        let text = str::from_utf8(bytes).unwrap_or_default().trim_end();
        let Some(envelope) = Envelope::scan(text) else {
            let batch = Envelope::scan_batch(text);
            let (kind, method, flaws) = match batch {
                Some(_) => (Kind::Request, "batch", blank.flaws),
                None => (Kind::Stray, "", Flaw::NotJsonRpc.into()),
            };
            let frame =
                self.record(Frame { kind, method, flaws, body: bytes.trim_ascii_end(), ..blank });
            self.malformed_send = Some(frame);
            for part in batch.iter().flatten().filter_map(|part| sent(part, "", frame)) {
                self.settled.push_back(super::Settled { request: part, was_answered: false });
            }
            return (frame, None);
        };
        let subject = envelope.subject().unwrap_or_default();
        let mut frame = frame_of(&envelope, &subject, blank);
        if let Some((request, method)) = answering {
            (frame.partner, frame.method) = (Some(request), method);
        }
        let frame = self.record(frame);
        self.malformed_send = (!envelope.flaws.is_empty()).then_some(frame);
        (frame, sent(&envelope, &subject, frame))
    }
}

fn sent(envelope: &Envelope, subject: &str, frame: FrameId) -> Option<Sent> {
    (envelope.shape == Shape::Request).then_some(())?;
    let meta = envelope.params().and_then(|params| params.object("_meta"));
    Some(Sent {
        id: envelope.id?.to_owned(),
        method: envelope.method.as_deref()?.to_owned(),
        subject: subject.to_owned(),
        frame,
        progress_token: meta.and_then(|meta| meta.get(meta::PROGRESS_TOKEN)).map(Into::into),
    })
}
