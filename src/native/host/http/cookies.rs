//! The cookies of one connection. They last as long as it does.

use std::cell::RefCell;
use std::collections::HashMap;

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{HeaderMap, SET_COOKIE};
use url::{Origin, Url};

/// A jar for each origin, since a cookie by itself would also go to other ports and subdomains.
#[derive(Default)]
pub struct Cookies(RefCell<HashMap<Origin, Jar>>);

impl Cookies {
    pub fn keep(&self, url: &Url, response: &HeaderMap) {
        if response.contains_key(SET_COOKIE) {
            let mut jars = self.0.borrow_mut();
            let jar = jars.entry(url.origin()).or_default();
            jar.set_cookies(&mut response.get_all(SET_COOKIE).iter(), url);
        }
    }

    /// The user's own `Cookie` line with the server's cookies added, if there are any to add.
    pub fn header(&self, url: &Url, own: Option<&str>) -> Option<String> {
        let kept = self.0.borrow().get(&url.origin())?.cookies(url)?;
        let kept = String::from_utf8_lossy(kept.as_bytes());
        let mut cookies: Vec<_> = own.into_iter().flat_map(pairs).collect();
        let is_new = |kept: &&str| cookies.iter().all(|own| name(own) != name(kept));
        let mut new: Vec<_> = pairs(&kept).filter(is_new).collect();
        if new.is_empty() {
            return None;
        }
        cookies.append(&mut new);
        Some(cookies.join("; "))
    }
}

fn pairs(line: &str) -> impl Iterator<Item = &str> {
    line.split(';').map(str::trim).filter(|pair| !pair.is_empty())
}

fn name(pair: &str) -> &str {
    pair.split('=').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    fn set(cookies: &Cookies, line: &str) {
        let headers = HeaderMap::from_iter([(SET_COOKIE, line.parse().unwrap())]);
        cookies.keep(&url("https://mcp.example.com/mcp"), &headers);
    }

    #[test]
    fn a_cookie_returns_only_to_the_origin_that_set_it() {
        let cookies = Cookies::default();
        set(&cookies, "route=a; Domain=example.com; Path=/");
        assert_eq!(cookies.header(&url("https://mcp.example.com/x"), None).unwrap(), "route=a");
        for other in
            ["https://id.example.com/", "https://mcp.example.com:8443/", "http://mcp.example.com/"]
        {
            assert_eq!(cookies.header(&url(other), None), None, "{other}");
        }
    }

    #[test]
    fn the_users_cookie_wins_and_an_expired_one_goes() {
        let (cookies, at) = (Cookies::default(), url("https://mcp.example.com/mcp"));
        set(&cookies, "route=a");
        assert_eq!(cookies.header(&at, Some("team=blue;")).unwrap(), "team=blue; route=a");
        assert_eq!(cookies.header(&at, Some("route=b")), None);
        set(&cookies, "route=; Max-Age=0");
        assert_eq!(cookies.header(&at, None), None);
    }
}
