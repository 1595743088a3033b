//! The messages between a page and the bridge, one to each binary WebSocket message.
//!
//! A socket carries numbered channels, and a channel carries one client's commands and events.
//! Each message is a tag byte, the channel and the stream as little-endian `u32`s, the length of
//! a JSON part, that part, and then raw bytes. Each side compiles only the half that it uses.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::seam::{Command, Event, StreamId};

/// Rises whenever a page and a bridge of different releases would misunderstand each other.
pub const VERSION: u32 = 2;
pub const SOCKET_PATH: &str = "/bridge";
pub const SUBPROTOCOL: &str = "mcp-loupe";
/// A second subprotocol carries the token, as a page can set no other header on a socket.
pub const TOKEN_PREFIX: &str = "token.";
/// How many bytes of messages the bridge may send on a channel before the page returns credit.
pub const WINDOW: u32 = 1 << 20;

/// The bridge's first message. `T` is the configuration layer's target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Welcome<T> {
    pub servers: Vec<Offered<T>>,
    /// Which of `servers` to connect to at once.
    pub open: Option<usize>,
    /// Whether this page may start commands other than those of `servers`.
    pub commands_allowed: bool,
    /// The credentials that a command inherits, for a page that could read them with one anyway.
    #[serde(default)]
    pub inherited: Vec<(String, String)>,
    /// The paths given to `--watch`.
    pub watching: Vec<String>,
    /// Where it starts commands.
    #[serde(default)]
    pub folder: String,
    /// Random, and never sent back, so that a page can tell the same bridge from an impostor.
    #[serde(default)]
    pub instance: String,
    /// It checks no certificate.
    #[serde(default)]
    pub is_insecure: bool,
}

/// A server that the bridge's command line or configuration file named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offered<T> {
    /// Empty unless a file gave one.
    pub name: String,
    pub target: T,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToBridge {
    /// The first command on a channel opens it.
    Command { channel: u32, command: Command },
    /// The page has used up this many bytes of the channel's messages.
    Credit { channel: u32, bytes: u32 },
    /// Ends the channel and all its streams.
    Release { channel: u32 },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToPage<T> {
    Welcome(Welcome<T>),
    Event {
        channel: u32,
        event: Event,
    },
    /// Watched files changed.
    Changed(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it sent a damaged message")]
    Damaged,
    #[error("it speaks version {0} of the bridge protocol, and this page version {VERSION}")]
    OtherVersion(u32),
}

// The welcome holds the version in place of a channel. That much may never change.
const WELCOME: u8 = 0;
const HEAD: u8 = 1;
const DATA: u8 = 2;
const STDERR: u8 = 3;
const END: u8 = 4;
const CHANGED: u8 = 5;
const HTTP: u8 = 16;
const SPAWN: u8 = 17;
const WRITE: u8 = 18;
const CLOSE: u8 = 19;
// The amount stands in place of a stream.
const CREDIT: u8 = 20;
const RELEASE: u8 = 21;

impl ToBridge {
    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Command { channel, ref command } => match command {
                Command::Http { stream, request, body } => {
                    pack(HTTP, channel, stream.0, &json(request), body)
                }
                Command::Spawn { stream, launch } => {
                    pack(SPAWN, channel, stream.0, &json(launch), &[])
                }
                Command::Write { stream, bytes } => pack(WRITE, channel, stream.0, &[], bytes),
                Command::Close { stream } => pack(CLOSE, channel, stream.0, &[], &[]),
            },
            Self::Credit { channel, bytes } => pack(CREDIT, channel, bytes, &[], &[]),
            Self::Release { channel } => pack(RELEASE, channel, 0, &[], &[]),
        }
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn decode(message: &[u8]) -> Result<Self, Unreadable> {
        let Parts { tag, channel, stream, json, bytes } = unpack(message)?;
        let command = match tag {
            HTTP => Command::Http { stream, request: parse(json)?, body: bytes.to_vec() },
            SPAWN => Command::Spawn { stream, launch: parse(json)? },
            WRITE => Command::Write { stream, bytes: bytes.to_vec() },
            CLOSE => Command::Close { stream },
            CREDIT => return Ok(Self::Credit { channel, bytes: stream.0 }),
            RELEASE => return Ok(Self::Release { channel }),
            _ => return Err(Unreadable::Damaged),
        };
        Ok(Self::Command { channel, command })
    }
}

impl<T: Serialize + DeserializeOwned> ToPage<T> {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Welcome(ref welcome) => pack(WELCOME, VERSION, 0, &json(welcome), &[]),
            Self::Event { channel, ref event } => match event {
                Event::Head { stream, head } => pack(HEAD, channel, stream.0, &json(head), &[]),
                Event::Data { stream, bytes } => pack(DATA, channel, stream.0, &[], bytes),
                Event::Stderr { stream, bytes } => pack(STDERR, channel, stream.0, &[], bytes),
                Event::End { stream, ending } => pack(END, channel, stream.0, &json(ending), &[]),
            },
            Self::Changed(ref paths) => pack(CHANGED, 0, 0, &json(paths), &[]),
        }
    }

    pub fn decode(message: &[u8]) -> Result<Self, Unreadable> {
        let Parts { tag, channel, stream, json, bytes } = unpack(message)?;
        let event = match tag {
            WELCOME if channel != VERSION => return Err(Unreadable::OtherVersion(channel)),
            WELCOME => return Ok(Self::Welcome(parse(json)?)),
            HEAD => Event::Head { stream, head: parse(json)? },
            DATA => Event::Data { stream, bytes: bytes.to_vec() },
            STDERR => Event::Stderr { stream, bytes: bytes.to_vec() },
            END => Event::End { stream, ending: parse(json)? },
            CHANGED => return Ok(Self::Changed(parse(json)?)),
            _ => return Err(Unreadable::Damaged),
        };
        Ok(Self::Event { channel, event })
    }
}

struct Parts<'a> {
    tag: u8,
    channel: u32,
    stream: StreamId,
    json: &'a [u8],
    bytes: &'a [u8],
}

fn pack(tag: u8, channel: u32, stream: u32, json: &[u8], bytes: &[u8]) -> Vec<u8> {
    let numbers = [channel, stream, json.len() as u32].map(u32::to_le_bytes);
    [&[tag], numbers.as_flattened(), json, bytes].concat()
}

fn unpack(message: &[u8]) -> Result<Parts<'_>, Unreadable> {
    let (&tag, mut rest) = message.split_first().ok_or(Unreadable::Damaged)?;
    let mut number = || {
        let (digits, after) = rest.split_first_chunk().ok_or(Unreadable::Damaged)?;
        rest = after;
        Ok(u32::from_le_bytes(*digits))
    };
    let (channel, stream, length) = (number()?, StreamId(number()?), number()?);
    let (json, bytes) = rest.split_at_checked(length as usize).ok_or(Unreadable::Damaged)?;
    Ok(Parts { tag, channel, stream, json, bytes })
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unreadable> {
    serde_json::from_slice(json).map_err(|_| Unreadable::Damaged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::seam::{Ending, Exit, HttpHead, HttpRequest, Launch};

    fn to_bridge(bytes: &[u8]) -> Vec<ToBridge> {
        let stream = StreamId(u32::MAX);
        let request = HttpRequest::new("POST", "http://localhost/é").with("a", "b");
        let launch = Launch { argv: vec!["a b".into()], ..Launch::default() };
        let commands = [
            Command::Http { stream, request, body: bytes.to_vec() },
            Command::Spawn { stream, launch },
            Command::Write { stream, bytes: bytes.to_vec() },
            Command::Close { stream },
        ];
        let commands = commands.map(|command| ToBridge::Command { channel: 7, command });
        [
            &commands[..],
            &[ToBridge::Credit { channel: 1, bytes: 9 }, ToBridge::Release { channel: 2 }],
        ]
        .concat()
    }

    fn to_page(bytes: &[u8]) -> Vec<ToPage<u8>> {
        let stream = StreamId(3);
        let events = [
            Event::Head { stream, head: HttpHead { status: 307, ..HttpHead::default() } },
            Event::Data { stream, bytes: bytes.to_vec() },
            Event::Stderr { stream, bytes: bytes.to_vec() },
            Event::End { stream, ending: Ending::Exited(Exit { code: Some(-1), signal: None }) },
        ];
        let servers = vec![Offered { name: "库".into(), target: 5 }];
        let welcome = Welcome {
            is_insecure: false,
            servers,
            open: Some(0),
            commands_allowed: true,
            inherited: vec![],
            watching: vec![],
            folder: "/srv".into(),
            instance: "a".into(),
        };
        let events = events.map(|event| ToPage::Event { channel: 7, event });
        [&events[..], &[ToPage::Welcome(welcome), ToPage::Changed(vec!["a.py".into()])]].concat()
    }

    #[test]
    fn every_message_survives_the_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..50 {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            for message in to_bridge(&bytes) {
                assert_eq!(ToBridge::decode(&message.encode()), Ok(message));
            }
            for message in to_page(&bytes) {
                assert_eq!(ToPage::decode(&message.encode()), Ok(message));
            }
        }
    }

    #[test]
    fn a_message_cut_short_or_sent_the_wrong_way_is_damaged() {
        for whole in to_bridge(&[]).iter().map(ToBridge::encode) {
            assert_eq!(ToPage::<u8>::decode(&whole), Err(Unreadable::Damaged));
            assert!((0..whole.len()).all(|cut| ToBridge::decode(&whole[..cut]).is_err()));
        }
        for whole in to_page(&[]).iter().map(ToPage::encode) {
            assert_eq!(ToBridge::decode(&whole), Err(Unreadable::Damaged));
            assert!((0..whole.len()).all(|cut| ToPage::<u8>::decode(&whole[..cut]).is_err()));
        }
    }

    #[test]
    fn a_bridge_of_another_version_is_named_as_such() {
        let welcome = pack(WELCOME, VERSION + 1, 0, b"a new layout", &[]);
        assert_eq!(ToPage::<u8>::decode(&welcome), Err(Unreadable::OtherVersion(VERSION + 1)));
    }
}
