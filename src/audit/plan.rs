//! What the user asks of an audit: what it may send, and what counts as a finding.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Severity, Subject};
use super::host::Host;
use crate::protocol::item::ItemKind;
use crate::wire::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// No resource is read and no prompt is rendered.
    ListsOnly,
    #[default]
    Default,
    /// Also calls the tools that say that they are read-only.
    CallReadOnly,
}

impl Level {
    pub fn label(self) -> &'static str {
        match self {
            Self::ListsOnly => "lists only",
            Self::Default => "lists, reads and prompts",
            Self::CallReadOnly => "with read-only calls",
        }
    }
}

/// Where the user works, so that advice names what is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Controls {
    #[default]
    Flags,
    Page,
}

const IN_THE_PAGE: [(&str, &str); 10] = [
    ("`--call-read-only`", "the scope \"Also call read-only tools\""),
    ("`--call`", "the option \"Also call\""),
    ("`--value`", "the option \"Values\""),
    ("`--max-reads`", "the option \"Maximum reads\""),
    ("`--expect`", "the option \"Expected counts\""),
    ("`--slow`", "the option \"Slow after\""),
    ("`--max-tokens`", "the option \"Maximum tokens in a result\""),
    ("`--ignore`", "the option \"Ignore\""),
    ("`--for`", "the option \"Hosts\""),
    ("`--protocol-era`", "the connection's protocol setting"),
];

impl Controls {
    /// A sentence of Loupe's own, in which each flag stands alone between backticks.
    pub fn adapt(self, sentence: &str) -> String {
        let mut sentence = sentence.to_owned();
        if self == Self::Page && sentence.contains("`--") {
            for (flag, control) in IN_THE_PAGE {
                sentence = sentence.replace(flag, control);
            }
        }
        sentence
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub level: Level,
    /// Tools to call whatever their annotations say.
    pub calls: Vec<NamedCall>,
    /// Values for template variables and the arguments of tools and prompts, by name.
    pub values: BTreeMap<String, String>,
    /// The names among them that the server need not know.
    pub spare_values: BTreeSet<String>,
    /// The most resources to read, and the most templates and prompts to try.
    pub max_reads: usize,
    /// How long to wait for one answer.
    pub timeout: Duration,
    /// An answer that takes longer is slow.
    pub slow: Duration,
    /// A result of more estimated tokens is oversized.
    pub max_tokens: usize,
    pub expect: Expect,
    pub ignore: Vec<Ignore>,
    /// Their requirements are errors.
    pub hosts: Vec<Host>,
    /// Only what a snapshot keeps is asked for.
    pub is_snapshot: bool,
    pub controls: Controls,
}

impl Plan {
    /// Whether the user asked for a call of this very tool.
    pub fn names(&self, tool: &str) -> bool {
        self.calls.iter().any(|call| call.name == tool)
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            level: Level::Default,
            calls: Vec::new(),
            values: BTreeMap::new(),
            spare_values: BTreeSet::new(),
            max_reads: 200,
            timeout: Duration::from_secs(15),
            slow: Duration::from_secs(2),
            max_tokens: 25_000,
            expect: Expect::default(),
            ignore: Vec::new(),
            hosts: Vec::new(),
            is_snapshot: false,
            controls: Controls::Flags,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCall {
    pub name: String,
    /// Without them, arguments are made from the tool's schema.
    pub arguments: Option<Json>,
}

/// `NAME[=JSON]`
impl std::str::FromStr for NamedCall {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, json) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        if name.is_empty() {
            return Err("name a tool, as in get_order or get_order={\"id\":7}".into());
        }
        let arguments = json.map(Json::parse).transpose();
        match arguments.map_err(|error| format!("the arguments of {name} are not JSON: {error}"))? {
            Some(json) if !json.text().starts_with('{') => {
                Err(format!("the arguments of {name} must be a JSON object"))
            }
            arguments => Ok(Self { name: name.to_owned(), arguments }),
        }
    }
}

/// How many items each list should hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expect(pub Vec<(ItemKind, usize)>);

/// `tools=12,resources=3,templates=1,prompts=2`
impl std::str::FromStr for Expect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = |part: &str| {
            let (name, count) = part.split_once('=')?;
            let noun = name.trim().strip_suffix('s')?;
            let kind = ItemKind::ALL.into_iter().find(|kind| kind.noun() == noun)?;
            Some((kind, count.trim().parse().ok()?))
        };
        let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
        let counts = parts.map(|part| {
            count(part).ok_or_else(|| {
                format!("{part:?} is not one of tools=N, resources=N, templates=N, prompts=N and skills=N")
            })
        });
        counts.collect::<Result<_, _>>().map(Self)
    }
}

/// Hides a rule's findings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ignore {
    pub rule: String,
    /// `get_order` or `tool get_order`. A final `*` stands for any ending.
    pub subject: Option<String>,
    /// Graver findings still count.
    pub up_to: Severity,
}

impl Ignore {
    /// `RULE[/SEVERITY][:SUBJECT]`. `rules::parse_ignore` also checks that there is such a rule.
    pub fn new(text: &str) -> Self {
        let (rule, subject) = text.split_once(':').unwrap_or((text, ""));
        let subject = Some(subject.trim().to_owned()).filter(|subject| !subject.is_empty());
        let milder = [Severity::Info, Severity::Warning].into_iter().find_map(|severity| {
            Some((rule.trim().strip_suffix(severity.name())?.strip_suffix('/')?, severity))
        });
        let (rule, up_to) = milder.unwrap_or((rule.trim(), Severity::Error));
        Self { rule: rule.to_owned(), subject, up_to }
    }

    /// The lines that hide these findings of one kind, and as few of the `others` as can be.
    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn lines_for(findings: &[Finding], others: &[&Finding]) -> Vec<String> {
        let Some(first) = findings.first() else { return Vec::new() };
        let rule = match first.severity {
            Severity::Error => first.rule.clone(),
            milder => format!("{}/{}", first.rule, milder.name()),
        };
        let whole = Self::new(&rule);
        let is_alone = others.iter().all(|other| findings.contains(other) || !whole.hides(other));
        if is_alone && (findings.len() > 1 || first.subject == Subject::Server) {
            return vec![rule];
        }
        let line = |finding: &Finding| match finding.subject.key().split_once('\n') {
            Some((start, _)) => format!("{rule}:{start}*"),
            None => format!("{rule}:{}", finding.subject.key()),
        };
        Vec::from_iter(BTreeSet::from_iter(findings.iter().map(line)))
    }

    pub fn any_hides(all: &[Self], finding: &Finding) -> bool {
        all.iter().any(|it| it.hides(finding))
    }

    fn hides(&self, finding: &Finding) -> bool {
        finding.severity <= self.up_to && self.covers(&finding.rule, &finding.subject)
    }

    pub fn covers(&self, rule: &str, subject: &Subject) -> bool {
        let matches = |pattern: &str, name: &str| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        };
        self.rule == rule
            && self.subject.as_deref().is_none_or(|pattern| {
                matches(pattern, subject.key()) || matches(pattern, &subject.to_string())
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_call_takes_an_object_or_nothing() {
        let call: NamedCall = r#"find={"q":"a=b"}"#.parse().unwrap();
        assert_eq!((&*call.name, call.arguments.unwrap().text()), ("find", r#"{"q":"a=b"}"#));
        assert_eq!("find".parse::<NamedCall>().unwrap().arguments, None);
        for (text, cause) in [("find={", "not JSON"), ("find=[]", "object"), ("={}", "name a")] {
            assert!(text.parse::<NamedCall>().unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn expected_counts_are_read_or_the_bad_part_is_named() {
        let expect: Expect = "tools=12, prompts = 0,".parse().unwrap();
        assert_eq!(expect.0, [(ItemKind::Tool, 12), (ItemKind::Prompt, 0)]);
        for bad in ["tools", "tools=-1", "widgets=2"] {
            assert!(format!("prompts=1,{bad}").parse::<Expect>().unwrap_err().contains(bad));
        }
    }

    #[test]
    fn a_subject_is_ignored_by_key_by_full_name_or_by_prefix() {
        let subject = Subject::Item(ItemKind::Resource, "db://orders/1".into());
        let covers = |pattern: &str| Ignore::new(&format!("a:{pattern}")).covers("a", &subject);
        assert!(covers("db://orders/1") && covers("resource db://orders/1") && covers("db://*"));
        assert!(!covers("db://orders") && !covers("tool db://orders/1"));
        assert!(!Ignore::new("b").covers("a", &subject));
    }
}
