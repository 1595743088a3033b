//! HTTP+SSE's first event says where to post. If it names the server's origin, the host would
//! refuse it or go round the recorder, so it gets ours. No other byte of a body is changed.

use url::{Origin, Position, Url};

const STARTS: [&[u8]; 4] = [b"data: http", b"data:http", b"data: //", b"data://"];
const LONGEST_LINE: usize = 8 << 10;

pub struct EndpointRewriter {
    server: Origin,
    own: String,
    /// The line so far, while it may be that URL.
    held: Vec<u8>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Holding,
    InOtherLine,
    /// The first line of data has passed.
    Done,
}

impl EndpointRewriter {
    pub fn new(server: Origin, own: String) -> Self {
        Self { server, own, held: Vec::new(), state: State::Holding }
    }

    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    pub fn into_held(self) -> Vec<u8> {
        self.held
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut passed = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let ends_line = matches!(byte, b'\r' | b'\n');
            if self.state != State::Holding {
                passed.push(byte);
                if ends_line && !self.is_done() {
                    self.state = State::Holding;
                }
                continue;
            }
            if ends_line && let Some(line) = self.rewritten() {
                self.held = line.into_bytes();
            }
            self.held.push(byte);
            let held = &self.held;
            let may_be_url = STARTS.iter().any(|it| held.starts_with(it) || it.starts_with(held));
            if ends_line || !may_be_url || held.len() > LONGEST_LINE {
                self.state = match (held.starts_with(b"data:"), ends_line) {
                    (true, _) => State::Done,
                    (false, true) => State::Holding,
                    (false, false) => State::InOtherLine,
                };
                passed.append(&mut self.held);
            }
        }
        passed
    }

    fn rewritten(&self) -> Option<String> {
        let named = str::from_utf8(&self.held).ok()?.strip_prefix("data:")?.trim();
        let url = Url::parse(&self.server.ascii_serialization()).ok()?.join(named).ok()?;
        let is_servers = named.contains("//") && url.origin() == self.server;
        is_servers.then(|| format!("data: {}{}", self.own, &url[Position::BeforePath..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::lines::tests::chunks;

    #[test]
    fn only_the_servers_own_origin_in_the_first_data_is_replaced_wherever_chunks_end() {
        let mut random = fastrand::Rng::with_seed(1);
        let later = "data: https://shop.test/later\n\n";
        for (sent, passed) in [
            (
                ": hi\r\nevent: endpoint\r\ndata:https://shop.test:443/m?s=1\r\n\r\n",
                Some(": hi\r\nevent: endpoint\r\ndata: http://own/m?s=1\r\n\r\n"),
            ),
            (
                "data: //shop.test/m\nevent: endpoint\n\n",
                Some("data: http://own/m\nevent: endpoint\n\n"),
            ),
            ("event: endpoint\ndata: /m?to=https://shop.test/\n\n", None),
            ("event: endpoint\ndata: https://shop.test.other.test/m\n\n", None),
            ("id: 1\ndata: \n\n", None),
        ] {
            for _ in 0..50 {
                let server = Url::parse("https://shop.test/sse").unwrap().origin();
                let mut rewriter = EndpointRewriter::new(server, "http://own".to_owned());
                let stream = format!("{sent}{later}");
                let cut = chunks(stream.as_bytes(), &mut random);
                let got: Vec<_> = cut.into_iter().flat_map(|it| rewriter.feed(it)).collect();
                assert_eq!(
                    String::from_utf8(got).unwrap(),
                    format!("{}{later}", passed.unwrap_or(sent))
                );
            }
        }
    }
}
