//! The `.env` file that an entry's `envFile` names, read as VS Code reads it.

pub const MAX_BYTES: usize = 1 << 20;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// No message quotes the file, since any part of it may be secret.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EnvFileError {
    #[error("it is over {} MB, which is too large for an environment", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {0} is not UTF-8 text; save the file as UTF-8")]
    Encoding(usize),
    #[error("line {0} opens a quote that is not closed")]
    OpenQuote(usize),
}

#[derive(Debug, Default, PartialEq)]
pub struct EnvFile {
    /// In the file's order. A name may come again, and then its last value counts.
    pub variables: Vec<(String, String)>,
    /// The numbers of the lines that are neither a variable nor a comment.
    pub unread: Vec<usize>,
}

impl EnvFile {
    pub fn note(&self) -> Option<String> {
        let more = match self.unread.len() {
            0 | 1 => String::new(),
            count => format!(", like {} more", count - 1),
        };
        Some(format!("line {} is not NAME=value and is left out{more}", self.unread.first()?))
    }
}

pub fn read(bytes: &[u8]) -> Result<EnvFile, EnvFileError> {
    if bytes.len() > MAX_BYTES {
        return Err(EnvFileError::TooLarge);
    }
    let not_text = |at: usize| EnvFileError::Encoding(bytes[..at].split(|&it| it == b'\n').count());
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    if let Some(at) = text.find('\0') {
        return Err(not_text(at));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut file, mut lines) = (EnvFile::default(), text.split(['\n', '\r']).zip(1..));
    while let Some((line, number)) = lines.next() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.strip_prefix("export ").unwrap_or(line);
        let pair = line.split_once(['=', ':']).map(|(name, rest)| (name.trim(), rest.trim()));
        match pair.filter(|(name, _)| !name.is_empty() && !name.contains(char::is_whitespace)) {
            Some((name, rest)) => {
                let value = value(rest, &mut lines.by_ref().map(|(line, _)| line));
                let value = value.ok_or(EnvFileError::OpenQuote(number))?;
                file.variables.push((name.to_owned(), value));
            }
            None => file.unread.push(number),
        }
    }
    Ok(file)
}

/// `None` if a quote stays open.
fn value(text: &str, later_lines: &mut dyn Iterator<Item = &str>) -> Option<String> {
    let (text, is_open) = without_comment(text);
    let Some(quote) = text.chars().next().filter(|first| QUOTES.contains(first)) else {
        return Some(text.to_owned());
    };
    let inside = match text[1..].strip_suffix(quote) {
        Some(inside) => inside.to_owned(),
        None if is_open => continued(&text[1..], quote, later_lines)?,
        None => return Some(text.to_owned()),
    };
    Some(if quote == '"' { inside.replace(r"\n", "\n").replace(r"\r", "\r") } else { inside })
}

/// The text before a `#` outside quotes, and whether it ends inside one.
fn without_comment(text: &str) -> (&str, bool) {
    let mut open = None;
    for (at, letter) in text.char_indices() {
        match open {
            Some(quote) if letter == quote && !text[..at].ends_with('\\') => open = None,
            None if letter == '#' => return (text[..at].trim_end(), false),
            None if QUOTES.contains(&letter) => open = Some(letter),
            _ => {}
        }
    }
    (text, open.is_some())
}

/// A quoted value of several lines, such as a private key.
fn continued(start: &str, quote: char, lines: &mut dyn Iterator<Item = &str>) -> Option<String> {
    let mut value = start.to_owned();
    for line in lines {
        value.push('\n');
        match line.match_indices(quote).find(|(at, _)| !line[..*at].ends_with('\\')) {
            // Text after it shows that this quote opens another variable's value.
            Some((at, _)) if !without_comment(&line[at + 1..]).0.trim().is_empty() => return None,
            Some((at, _)) => return Some(value + &line[..at]),
            None => value += line,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: [(&str, &str); 13] = [
        ("A=b=c", "b=c"),
        ("export A=1", "1"),
        ("  A = two words  # why", "two words"),
        ("A=b#c", "b"),
        ("A: http://h:1", "http://h:1"),
        ("A=", ""),
        ("A=it's café", "it's café"),
        (r#"A="x # y\nz" # why"#, "x # y\nz"),
        (r"A='$B ${C}\n'", r"$B ${C}\n"),
        ("A=`\"q\"`", "\"q\""),
        (r#"A="D:\work\""#, r"D:\work\"),
        (r#"A={"k": "#, r#"{"k":"#),
        ("A=\"-----BEGIN\nB=c\n-----END\" # key", "-----BEGIN\nB=c\n-----END"),
    ];

    #[test]
    fn any_mix_of_lines_is_read_however_it_was_saved() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let chosen: Vec<_> = (0..rng.usize(1..6)).map(|_| rng.choice(LINES).unwrap()).collect();
            let gap = rng.choice(["\n", "\n\n", "\n # A=\"no\n"]).unwrap();
            let text = Vec::from_iter(chosen.iter().map(|it| it.0)).join(gap);
            let text = text.replace('\n', rng.choice(["\n", "\r\n", "\r"]).unwrap());
            let file = read([rng.choice(["", "\u{feff}"]).unwrap(), &text].concat().as_bytes());
            let variables = chosen.iter().map(|it| ("A".to_owned(), it.1.to_owned())).collect();
            assert_eq!(file, Ok(EnvFile { variables, unread: vec![] }), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named_by_their_line() {
        assert_eq!(read(b"A=1\nB=\"open\nC=\"x\"\n"), Err(EnvFileError::OpenQuote(2)));
        assert_eq!(read(b"A=1\nB=caf\xe9"), Err(EnvFileError::Encoding(2)));
        assert_eq!(read(b"A\0=\x001\0"), Err(EnvFileError::Encoding(1)));
        assert_eq!(read(&vec![b'#'; MAX_BYTES + 1]), Err(EnvFileError::TooLarge));
        let note = read(b"A=1\nsource other\nset B=2").unwrap().note();
        assert_eq!(note.unwrap(), "line 2 is not NAME=value and is left out, like 1 more");
    }

    #[test]
    fn any_text_gives_variables_that_a_process_can_take() {
        let mut rng = fastrand::Rng::with_seed(6);
        let pieces = ["A", "é", "=", ":", "\"", "'", "`", "#", "\\", " ", "\n", "\r", "export "];
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..14)).map(|_| rng.choice(pieces).unwrap()).collect();
            for (name, _) in read(text.as_bytes()).unwrap_or_default().variables {
                assert!(!name.is_empty() && !name.contains(['=', '\n']), "{text:?}");
            }
        }
    }
}
