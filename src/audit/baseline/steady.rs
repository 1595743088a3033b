//! Takes out of a server's answers whatever changes while the server does not.

use std::time::Duration;

use serde_json::Value;

use crate::protocol::calendar::date;

/// How a timestamp begins. In a shape, `#` is a digit and `%` a hexadecimal digit.
const TIMES: [&str; 7] = [
    "####-##-##T##:##",
    "####-##-## ##:##",
    "####/##/## ##:##",
    "##:##:##",
    "#:##:##",
    // Since 1970: milliseconds, and seconds with a fraction.
    "1############",
    "1#########.#",
];
/// What may follow, in this order.
const TIME_ENDINGS: [&[&str]; 3] = [
    &[":##"],
    &[".#"],
    &["Z", "+##:##", "-##:##", "+####", "-####", " AM", " PM", "\u{202f}AM", "\u{202f}PM"],
];
const RANDOM_ID: &str = "%%%%%%%%-%%%%-4%%%-%%%%-%%%%%%%%%%%%";

/// Replaces timestamps, random ids and today's date. Other dates are content, and stay.
pub struct Clock {
    /// Today, in any time zone.
    days: [String; 3],
}

impl Clock {
    pub fn at(now: Duration) -> Self {
        let day = Duration::from_secs(86_400);
        Self { days: [now.saturating_sub(day), now, now + day].map(date) }
    }

    pub fn stopped(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let (mut steady, mut copied, mut at) = (String::new(), 0, 0);
        while at < bytes.len() {
            let starts_word = at == 0 || !bytes[at - 1].is_ascii_alphanumeric();
            let is_candidate = starts_word && bytes[at].is_ascii_hexdigit();
            match is_candidate.then(|| self.passing(&bytes[at..])).flatten() {
                Some((length, stand_in)) => {
                    steady.extend([&text[copied..at], stand_in]);
                    at += length;
                    copied = at;
                }
                None => at += 1,
            }
        }
        steady + &text[copied..]
    }

    fn passing(&self, rest: &[u8]) -> Option<(usize, &'static str)> {
        if let Some(length) = fits(rest, RANDOM_ID) {
            return Some((length, "<uuid>"));
        }
        let Some(mut length) = TIMES.iter().find_map(|shape| fits(rest, shape)) else {
            return self.days.iter().find_map(|day| Some((fits(rest, day)?, "<today>")));
        };
        for endings in TIME_ENDINGS {
            length += endings.iter().find_map(|shape| fits(&rest[length..], shape)).unwrap_or(0);
        }
        Some((length, "<time>"))
    }
}

/// How many bytes have the shape. A fraction takes all its digits; no other shape ends in a number.
fn fits(text: &[u8], shape: &str) -> Option<usize> {
    let matches = |(byte, wanted): (&u8, u8)| match wanted {
        b'#' => byte.is_ascii_digit(),
        b'%' => byte.is_ascii_hexdigit(),
        _ => *byte == wanted,
    };
    let (head, rest) = text.split_at_checked(shape.len())?;
    if !head.iter().zip(shape.bytes()).all(matches) {
        return None;
    }
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (digits == 0 || shape.ends_with(".#")).then_some(shape.len() + digits)
}

/// Sorts the lists of a schema whose order means nothing. Unions keep their order, because a
/// `$ref` may point into one.
pub fn sort_schema(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(sort_schema),
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("required" | "enum" | "type", Value::Array(list)) => sort_list(list),
                    ("default" | "const" | "examples", _) => {}
                    ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(sort_schema);
                    }
                    (_, value) => sort_schema(value),
                }
            }
        }
        _ => {}
    }
}

pub fn sort_list(list: &mut [Value]) {
    list.iter_mut().for_each(Value::sort_all_objects);
    list.sort_by_cached_key(Value::to_string);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_passes_is_replaced_and_the_rest_stays() {
        let clock = Clock::at(Duration::from_secs(1_798_200_000));
        for (text, steady) in [
            ("at 2031-01-02T03:04:05.678Z.", "at <time>."),
            ("于2031-01-02 03:04:05+08:00生成", "于<time>生成"),
            ("made at 5:40:01\u{202f}PM, 15:40:01", "made at <time>, <time>"),
            (r#"{"ms":1798200000123,"s":1798200000.25}"#, r#"{"ms":<time>,"s":<time>}"#),
            ("id 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", "id <uuid>"),
            ("Today is 2026-12-25, not 2026-11-25", "Today is <today>, not 2026-11-25"),
        ] {
            assert_eq!(clock.stopped(text), steady);
        }
        let content = "open 9:30 to 17:00, call 13912345678, order 17982000001234, v12:00:00";
        assert_eq!(clock.stopped(content), content);
    }

    #[test]
    fn the_text_around_a_time_is_never_cut() {
        let (clock, mut rng) = (Clock::at(Duration::ZERO), fastrand::Rng::with_seed(4));
        let parts = ["12", ":", "00", "é", " ", "PM", "\u{202f}", ".", "-", "T", "12:00:00"];
        for _ in 0..5_000 {
            let text: String =
                (0..rng.usize(..9)).map(|_| parts[rng.usize(..parts.len())]).collect();
            assert_eq!(clock.stopped(&text).matches('é').count(), text.matches('é').count());
        }
    }
}
