use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::audit::rules::prelude::*;
use crate::audit::rules::reading::content::{blocks, essence};

pub const RULE: Rule = Rule {
    id: "binary-content",
    severity: Severity::Error,
    title: "Binary data is base64 of its declared type",
    explanation: "Image, audio and blob data must be plain base64, and images and audio need a \
        MIME type that their bytes bear out. Model APIs refuse a JPEG that is labelled \
        as a PNG. A blob without a type, which the schema allows, is a warning.",
    fix: "Encode the bytes once, with no `data:` prefix, and set `mimeType` from the real \
        format.",
    needs: &[Area::Calls, Area::Reads],
    passive: true,
    check,
    #[cfg(test)]
    fixtures,
};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A type under its usual names, and bytes that its files have at an offset.
const SIGNATURES: [(&[&str], usize, &[u8]); 6] = [
    (&["image/png", "image/apng"], 0, b"\x89PNG"),
    (&["image/jpeg", "image/jpg"], 0, b"\xFF\xD8\xFF"),
    (&["image/gif"], 0, b"GIF8"),
    (&["image/webp"], 8, b"WEBP"),
    (&["audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave"], 8, b"WAVE"),
    (&["application/pdf"], 0, b"%PDF"),
];

fn check(case: &Case, tally: &mut Tally) {
    for (probe, result) in case.payloads() {
        for (pointer, block) in blocks(result) {
            let is_media = matches!(block["type"].as_str(), Some("image" | "audio"));
            let member = if is_media { "data" } else { "blob" };
            let Some(data) = block[member].as_str() else { continue };
            tally.each([data]);
            let at = |member| probe.at(&format!("{pointer}/{member}"));
            let declared = essence(block["mimeType"].as_str().unwrap_or_default());
            let Ok(bytes) = BASE64.decode(data.replace(['\r', '\n'], "")) else {
                let cause =
                    if data.starts_with("data:") { "a data: URL, not plain" } else { "not" };
                tally.flag(at(member), format!("The {member} is {cause} base64."));
                continue;
            };
            if declared.is_empty() {
                tally
                    .flag(at("mimeType"), format!("The {member} has no MIME type."))
                    .error_if(is_media);
            } else if let Some(actual) = other_type(&declared, &bytes) {
                tally.flag(
                    at("mimeType"),
                    format!("The {member} is labelled {declared}, but its bytes are {actual}."),
                );
            }
        }
    }
}

fn other_type(declared: &str, bytes: &[u8]) -> Option<&'static str> {
    let actual = SIGNATURES
        .iter()
        .find(|(_, at, magic)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    let is_known = SIGNATURES.iter().any(|(names, ..)| names.contains(&declared));
    match actual {
        Some((names, ..)) if names.contains(&declared) => None,
        _ if !is_known => None,
        _ => Some(actual.map_or("of another type", |(names, ..)| names[0])),
    }
}

#[cfg(test)]
fn fixtures() -> Fixtures {
    let image = |data: &str, kind: &str| {
        called(ok(json!({ "content": [{ "type": "image", "data": data, "mimeType": kind }] })))
    };
    Fixtures {
        failing: vec![
            image("iVBORw0KGgo=", "image/jpeg"),
            image("data:image/png;base64,iVBORw0KGgo=", "image/png"),
            image("iVBORw0KGgo=", ""),
            image("aGVsbG8=", "image/png"),
        ],
        passing: vec![
            image("iVBORw0KGgo=", "image/png"),
            image("PHN2Zy8+", "image/svg+xml"),
            image("iVBORw0KGgo=", "application/octet-stream"),
        ],
    }
}
