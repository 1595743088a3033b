//! What the name of a header, variable, flag or member says of its value.

// The first three are arrays, since a recording tries them on each name in each message.

/// A word that ends in one of these names a credential, as in `PGPASSWORD`.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "token", "secret", "password", "passwd", "passphrase", "apikey", "cookie", "credential",
    "credentials",
];
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "auth", "authorization", "bearer", "jwt", "pass", "pgpass", "pwd", "pw", "pat", "pin", "dsn",
    "verifier", "assertion",
];
/// These name a credential only with a telling word in front, or a token behind.
const VAGUE_WORDS: &[&str] = &["key", "sig", "signature"];
const TELLING_BEFORE: &str = "api access secret private license signing encryption master auth amz";
/// In front of any such word, as in `progressToken` and `sort_key`.
const HARMLESS_BEFORE: &str = "progress page next continuation public primary foreign sort \
    partition cache idempotency object no";
/// At the end of a name that is about something and holds no credential, as in `token_endpoint`.
const HARMLESS_LAST: &str = "endpoint server servers type method mode alg supported enabled \
    required at in file path name limit count hint symbol id ids rev sha hash commit user username email";

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| word.eq_ignore_ascii_case(it))
}

fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|it| word.eq_ignore_ascii_case(it))
}

/// Whether the name says that its value is a credential, as `password` and `api_key` do.
pub fn names_credential(name: &str) -> bool {
    let (previous, last) = last_words(name);
    is_secret_word(last) && !is_among(previous, HARMLESS_BEFORE)
        || is_one_of(last, VAGUE_WORDS) && is_among(previous, TELLING_BEFORE)
}

/// Whether it may be one, as with `DEPOT_KEY` and `TOKEN_FOR_STAGING`, but also `issueKey`.
pub fn hints_at_credential(name: &str) -> bool {
    let (mut hints, mut previous) = (false, "");
    for word in words(name) {
        hints |= (is_secret_word(word) || is_one_of(word, VAGUE_WORDS))
            && !is_among(previous, HARMLESS_BEFORE);
        previous = word;
    }
    hints && !denies_credential(name)
}

/// Whether it says that its value is something else, however random that looks.
pub fn denies_credential(name: &str) -> bool {
    is_among(last_words(name).1, HARMLESS_LAST)
}

fn is_secret_word(word: &str) -> bool {
    let ends_in = |ending: &str| {
        let start = word.len().checked_sub(ending.len());
        start.is_some_and(|start| word[start..].eq_ignore_ascii_case(ending))
    };
    is_one_of(word, SECRET_WORDS) || SECRET_ENDINGS.iter().copied().any(ends_in)
}

/// The last word but one, and the last.
pub fn last_words(name: &str) -> (&str, &str) {
    words(name).fold(("", ""), |(_, previous), word| (previous, word))
}

/// The runs of ASCII letters, split again where a capital follows a small letter.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
        let ends_word = |pair: &[u8]| {
            !pair[1].is_ascii_alphabetic()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        let length = rest.as_bytes().windows(2).position(ends_word).map_or(rest.len(), |at| at + 1);
        let word;
        (word, rest) = rest.split_at(length);
        (!word.is_empty()).then_some(word)
    })
}
