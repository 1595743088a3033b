//! What a value looks like. That decides where it can be recognised, not whether it is secret.

/// Keys and tokens have a long unbroken run of letters and digits. Words, paths and ids do not.
pub fn looks_like_token(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= 20
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    })
}

/// A short word or number, which turns up by chance in any text.
pub fn is_commonplace(value: &str) -> bool {
    value.len() < 6 || value.len() < 8 && is_one_word(value)
}

/// Letters in one case, apart from the first.
pub fn is_one_word(value: &str) -> bool {
    let mut letters = value.bytes();
    value.bytes().all(|it| it.is_ascii_uppercase())
        || letters.next().is_some_and(|it| it.is_ascii_alphabetic())
            && letters.all(|it| it.is_ascii_lowercase())
}

/// Words and small numbers, joined as in a name, a path or an address: `us-east-1`, `/srv/data`.
pub fn is_wordy(value: &str) -> bool {
    value.split(|c| "-_./:,\\~ ".contains(c)).all(|run| {
        let letters = run.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = run.len() - letters.len();
        let capitals = letters.bytes().filter(u8::is_ascii_uppercase).count();
        let is_camel_case =
            letters.chars().all(char::is_alphabetic) && capitals * 4 < letters.len();
        match letters.len() {
            _ if run.len() <= 3 => run.chars().all(char::is_alphanumeric),
            0 => digits < 12,
            length => length <= 20 && digits <= 2 && (is_one_word(letters) || is_camel_case),
        }
    })
}

pub fn is_plain_path(value: &str) -> bool {
    let starts = ["/", "./", "../", "~/", ".\\"].iter().any(|it| value.starts_with(it));
    (starts || value.get(1..3) == Some(":\\")) && is_wordy(value)
}

/// How long the `Bearer ` or the like at the start of a value is.
pub fn scheme_length(value: &[u8]) -> usize {
    let begins_value = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    ["Bearer ", "Basic ", "DPoP ", "Token "].into_iter().find(begins_value).map_or(0, str::len)
}
