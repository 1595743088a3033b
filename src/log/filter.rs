//! The filter language. A frame must pass every term; `-` turns a term around, and commas
//! separate alternatives.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::frame::{Direction, Exchange, Frame, FrameId, Kind};
use super::needle::Needle;
use super::store::Log;
use crate::protocol::LOG_LEVELS;
use crate::protocol::card;
use crate::secrets::without_colours;
use crate::wire::flaw::Flaw;

pub const LOG_METHOD: &str = "notifications/message";
/// How far `initialize` may follow a refused `server/discover`, with a server's stderr between.
pub const PROBE_FRAMES: u32 = 200;
/// Each costs a pass over the log.
const MOST_TESTS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    #[error("{key} takes {expected}.")]
    Value { key: &'static str, expected: String },
    #[error("A filter may have {MOST_TESTS} terms at most.")]
    TooLong,
}

#[derive(Clone, Debug, PartialEq)]
struct Term {
    is_negated: bool,
    any_of: Vec<Test>,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Text(Needle),
    Method(Needle),
    Name(Needle),
    Id(String),
    Direction(Direction),
    Is(Trait),
    /// The least severe level, as an index into `LOG_LEVELS`.
    Level(usize),
    /// The lowest and the highest.
    Status(u16, u16),
    Bytes(Bound),
    Micros(Bound),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trait {
    Kind(Kind),
    Response,
    Log,
    Error,
    Flaw,
    Pending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Bound {
    side: Ordering,
    or_equal: bool,
    amount: u64,
}

const TRAITS: [(&str, Trait); 13] = [
    ("error", Trait::Error),
    ("flaw", Trait::Flaw),
    ("pending", Trait::Pending),
    ("request", Trait::Kind(Kind::Request)),
    ("response", Trait::Response),
    ("notification", Trait::Kind(Kind::Notification)),
    ("log", Trait::Log),
    ("stderr", Trait::Kind(Kind::Stderr)),
    ("stray", Trait::Kind(Kind::Stray)),
    ("http", Trait::Kind(Kind::Http)),
    ("event", Trait::Kind(Kind::Event)),
    ("exit", Trait::Kind(Kind::Exit)),
    ("note", Trait::Kind(Kind::Note)),
];
const DIRECTIONS: [(&str, Direction); 3] =
    [("in", Direction::In), ("out", Direction::Out), ("local", Direction::Local)];
const BYTE_UNITS: [(&str, u64); 6] =
    [("", 1), ("b", 1), ("k", 1_000), ("kb", 1_000), ("m", 1_000_000), ("mb", 1_000_000)];
const TIME_UNITS: [(&str, u64); 3] = [("", 1_000), ("ms", 1_000), ("s", 1_000_000)];

/// Reads one alternative, or says what was expected.
type Read = fn(&str) -> Result<Test, String>;

const KEYS: [(&str, Read); 9] = [
    ("method:", |value| Ok(Test::Method(Needle::new(value)))),
    ("name:", |value| Ok(Test::Name(Needle::new(value)))),
    ("id:", |value| Ok(Test::Id(value.to_owned()))),
    ("dir:", |value| one_of(&DIRECTIONS, value).map(Test::Direction)),
    ("is:", |value| one_of(&TRAITS, value).map(Test::Is)),
    ("level:", |value| level(value).map(Test::Level).ok_or_else(|| LOG_LEVELS.join(", "))),
    ("status:", |value| status(value).ok_or("an HTTP status, such as 401 or 4xx".to_owned())),
    ("size", |value| {
        bound(value, &BYTE_UNITS).map(Test::Bytes).ok_or("a size, as in size>10kb".to_owned())
    }),
    ("ms", |value| {
        bound(value, &TIME_UNITS).map(Test::Micros).ok_or("a time, as in ms>250".to_owned())
    }),
];

impl Filter {
    /// A word with an unknown key is text to find, as a URI is.
    pub fn parse(text: &str) -> Result<Self, FilterError> {
        let mut terms = Vec::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let term;
            (term, rest) = Term::parse(rest)?;
            terms.extend(term);
            if terms.iter().map(|term: &Term| term.any_of.len()).sum::<usize>() > MOST_TESTS {
                return Err(FilterError::TooLong);
            }
            rest = rest.trim_start();
        }
        // The cheap tests spare most frames the search.
        let (searches, mut terms): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|term| matches!(term.any_of[..], [Test::Text(_)]));
        terms.extend(searches);
        Ok(Self { terms })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// A gap always passes, since what it stands for might have.
    pub fn passes(&self, log: &Log, id: FrameId, frame: &Frame) -> bool {
        for term in &self.terms {
            if term.any_of.iter().any(|test| test.holds(log, id, frame)) == term.is_negated {
                return frame.kind == Kind::Gap;
            }
        }
        true
    }
}

impl Term {
    /// Gives the text that follows too. A key with no value yet is no term.
    fn parse(text: &str) -> Result<(Option<Self>, &str), FilterError> {
        let negated = text.strip_prefix('-').filter(|it| it.starts_with(|c: char| c > ' '));
        // An error code, such as -32601, is text.
        let negated = negated.filter(|it| !it.starts_with(|c: char| c.is_ascii_digit()));
        let text = negated.unwrap_or(text);
        let keyed = KEYS.iter().find_map(|(key, read)| {
            let (start, rest) = text.split_at_checked(key.len())?;
            let is_key = key.ends_with(':') || rest.starts_with(['<', '>']);
            (is_key && start.eq_ignore_ascii_case(key)).then_some((*key, read, rest))
        });
        let (value, rest) = word(keyed.map_or(text, |(_, _, rest)| rest));
        let any_of = match keyed {
            _ if value.trim_matches(['<', '>', '=', ',']).is_empty() && keyed.is_some() => vec![],
            Some((key, read, _)) => {
                let separate = |c: char| c == ',' && key.ends_with(':');
                let tests = value.split(separate).filter(|it| !it.is_empty()).map(read);
                let tests: Result<_, _> = tests.take(MOST_TESTS + 1).collect();
                tests.map_err(|expected| FilterError::Value { key, expected })?
            }
            None if value.is_empty() => vec![],
            None => vec![Test::Text(Needle::new(value))],
        };
        Ok(((!any_of.is_empty()).then_some(Self { is_negated: negated.is_some(), any_of }), rest))
    }
}

/// The text up to a space, or what quotes enclose. Other quotes are text, as in `"id":7`.
fn word(text: &str) -> (&str, &str) {
    let ends_word = |rest: &str| rest.chars().next().is_none_or(char::is_whitespace);
    let quoted =
        text.strip_prefix('"').map(|inside| inside.split_once('"').unwrap_or((inside, "")));
    quoted
        .filter(|(_, rest)| ends_word(rest))
        .unwrap_or_else(|| text.split_at(text.find(char::is_whitespace).unwrap_or(text.len())))
}

fn one_of<T: Copy>(table: &[(&str, T)], name: &str) -> Result<T, String> {
    let found = table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let names = || table.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ");
    found.map(|(_, value)| *value).ok_or_else(names)
}

/// A level's index in `LOG_LEVELS`.
pub fn level(name: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| known.eq_ignore_ascii_case(name))
}

fn status(text: &str) -> Option<Test> {
    let with = |digit| text.replace(['x', 'X'], digit).parse().ok();
    (text.len() == 3).then_some(Test::Status(with("0")?, with("9")?))
}

fn bound(text: &str, units: &[(&str, u64)]) -> Option<Bound> {
    let side = if text.starts_with('<') { Ordering::Less } else { Ordering::Greater };
    let text = text.get(1..)?;
    let (or_equal, text) = text.strip_prefix('=').map_or((false, text), |rest| (true, rest));
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = one_of(units, unit).ok()?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u64 = [whole, fraction].concat().parse().ok()?;
    let amount = digits.checked_mul(unit)? / 10_u64.checked_pow(fraction.len() as u32)?;
    Some(Bound { side, or_equal, amount })
}

impl Bound {
    fn admits(self, amount: u64) -> bool {
        amount.cmp(&self.amount) == self.side || self.or_equal && amount == self.amount
    }
}

impl Test {
    fn holds(&self, log: &Log, id: FrameId, frame: &Frame) -> bool {
        match self {
            Self::Text(text) => {
                // Only these carry their method and subject in their own bytes.
                let is_call = matches!(frame.kind, Kind::Request | Kind::Notification);
                let in_header = |(name, value): &(String, String)| {
                    text.is_in(name.as_bytes()) || text.is_in(value.as_bytes())
                };
                let opened = if frame.exchange == Some(id) { log.exchange(id) } else { None };
                text.is_in(frame.body)
                    || matches!(without_colours(frame.body), Cow::Owned(plain) if text.is_in(&plain))
                    || opened.is_some_and(|exchange| exchange.headers().any(in_header))
                    || !is_call
                        && (text.is_in(frame.method.as_bytes())
                            || text.is_in(frame.subject.as_bytes()))
            }
            Self::Method(text) => text.is_in(frame.method.as_bytes()),
            Self::Name(text) if frame.subject.is_empty() => {
                let request = frame.partner.and_then(|request| log.get(request));
                text.is_in(request.map_or("", |request| request.subject).as_bytes())
            }
            Self::Name(text) => text.is_in(frame.subject.as_bytes()),
            Self::Id(wanted) => frame.rpc_id.trim_matches('"') == wanted,
            Self::Direction(direction) => frame.direction == *direction,
            Self::Is(Trait::Kind(kind)) => frame.kind == *kind,
            Self::Is(Trait::Response) => matches!(frame.kind, Kind::Result | Kind::Error),
            Self::Is(Trait::Log) => is_log_message(frame),
            Self::Is(Trait::Error) => has_failed(log, id, frame),
            Self::Is(Trait::Flaw) => !frame.flaws.is_empty(),
            Self::Is(Trait::Pending) => frame.kind == Kind::Request && frame.partner.is_none(),
            // What has no known level is not hidden by one.
            Self::Level(least) => {
                !is_log_message(frame) || level(frame.subject).is_none_or(|it| it >= *least)
            }
            Self::Status(lowest, highest) => frame
                .exchange
                .and_then(|opener| log.exchange(opener)?.head.as_ref())
                .is_some_and(|head| (*lowest..=*highest).contains(&head.status)),
            Self::Bytes(bound) => bound.admits(frame.body.len() as u64),
            Self::Micros(bound) => {
                log.latency(frame).is_some_and(|time| bound.admits(time.as_micros() as u64))
            }
        }
    }
}

pub fn is_log_message(frame: &Frame) -> bool {
    frame.kind == Kind::Notification && frame.method == LOG_METHOD
}

/// An error, a request that got one or no answer at all, or a frame whose HTTP exchange failed.
pub fn has_failed(log: &Log, id: FrameId, frame: &Frame) -> bool {
    let answer = if frame.kind == Kind::Request { frame.partner } else { None };
    let opened = if frame.exchange == Some(id) { log.exchange(id) } else { None };
    let is_refused = |exchange: &Exchange| {
        // 405 is how a server says that it has no GET stream, or lets no client end a session.
        let is_fault =
            |status| status >= 400 && (status != 405 || exchange.request.method == "POST");
        exchange.failure.is_some() || exchange.head.as_ref().is_some_and(|it| is_fault(it.status))
    };
    let has_failed = frame.failed
        || frame.flaws.has(Flaw::Unanswered)
        || answer.and_then(|answer| log.get(answer)).is_some_and(|answer| answer.failed)
        || opened.is_some_and(is_refused);
    has_failed && !is_refused_probe(log, id, frame) && !seeks_card(log, frame)
}

/// Most servers have none, and may say so in any way.
fn seeks_card(log: &Log, frame: &Frame) -> bool {
    let exchange = frame.exchange.and_then(|opener| log.exchange(opener));
    let accepted = exchange.and_then(|it| it.request.headers.get("accept"));
    matches!(accepted, Some(card::MEDIA_TYPE | card::CATALOG_TYPE))
}

pub fn is_discovery(log: &Log, frame: &Frame) -> bool {
    let opener =
        if frame.kind == Kind::Http { frame.exchange.and_then(|it| log.get(it)) } else { None };
    opener.map_or(frame.method, |opener| opener.method) == "server/discover"
}

/// An older server is right to turn down the request with which Loupe finds the era.
fn is_refused_probe(log: &Log, id: FrameId, frame: &Frame) -> bool {
    let later = log.frames_from(id).take(PROBE_FRAMES as usize);
    is_discovery(log, frame)
        && later.into_iter().any(|(_, it)| it.kind == Kind::Request && it.method == "initialize")
}

#[cfg(test)]
mod tests;
