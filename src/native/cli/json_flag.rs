//! The value of a flag that takes a JSON object: written out, `@FILE`, or `@-` for stdin.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::{Map, Value};

use crate::audit::report::escape;
use crate::native::server_args::read_past;
use crate::wire::json::Json;

const MAX_BYTES: usize = 16 << 20;

/// Comments and trailing commas only. The rest would send a value that the file does not spell.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

static IS_STDIN_READ: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Debug)]
pub struct JsonFlag {
    pub object: Map<String, Value>,
    /// Where it was read from, which `--output` must spare.
    pub file: Option<PathBuf>,
}

impl FromStr for JsonFlag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, file) = match text.strip_prefix('@') {
            None => {
                let object = serde_json::from_str(text)
                    .map_err(|error| format!("it must be a JSON object, or @FILE: {error}"))?;
                return Ok(Self { object, file: None });
            }
            Some("") => return Err("name a file after the @, or write @- for stdin".into()),
            Some("-") => ("stdin", None),
            Some(name) => (name, Some(Path::new(name))),
        };
        let bytes = file.map_or_else(read_stdin, |path| read_past(path, MAX_BYTES));
        match bytes.map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes)) {
            Ok(object) => Ok(Self { object, file: file.map(Path::to_owned) }),
            Err(cause) => Err(escape::line(&format!("{name}: {cause}"))),
        }
    }
}

fn read_stdin() -> io::Result<Vec<u8>> {
    if IS_STDIN_READ.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("only one flag can read it"));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn parse(bytes: &[u8]) -> Result<Map<String, Value>, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is over the limit of {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8 text; save it as UTF-8")
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX).map_err(|error| {
            let (line, column) = (error.line_display(), error.column_display());
            format!("line {line}, column {column}: {}", error.kind())
        })?;
    let value = Value::from(parsed.value.ok_or("it is empty, and must hold a JSON object")?);
    // The parser allows deeper nesting than a message may have.
    Json::parse(&value.to_string()).map_err(|error| error.to_string())?;
    match value {
        Value::Object(object) => Ok(object),
        _ => Err("it must hold a JSON object".into()),
    }
}
