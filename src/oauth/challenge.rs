//! What a 401 or 403 says in `WWW-Authenticate`.

use http_auth::ChallengeParser;

use super::dpop::{INVALID_PROOF, USE_NONCE};
use super::flow::{explained, quote};
use super::scopes::Scopes;
use crate::wire::seam::HttpHead;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Challenge {
    /// The schemes offered, in lower case. Empty when the header is absent, hidden or malformed.
    pub schemes: Vec<String>,
    pub resource_metadata: Option<String>,
    pub scopes: Scopes,
    pub error: Option<String>,
    pub description: Option<String>,
}

impl Challenge {
    pub fn of(head: &HttpHead) -> Self {
        let mut found = Self::default();
        let lines = head.headers.0.iter();
        for (_, line) in lines.filter(|(name, _)| name.eq_ignore_ascii_case("www-authenticate")) {
            // The grammar is ASCII, and a description in another language must not hide the rest.
            let line = line.replace(|letter: char| !letter.is_ascii(), "?");
            for challenge in ChallengeParser::new(&line).map_while(Result::ok) {
                found.schemes.push(challenge.scheme.to_ascii_lowercase());
                if !["bearer", "dpop"].iter().any(|it| challenge.scheme.eq_ignore_ascii_case(it)) {
                    continue;
                }
                let blames_proof = found.blames_proof();
                for (name, value) in challenge.params {
                    let value = value.to_unescaped();
                    match name.to_ascii_lowercase().as_str() {
                        "resource_metadata" => found.resource_metadata = Some(value),
                        "scope" => found.scopes = Scopes::parse(&value),
                        // With both schemes, a fault of the proof says more than the other error.
                        "error" | "error_description" if blames_proof => {}
                        "error" => found.error = Some(value),
                        "error_description" => found.description = Some(value),
                        _ => {}
                    }
                }
            }
        }
        found
    }

    /// Whether another token could help. A plain 403 is no challenge.
    pub fn is_in(head: &HttpHead) -> bool {
        head.status == 401 || (head.status == 403 && Self::of(head).wants_more_scope())
    }

    pub fn wants_more_scope(&self) -> bool {
        self.error.as_deref() == Some("insufficient_scope")
    }

    /// Whether the same request with the response's DPoP nonce would be let in.
    pub fn wants_nonce(head: &HttpHead) -> bool {
        head.status == 401 && Self::of(head).error.as_deref() == Some(USE_NONCE)
    }

    /// Whether it is the DPoP proof that was refused, and not the token.
    pub fn blames_proof(&self) -> bool {
        matches!(self.error.as_deref(), Some(USE_NONCE | INVALID_PROOF))
    }

    /// Whether the server offers schemes, and none of them is OAuth's.
    pub fn excludes_oauth(&self) -> bool {
        !self.schemes.is_empty() && !self.offers("bearer") && !self.offers("dpop")
    }

    pub fn requires_dpop(&self) -> bool {
        self.offers("dpop") && !self.offers("bearer")
    }

    fn offers(&self, scheme: &str) -> bool {
        self.schemes.iter().any(|offered| offered == scheme)
    }

    pub fn describe(&self, status: u16) -> String {
        let mut text = format!("The server answered {status}");
        if let Some(error) = &self.error {
            text += &format!(" {}", explained(error, self.description.as_deref()));
        }
        if !self.scopes.is_empty() {
            text += &format!(" and asks for the scope {}", quote(&self.scopes.to_string()));
        }
        if self.schemes.is_empty() {
            text += ", with no WWW-Authenticate header that could be read";
        }
        text + "."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::seam::Headers;

    fn parse(lines: &[&str]) -> Challenge {
        let lines = lines.iter().map(|line| ("WWW-Authenticate".to_owned(), (*line).to_owned()));
        Challenge::of(&HttpHead { headers: Headers(lines.collect()), ..HttpHead::default() })
    }

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let bearer =
            r#"bearer Scope="a  b a", error_description="过期 \"x\", y", error=invalid_token"#;
        let basic = r#"Basic realm="r", scope="other""#;
        for challenge in [parse(&[basic, bearer]), parse(&[&format!("{basic}, {bearer}")])] {
            assert_eq!(challenge.scopes.to_string(), "a b");
            assert_eq!(challenge.error.as_deref(), Some("invalid_token"));
            assert_eq!(challenge.description.as_deref(), Some(r#"?? "x", y"#));
            assert!(!challenge.excludes_oauth());
        }
        assert!(parse(&[basic]).excludes_oauth());
    }

    #[test]
    fn dpop_is_required_only_where_bearer_is_not_offered_too() {
        let dpop = r#"DPoP error="use_dpop_nonce", resource_metadata="https://mcp.test/m""#;
        let alone = parse(&[dpop]);
        assert!(alone.requires_dpop() && !alone.excludes_oauth());
        assert_eq!(alone.resource_metadata.as_deref(), Some("https://mcp.test/m"));
        let bearer = r#"Bearer error="invalid_token""#;
        for both in [parse(&[dpop, bearer]), parse(&[bearer, dpop])] {
            assert!(!both.requires_dpop() && both.blames_proof());
        }
    }

    #[test]
    fn any_quoted_value_comes_back_and_any_cut_is_survived() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let value: String = (0..random.usize(..20)).map(|_| random.char(' '..='~')).collect();
            let escaped = value.replace('\\', r"\\").replace('"', "\\\"");
            let line = format!(r#"Bearer resource_metadata="{escaped}""#);
            assert_eq!(parse(&[&line]).resource_metadata, Some(value));
            assert_eq!(parse(&[&line[..random.usize(..line.len())]]).resource_metadata, None);
        }
    }
}
