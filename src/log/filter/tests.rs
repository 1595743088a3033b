use super::*;
use crate::log::sample;

fn passing(text: &str) -> Vec<u32> {
    let (log, filter) = (sample::log(), Filter::parse(text).unwrap());
    let frames = log.frames_from(FrameId(0)).filter(|(id, frame)| filter.passes(&log, *id, frame));
    frames.filter(|(_, frame)| frame.kind != Kind::Gap).map(|(id, _)| id.0).collect()
}

#[test]
fn each_term_picks_its_frames() {
    let cases: [(&str, &[u32]); 25] = [
        ("method:tools/call", &[0, 1]),
        ("METHOD:Tools,ping", &[0, 1, 2, 3]),
        ("name:get_order", &[0, 1]),
        ("id:b", &[2, 3]),
        ("dir:out", &[0, 2]),
        ("is:error", &[2, 3]),
        ("is:error dir:in", &[3]),
        ("is:flaw", &[6]),
        ("is:pending", &[17]),
        ("is:log,stderr", &[4, 5]),
        ("is:log,stderr level:warning", &[4, 5]),
        ("is:log,stderr level:error", &[5]),
        ("status:2xx", &[0, 1]),
        ("status:404", &[]),
        ("ms>41.5", &[0, 1]),
        ("ms>42", &[]),
        ("ms>=0.042s", &[0, 1]),
        ("ms<2", &[2, 3]),
        ("size<0.02kb", &[5, 6]),
        ("订单", &[1]),
        ("\"DISK low\"", &[4]),
        ("\"id\":1,", &[0, 1]),
        ("-32601", &[3]),
        ("ping", &[2, 3]),
        ("-is:request -jsonrpc -\"to db\"", &[6]),
    ];
    for (text, expected) in cases {
        assert_eq!(passing(text), expected, "{text}");
    }
}

#[test]
fn a_gap_passes_any_filter() {
    let (log, gap) = (sample::log(), FrameId(7));
    assert!(Filter::parse("nothing").unwrap().passes(&log, gap, &log.get(gap).unwrap()));
}

#[test]
fn a_term_that_is_still_being_typed_hides_nothing() {
    for text in ["", " \u{3000}", "method:", "-is:", "size>", "ms<=", "\"", "is:,"] {
        assert!(Filter::parse(text).unwrap().is_empty(), "{text}");
    }
}

#[test]
fn a_wrong_value_is_refused_with_the_right_ones() {
    let refusal = |text: &str| Filter::parse(text).unwrap_err().to_string();
    assert_eq!(refusal("a dir:up"), "dir: takes in, out, local.");
    assert_eq!(refusal("size>big"), "size takes a size, as in size>10kb.");
    assert_eq!(refusal("size>1,000"), refusal("size>99999999999999999999"));
    assert_eq!(refusal(&"a ".repeat(100_000)), "A filter may have 32 terms at most.");
}

#[test]
fn any_text_is_read_or_refused_and_a_minus_gives_the_rest() {
    let pieces =
        ["is:", "error", "size", "ms", ">", "<", "=", "1", ".", "k", "\"", ",", "文", "id:"];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3_000 {
        let text: String = (0..random.usize(..6)).filter_map(|_| random.choice(pieces)).collect();
        if Filter::parse(&text).is_ok_and(|it| !it.is_empty()) && !text.starts_with('1') {
            let mut both = [passing(&text), passing(&format!("-{text}"))].concat();
            both.sort_unstable();
            assert_eq!(both, passing(""), "{text}");
        }
    }
}
