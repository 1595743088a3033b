//! Numbers, times and names as the page writes them.

use std::time::Duration;

use crate::content::text::{clipped, spelled_out};

/// As much as a row can show.
pub const GIST_BYTES: usize = 320;

pub fn one_line(text: &str) -> String {
    spelled_out(&clipped(text, GIST_BYTES).replace(['\r', '\n'], " "))
}

/// A name that a server chose, short enough for a title, and with nothing in it hidden.
pub fn name(text: &str) -> String {
    spelled_out(&clipped(text, 120))
}

/// `212 B`, `1.2 kB`, `34 MB`.
pub fn size(bytes: usize) -> String {
    match bytes as u64 {
        bytes @ ..1_000 => format!("{bytes} B"),
        bytes @ ..999_500 => scaled(bytes, 1_000, "kB"),
        bytes => scaled(bytes, 1_000_000, "MB"),
    }
}

/// `0.4 ms`, `42 ms`, `1.5 s`, `2 min 5 s`.
pub fn duration(duration: Duration) -> String {
    match duration.as_micros() as u64 {
        micros @ ..999_500 => scaled(micros, 1_000, "ms"),
        micros @ ..120_000_000 => scaled(micros, 1_000_000, "s"),
        _ => format!("{} min {} s", duration.as_secs() / 60, duration.as_secs() % 60),
    }
}

/// One decimal below ten, and none from there on.
fn scaled(amount: u64, unit: u64, symbol: &str) -> String {
    match (amount * 10 + unit / 2) / unit {
        tenths @ ..100 => format!("{}.{} {symbol}", tenths / 10, tenths % 10),
        _ => format!("{} {symbol}", (amount + unit / 2) / unit),
    }
}

/// `1,000,000`.
pub fn count(number: usize) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1_000), number % 1_000),
    }
}

/// `1 tool`, `5,000 tools`.
pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// The local time of day, `14:03:12.031`, of a time since the Unix epoch.
pub fn clock(time: Duration) -> String {
    let date = js_sys::Date::new(&(time.as_millis() as f64).into());
    let (hours, minutes, seconds) = (date.get_hours(), date.get_minutes(), date.get_seconds());
    format!("{hours:02}:{minutes:02}:{seconds:02}.{:03}", time.subsec_millis())
}

/// A server's name as the start of a file's name.
pub fn file_stem(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(60).collect()
}

/// Of a credential, only enough to tell it from another.
pub fn secret(value: &str, is_credential: bool) -> String {
    match value.chars().count() {
        _ if !is_credential => name(value),
        ..16 => "••••••".to_owned(),
        _ => name(&value.chars().take(4).collect::<String>()) + "••••••",
    }
}
