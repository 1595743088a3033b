//! An MCP App's resource: its HTML, and the policy that its declared sites allow.

use serde_json::Value;

use super::block::{Block, Body, each};
use super::text::clipped;
use crate::protocol::apps::{MEDIA_TYPE, is_app_type};
use crate::wire::json::{Json, Members};

const MOST_SITES: usize = 100;
const QUOTE_BYTES: usize = 200;

/// The members of `_meta.ui.csp`.
const PURPOSES: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

#[derive(Debug)]
pub struct AppResource {
    pub html: String,
    pub sites: Sites,
}

/// Where an app may reach, by purpose. Each is safe to write into a policy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites([Vec<String>; 4]);

impl AppResource {
    /// Reads the result of `resources/read`. `listed` is the `_meta` of the resource's entry in the
    /// list, which counts where the contents have none. The error is a sentence.
    pub fn read(result: &Json, listed: &Value) -> Result<Self, String> {
        let contents = Members::of(result.text()).and_then(|members| members.get("contents"));
        let source = contents.and_then(|list| each(list).first().copied());
        let source = source.ok_or("Its resource has no contents.")?;
        let Block { body, mime, .. } = Block::read(source);
        let mime = mime.unwrap_or_default();
        if !is_app_type(&mime) {
            let mime = clipped(&mime, QUOTE_BYTES);
            return Err(format!("Its resource has the type \"{mime}\", not {MEDIA_TYPE}."));
        }
        let html = match body {
            Body::Text(text) => text.to_string(),
            Body::Binary(_, blob) => {
                let text = blob.decode().ok().and_then(|bytes| String::from_utf8(bytes).ok());
                text.ok_or("Its resource's blob is not UTF-8 text in base64.")?
            }
            _ => return Err("Its resource has neither a text nor a blob.".into()),
        };
        let own = Members::of(source).and_then(|members| members.get("_meta")).map(Json::checked);
        let own = own.as_ref().map(Json::value).filter(|meta| !meta["ui"].is_null());
        let sites = Sites::declared(&own.unwrap_or(listed)["ui"]["csp"])?;
        Ok(Self { html: html.trim_start_matches('\u{feff}').to_owned(), sites })
    }
}

impl Sites {
    fn declared(csp: &Value) -> Result<Self, String> {
        let mut sites = Self::default();
        for (purpose, accepted) in PURPOSES.into_iter().zip(&mut sites.0) {
            let list = match &csp[purpose] {
                Value::Null => continue,
                Value::Array(list) if list.len() <= MOST_SITES => list,
                _ => return Err(format!("Its {purpose} is not a list of up to {MOST_SITES}.")),
            };
            for site in list {
                let Some(site) = site.as_str().filter(|site| is_site(site)) else {
                    let site = clipped(&site.to_string(), QUOTE_BYTES);
                    return Err(format!("Its {purpose} has {site}, which is not an origin."));
                };
                accepted.push(site.to_owned());
            }
        }
        Ok(sites)
    }

    /// The purposes that have any site.
    pub fn by_purpose(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let lists = self.0.iter().map(Vec::as_slice);
        PURPOSES.into_iter().zip(lists).filter(|(_, sites)| !sites.is_empty())
    }

    /// The Content-Security-Policy for an app that may reach these sites and no other.
    pub fn policy(&self) -> String {
        let [connect, load, frame, base] = self.0.each_ref().map(|sites| sites.join(" "));
        let or_none = |sites: String| if sites.is_empty() { "'none'".into() } else { sites };
        let (connect, frame, base) = (or_none(connect), or_none(frame), or_none(base));
        format!(
            "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' {load}; worker-src blob:; \
             style-src 'unsafe-inline' {load}; img-src data: blob: {load}; \
             media-src data: blob: {load}; font-src data: {load}; connect-src {connect}; \
             frame-src {frame}; base-uri {base}; form-action 'none'"
        )
    }
}

/// A source that names a host. Nothing in it can begin another source, a keyword or a directive.
fn is_site(text: &str) -> bool {
    let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = authority.split_once(':').unwrap_or((authority, "*"));
    let is_of = |text: &str, marks: &str| {
        text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
    };
    let host = host.strip_prefix("*.").unwrap_or(host);
    matches!(scheme, "http" | "https" | "ws" | "wss")
        && !host.is_empty()
        && is_of(host, ".-")
        && (port == "*" || port.parse::<u16>().is_ok())
        && is_of(path, "/.-_~%@")
        && text.len() <= QUOTE_BYTES
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(mut content: Value, listed: Value) -> Result<AppResource, String> {
        content.as_object_mut().unwrap().entry("mimeType").or_insert(MEDIA_TYPE.into());
        AppResource::read(&json!({ "contents": [content] }).into(), &listed)
    }

    fn connecting(site: &str) -> Value {
        json!({ "ui": { "csp": { "connectDomains": [site] } } })
    }

    #[test]
    fn html_comes_as_text_or_as_a_blob() {
        for content in [json!({ "text": "<p>库" }), json!({ "blob": "77u/PHA+5bqT" })] {
            let app = read(content, Value::Null).unwrap();
            assert_eq!(app.html, "<p>库");
            assert!(app.sites.policy().contains("connect-src 'none'; frame-src 'none'"));
        }
    }

    #[test]
    fn a_resource_that_is_no_app_says_why() {
        for (content, why) in [
            (json!({ "text": "", "mimeType": "text/html" }), "the type \"text/html\""),
            (json!({ "blob": "/w==" }), "not UTF-8"),
            (json!({}), "neither"),
            (json!({ "text": "", "_meta": { "ui": { "csp": { "frameDomains": "a" } } } }), "list"),
        ] {
            assert!(read(content, Value::Null).unwrap_err().contains(why), "{why}");
        }
        let empty = AppResource::read(&json!({ "contents": [] }).into(), &Value::Null);
        assert!(empty.unwrap_err().contains("no contents"));
    }

    #[test]
    fn the_contents_sites_win_over_the_lists() {
        let policy = |content| read(content, connecting("listed.test")).unwrap().sites.policy();
        assert!(policy(json!({ "text": "" })).contains("connect-src listed.test;"));
        let own = json!({ "text": "", "_meta": connecting("wss://*.own.test:8443/a") });
        assert!(policy(own).contains("connect-src wss://*.own.test:8443/a;"));
    }

    #[test]
    fn a_site_cannot_widen_the_policy() {
        let sites = "*|https://*|https:|data:|'unsafe-eval'|a.test b.test|a.test;script-src *|\
                     a.test/,b|https://a.test/\n|javascript://a.test|a.test:80 *|";
        for site in sites.split('|') {
            let refusal = read(json!({ "text": "" }), connecting(site)).unwrap_err();
            assert!(refusal.contains("not an origin"), "{site}");
        }
    }
}
