//! The page's files, which the build script embeds.

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};
use sha2::{Digest, Sha256};

/// Paths and contents. A path that ends in `.gz` holds the compressed form of the file.
pub type Files = &'static [(&'static str, &'static [u8])];
pub type Reply = Response<Full<Bytes>>;

/// index.html states the same for static hosts, less `frame-ancestors`, which needs a header.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self'; img-src 'self' blob: data:; media-src blob: data:; \
    connect-src http: https: ws:; worker-src 'self'; frame-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'";

/// The frame that holds an MCP App has no origin, and sets the app's own policy itself.
const SANDBOX_POLICY: &str = "sandbox allow-scripts allow-forms; frame-ancestors 'self'";

/// What the header's first paint waits for: each file, its tag in index.html, and its element.
const RENDER_BLOCKING: [(&str, &str, &str); 3] = [
    ("page.js", r#"<script src="page.js"></script>"#, "script"),
    ("style/base.css", r#"<link rel="stylesheet" href="style/base.css">"#, "style"),
    ("style/shell.css", r#"<link rel="stylesheet" href="style/shell.css">"#, "style"),
];

pub fn get(files: Files, path: &str) -> Reply {
    let name = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
    let found = files.iter().find(|(stored, _)| stored.trim_end_matches(".gz") == name);
    let Some((stored, content)) = found else {
        let built_without = "This stdio-bridge was built without its embed-page feature.";
        let why = if files.is_empty() { built_without } else { "There is no such file." };
        return text(StatusCode::NOT_FOUND, why);
    };
    if name == "index.html" {
        return page(files, content);
    }
    let mut reply = reply(StatusCode::OK, media_type(name), *content);
    if stored.ends_with(".gz") {
        reply.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    if name == "sandbox.html" {
        let policy = HeaderValue::from_static(SANDBOX_POLICY);
        reply.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    reply
}

/// Saves the header three requests. A static host cannot, because its policy outlasts a release.
fn page(files: Files, html: &[u8]) -> Reply {
    let (mut html, mut policy) = (String::from_utf8_lossy(html).into_owned(), POLICY.to_owned());
    for (name, tag, element) in RENDER_BLOCKING {
        let Some((_, content)) = files.iter().find(|(stored, _)| *stored == name) else { continue };
        // The browser hashes what it has parsed, whose lines end in LF.
        let content = String::from_utf8_lossy(content).replace("\r\n", "\n");
        let directive = format!("{element}-src 'self'");
        let hash = BASE64_STANDARD.encode(Sha256::digest(&content));
        let allowed = format!("{directive} 'sha256-{hash}'");
        policy = policy.replace(&directive, &allowed);
        html = html.replace(&directive, &allowed);
        html = html.replace(tag, &format!("<{element}>{content}</{element}>"));
    }
    let mut reply = reply(StatusCode::OK, media_type("index.html"), html);
    let policy = HeaderValue::try_from(policy).expect("base64 is ASCII");
    reply.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    reply
}

pub fn text(status: StatusCode, text: &'static str) -> Reply {
    reply(status, "text/plain; charset=utf-8", text.as_bytes())
}

fn reply(status: StatusCode, media_type: &'static str, content: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(content.into()));
    *reply.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // The next bridge on this port may be another release.
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    reply
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    reply
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_page_states_the_same_policy() {
        let policy = super::POLICY.strip_suffix("; frame-ancestors 'none'").unwrap();
        assert!(include_str!("../../../index.html").contains(&format!("content=\"{policy}\"")));
    }
}
