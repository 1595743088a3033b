//! URI templates (RFC 6570).

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use iri_string::template::simple_context::SimpleContext;

/// Matching costs the product of the two lengths, so longer ones are taken not to match.
const MATCH_BYTES: usize = 4096;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("not an RFC 6570 template: {0}")]
pub struct TemplateError(String);

#[derive(Clone, Copy, Debug)]
pub struct Template<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// In a query or fragment, so the URI is whole without it.
    pub optional: bool,
}

enum Part<'a> {
    Literal(&'a str),
    Expression { operator: Option<char>, variables: &'a str },
}

impl<'a> Template<'a> {
    pub fn parse(text: &'a str) -> Result<Self, TemplateError> {
        // RFC 6570 allows letters of any script outside the braces, and the parser does not.
        let ascii = text.replace(|letter: char| !letter.is_ascii(), "-");
        UriTemplateStr::new(&ascii)
            .map(|_| Self(text))
            .map_err(|error| TemplateError(error.to_string()))
    }

    /// Each variable once, in the order of first use.
    pub fn variables(self) -> Vec<Variable<'a>> {
        let mut seen = std::collections::BTreeSet::new();
        let mut found = Vec::new();
        for part in self.parts() {
            let Part::Expression { operator, variables } = part else { continue };
            let optional = matches!(operator, Some('?' | '&' | '#'));
            let names = variables.split(',').filter_map(|spec| spec.split(['*', ':']).next());
            found.extend(names.filter(|n| seen.insert(*n)).map(|name| Variable { name, optional }));
        }
        found
    }

    /// The URI for these values. A variable that is not among them is left out.
    pub fn expand<'v>(self, values: impl IntoIterator<Item = (&'v str, &'v str)>) -> String {
        let mut context = SimpleContext::new();
        for (name, value) in values {
            context.insert(name, value);
        }
        let expanded = |expression: &str| {
            let template = UriTemplateStr::new(expression).ok()?;
            Some(template.expand::<UriSpec, _>(&context).ok()?.to_string())
        };
        // Literal text stays as written, which is what the server will compare with.
        let pieces = self.0.split_inclusive('}').map(|piece| {
            let (literal, expression) = piece.split_at(piece.find('{').unwrap_or(piece.len()));
            literal.to_owned() + &expanded(expression).unwrap_or_default()
        });
        pieces.collect()
    }

    /// Whether some values, none of the required ones empty, expand to this URI.
    pub fn matches(self, uri: &str) -> bool {
        if uri.len().max(self.0.len()) > MATCH_BYTES {
            return false;
        }
        let uri = uri.as_bytes();
        let mut reached = vec![false; uri.len() + 1];
        reached[0] = true;
        for part in self.parts() {
            reached = part.advance(uri, &reached);
        }
        reached[uri.len()]
    }

    fn parts(self) -> impl Iterator<Item = Part<'a>> {
        self.0.split(['{', '}']).enumerate().map(|(index, piece)| {
            if index % 2 == 0 {
                return Part::Literal(piece);
            }
            let variables = piece.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
            let operator = piece[..piece.len() - variables.len()].chars().next();
            Part::Expression { operator, variables }
        })
    }
}

impl Part<'_> {
    /// The offsets in `uri` at which this part can end, given those at which it can begin.
    fn advance(&self, uri: &[u8], starts: &[bool]) -> Vec<bool> {
        let mut ends = vec![false; starts.len()];
        match *self {
            Self::Literal(text) => {
                for at in (0..starts.len()).filter(|at| starts[*at]) {
                    if uri[at..].starts_with(text.as_bytes()) {
                        ends[at + text.len()] = true;
                    }
                }
            }
            Self::Expression { operator, variables } => {
                let lead = operator.filter(|operator| *operator != '+');
                let stops: &[u8] = match operator {
                    Some('+' | '#') => b"",
                    Some('?' | '&') => b"#",
                    Some('/') if variables.contains(['*', ',']) => b"?#",
                    _ => b"/?#",
                };
                let mut inside = false;
                for (at, byte) in uri.iter().enumerate() {
                    let opens = lead.map_or(!stops.contains(byte), |lead| lead == *byte as char);
                    inside = (inside && !stops.contains(byte)) || (starts[at] && opens);
                    ends[at + 1] = inside;
                }
                if lead.is_some() {
                    ends.iter_mut().zip(starts).for_each(|(end, start)| *end |= start);
                }
            }
        }
        ends
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(text: &str) -> Template<'_> {
        Template::parse(text).unwrap()
    }

    #[test]
    fn values_are_encoded_and_missing_ones_leave_no_trace() {
        assert_eq!(template("x://e/{topic}").expand([("topic", "a/b")]), "x://e/a%2Fb");
        assert_eq!(template("x://e/{+path}").expand([("path", "a/b c")]), "x://e/a/b%20c");
        assert_eq!(template("x://e/{city}").expand([("city", "北")]), "x://e/%E5%8C%97");
        assert_eq!(template("x://城/{city}").expand([("city", "北")]), "x://城/%E5%8C%97");
        let query = template("x://m/{id}{?state,limit}");
        assert_eq!(query.expand([("id", "7")]), "x://m/7");
        assert_eq!(query.expand([("id", "7"), ("limit", "5")]), "x://m/7?limit=5");
    }

    #[test]
    fn variables_come_once_without_their_modifiers() {
        let found = template("x://{a}/{b:3}{/c*}{?d,a}").variables();
        let found: Vec<_> = found.iter().map(|each| (each.name, each.optional)).collect();
        assert_eq!(found, [("a", false), ("b", false), ("c", false), ("d", true)]);
    }

    #[test]
    fn broken_templates_are_refused() {
        for text in ["x://{a", "x://{}", "x://{a b}", "x://a}", "x://{a-b}"] {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_simple_variable_matches_one_segment() {
        assert!(template("x://e/{id}").matches("x://e/latest"));
        assert!(!template("x://e/{id}").matches("x://e/a/b"));
        assert!(!template("x://e/{id}").matches("x://e/"));
        assert!(template("x://e/{+path}.md").matches("x://e/a/b.md"));
        assert!(template("x://e/{id}{?q}").matches("x://e/1"));
        assert!(!template("x://e/{id}").matches("x://f/1"));
    }

    #[test]
    fn every_expansion_matches_its_template() {
        let mut random = fastrand::Rng::with_seed(6570);
        let pieces = ["/p", "{a}", "{+b}", "{/a,b}", "{.a}", "{;b}", "{?a,b}", "{&a}", "{#b}", "{"];
        let letters = ['a', '/', '?', '#', ' ', '%', 'é', '&'];
        for _ in 0..500 {
            let text: String = (0..4).filter_map(|_| random.choice(pieces)).collect();
            let mut value = || (0..3).filter_map(|_| random.choice(letters)).collect::<String>();
            let (a, b) = (value(), value());
            let Ok(template) = Template::parse(&text) else { continue };
            let uri = template.expand([("a", a.as_str()), ("b", b.as_str())]);
            assert!(template.matches(&uri), "{text} {uri}");
        }
    }
}
