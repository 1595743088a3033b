//! Takes out of a server's answers whatever changes while the server does not.

use std::ops::Range;
use std::time::Duration;

use serde_json::Value;

use crate::wire::calendar::date;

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

/// Every time zone is a multiple of this many seconds from UTC.
const ZONE_STEP: u64 = 900;
/// How many seconds a server's clock may be off.
const SKEW: u64 = 5;

/// Replaces timestamps, random ids and today's date. Other dates are content, and stay.
pub struct Clock {
    /// Today, in any time zone.
    days: [String; 3],
    /// When the server was asked, in seconds since the Unix epoch.
    span: Range<u64>,
}

impl Clock {
    pub fn during(span: &Range<Duration>) -> Self {
        let (day, now) = (Duration::from_secs(86_400), span.end);
        Self {
            days: [now.saturating_sub(day), now, now + day].map(date),
            span: span.start.as_secs().saturating_sub(SKEW)..now.as_secs() + SKEW,
        }
    }

    /// Whether a time tells when it was written, as against being content such as opening hours.
    fn is_now(&self, time: &str) -> bool {
        let numbers = time.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        match numbers.take(3).collect::<Vec<u64>>()[..] {
            [millis] => (millis / 1000).abs_diff(self.span.end) < 86_400,
            [seconds, _] => seconds.abs_diff(self.span.end) < 86_400,
            [year, ..] if year > 24 => {
                self.days.iter().any(|day| time.replace('/', "-").starts_with(day))
            }
            // An uptime, or how long something took.
            [0, minutes, seconds] if minutes + seconds > 0 => true,
            [_, minutes, seconds] => {
                let of_hour = minutes * 60 + seconds;
                let since_start = (of_hour + ZONE_STEP - self.span.start % ZONE_STEP) % ZONE_STEP;
                // A round time is more likely content that happens to be now.
                of_hour % 300 != 0 && since_start <= self.span.end - self.span.start
            }
            _ => true,
        }
    }

    /// For a definition, whose examples of times and ids are content. Only today's go.
    pub fn normalize_today(&self, text: &str) -> String {
        self.replace(text, &mut |found, _| {
            self.days.iter().any(|day| found.replace('/', "-").starts_with(day))
        })
    }

    /// Each time that it replaces is added to `times`: as it was written, or `None` for now.
    pub fn normalize(&self, text: &str, times: &mut Vec<Option<String>>) -> String {
        self.replace(text, &mut |time, stand_in| {
            if stand_in == "<time>" {
                times.push((!self.is_now(time)).then(|| time.to_owned()));
            }
            true
        })
    }

    fn replace(&self, text: &str, is_replaced: &mut dyn FnMut(&str, &str) -> bool) -> String {
        let bytes = text.as_bytes();
        let (mut normal, mut copied, mut at) = (String::new(), 0, 0);
        while at < bytes.len() {
            let starts_word = at == 0 || !bytes[at - 1].is_ascii_alphanumeric();
            let is_candidate = starts_word && bytes[at].is_ascii_hexdigit();
            match is_candidate.then(|| self.passing(&bytes[at..])).flatten() {
                Some((length, stand_in)) => {
                    if is_replaced(&text[at..at + length], stand_in) {
                        normal.extend([&text[copied..at], stand_in]);
                        copied = at + length;
                    }
                    at += length;
                }
                None => at += 1,
            }
        }
        normal + &text[copied..]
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

    fn at(seconds: u64) -> Clock {
        Clock::during(&(Duration::from_secs(seconds)..Duration::from_secs(seconds + 1)))
    }

    #[test]
    fn only_a_time_that_is_not_now_is_kept() {
        // 2026-12-25T12:01:40Z
        let clock = at(1_798_200_100);
        let kept = |text| {
            let mut times = Vec::new();
            clock.normalize(text, &mut times);
            times.into_iter().flatten().collect::<Vec<_>>()
        };
        assert_eq!(kept("Open 09:00:00 to 17:00:00"), ["09:00:00", "17:00:00"]);
        assert_eq!(
            kept("Due 2031-01-02T03:04:05Z, or 11:12:13"),
            ["2031-01-02T03:04:05Z", "11:12:13"]
        );
        let now = "12:01:41, 5:31:40 PM, 2026/12/25 20:01, 1798200100123, 1798200100.5, up 0:00:07";
        assert_eq!(kept(now), [""; 0]);
    }

    #[test]
    fn what_passes_is_replaced_and_the_rest_stays() {
        let clock = at(1_798_200_000);
        for (text, normal) in [
            ("at 2031-01-02T03:04:05.678Z.", "at <time>."),
            ("于2031-01-02 03:04:05+08:00生成", "于<time>生成"),
            ("made at 5:40:01\u{202f}PM, 15:40:01", "made at <time>, <time>"),
            (r#"{"ms":1798200000123,"s":1798200000.25}"#, r#"{"ms":<time>,"s":<time>}"#),
            ("id 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", "id <uuid>"),
            ("Today is 2026-12-25, not 2026-11-25", "Today is <today>, not 2026-11-25"),
        ] {
            assert_eq!(clock.normalize(text, &mut Vec::new()), normal);
        }
        let content = "open 9:30 to 17:00, call 13912345678, order 17982000001234, v12:00:00";
        assert_eq!(clock.normalize(content, &mut Vec::new()), content);
    }

    #[test]
    fn the_text_around_a_time_is_never_cut() {
        let (clock, mut rng) = (at(0), fastrand::Rng::with_seed(4));
        let parts = ["12", ":", "00", "é", " ", "PM", "\u{202f}", ".", "-", "T", "12:00:00"];
        for _ in 0..5_000 {
            let text: String =
                (0..rng.usize(..9)).map(|_| parts[rng.usize(..parts.len())]).collect();
            assert_eq!(
                clock.normalize(&text, &mut Vec::new()).matches('é').count(),
                text.matches('é').count()
            );
        }
    }
}
