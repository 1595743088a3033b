//! Latency over time, as SVG.

use std::time::Duration;

use super::{millis, time};
use crate::audit::load::{Percentiles, Tally};

const WIDTH: f64 = 900.0;
const LEFT: f64 = 80.0;
const RIGHT: f64 = 880.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 232.0;

type Series = (&'static str, &'static str, fn(&Percentiles) -> Duration);
const SERIES: [Series; 3] = [
    ("Max", "longest", |it| it.max),
    ("p95", "warning", |it| it.p95),
    ("p50", "info", |it| it.p50),
];

/// Empty if nothing was timed.
pub fn chart(tally: &Tally) -> String {
    let Some(all) = tally.latency() else { return String::new() };
    let span = tally.span.as_secs_f64();
    let seconds = span * tally.spans.len() as f64;
    // In powers of ten, so that one stall does not flatten the rest.
    let power = |time: Duration| millis(time).max(0.001).log10();
    let latencies = Vec::from_iter(tally.spans.iter().map(|it| it.latency()));
    let least = latencies.iter().flatten().map(|it| it.p50).min().unwrap_or_default();
    let low = power(least).floor();
    let high = power(all.max).ceil().max(low + 1.0);
    let x = |at: f64| LEFT + (RIGHT - LEFT) * at / seconds;
    let y = |power: f64| BOTTOM - (BOTTOM - TOP) * (power - low) / (high - low);

    let mut svg = String::new();
    for power in low as i32..=high as i32 {
        let (y, decimals) = (y(power.into()), (-power).max(0) as usize);
        svg += &format!(
            "<path class=\"grid\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>\
             <text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{:.decimals$} ms</text>\n",
            LEFT - 8.0,
            y + 4.0,
            10_f64.powi(power),
        );
    }
    for at in (0..=tally.spans.len()).step_by(tally.spans.len().div_ceil(8).next_power_of_two()) {
        let (at, y) = (at as f64 * span, BOTTOM + 30.0);
        svg += &format!("<text x=\"{:.1}\" y=\"{y}\" text-anchor=\"middle\">{at} s</text>", x(at));
    }
    for (at, _) in tally.spans.iter().enumerate().filter(|(_, it)| it.errors > 0) {
        let (from, y) = (x(at as f64 * span), BOTTOM + 8.0);
        let to = x((at + 1) as f64 * span);
        svg += &format!("<path class=\"error\" d=\"M{from:.1} {y}H{to:.1}\"/>");
    }
    for (_, class, of) in SERIES {
        // A span with no call leaves a gap, and a point that stands alone still shows as a dot.
        let (mut line, mut dots, mut pen) = (String::new(), String::new(), 'M');
        for (at, latency) in latencies.iter().enumerate() {
            if let Some(latency) = latency {
                let point =
                    format!("{:.1} {:.1}", x((at as f64 + 0.5) * span), y(power(of(latency))));
                line += &format!("{pen}{point}");
                dots += &format!("M{point}h0");
            }
            pen = if latency.is_some() { 'L' } else { 'M' };
        }
        svg += &format!(
            "\n<path class=\"{class}\" d=\"{line}\"/><path class=\"{class} dots\" d=\"{dots}\"/>"
        );
    }
    let errors = (tally.errors() > 0).then_some(("Errors", "error"));
    let keys = SERIES.iter().rev().map(|it| (it.0, it.1)).chain(errors);
    let keys: String = keys.map(|(name, it)| format!("<b class=\"{it}\">{name}</b> ")).collect();
    format!(
        "<figure class=\"chart\"><svg viewBox=\"0 0 {WIDTH} {}\" role=\"img\" \
         aria-label=\"Latency over time. The p50 is {}, and the longest call took {}.\">\n{svg}</svg>\n\
         <figcaption>{keys}by when the calls were due, in spans of {span} s</figcaption></figure>\n",
        BOTTOM + 38.0,
        time(all.p50),
        time(all.max),
    )
}
