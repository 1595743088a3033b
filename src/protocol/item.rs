//! Tools, resources, templates, prompts and skills, as leniently as a server may have written them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::json::{Json, Members};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Tool,
    Resource,
    Template,
    Prompt,
    /// Of an extension, so it is asked for and shown only where a server declares it.
    Skill,
}

impl ItemKind {
    pub const ALL: [Self; 5] =
        [Self::Tool, Self::Resource, Self::Template, Self::Prompt, Self::Skill];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Template => "template",
            Self::Prompt => "prompt",
            Self::Skill => "skill",
        }
    }

    pub fn list_method(self) -> &'static str {
        match self {
            Self::Tool => "tools/list",
            Self::Resource => "resources/list",
            Self::Template => "resources/templates/list",
            Self::Prompt => "prompts/list",
            Self::Skill => "skills/list",
        }
    }

    /// The member of a list result that holds the items.
    pub fn list_member(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
            Self::Prompt => "prompts",
            Self::Skill => "skills",
        }
    }

    /// The member of an item that identifies it.
    pub fn key_member(self) -> &'static str {
        match self {
            Self::Tool | Self::Prompt => "name",
            Self::Resource | Self::Skill => "uri",
            Self::Template => "uriTemplate",
        }
    }

    pub fn capability(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Resource | Self::Template => "resources",
            Self::Prompt => "prompts",
            Self::Skill => "io.modelcontextprotocol/skills",
        }
    }

    /// The kinds that a `notifications/…/list_changed` is about.
    pub fn changed_by(method: &str) -> impl Iterator<Item = Self> {
        let capability = method
            .strip_prefix("notifications/")
            .and_then(|rest| rest.strip_suffix("/list_changed"));
        // Skills have no notification of their own, and their files are resources.
        let announced = |kind| if kind == Self::Skill { Self::Resource } else { kind };
        Self::ALL.into_iter().filter(move |kind| capability == Some(announced(*kind).capability()))
    }
}

/// A tool's claims about itself. `None` where it makes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hints {
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
}

/// One entry of a list. What a row of the list needs is read at once, and the rest on demand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    /// The name, URI or URI template. Empty when the server gave none.
    pub key: String,
    pub hints: Hints,
    pub json: Json,
}

impl Item {
    pub fn new(kind: ItemKind, json: Json) -> Self {
        let members = Members::of(json.text()).unwrap_or(Members(Vec::new()));
        let annotations = members.object("annotations");
        let hint = |name| annotations.as_ref()?.get(name)?.parse().ok();
        let hints = Hints {
            read_only: hint("readOnlyHint"),
            destructive: hint("destructiveHint"),
            idempotent: hint("idempotentHint"),
            open_world: hint("openWorldHint"),
        };
        let key = members.string(kind.key_member()).unwrap_or_default().into_owned();
        Self { kind, key, hints, json }
    }

    /// A member of the definition; null when it is absent.
    pub fn get(&self, member: &str) -> &Value {
        &self.json.value()[member]
    }

    /// A member that is a string with something in it. A skill has these in its frontmatter.
    pub fn text(&self, member: &str) -> Option<&str> {
        let value = if self.kind == ItemKind::Skill {
            &self.get("frontmatter")[member]
        } else {
            self.get(member)
        };
        value.as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn title(&self) -> Option<&str> {
        self.text("title").or_else(|| self.get("annotations")["title"].as_str())
    }

    /// Of a tool's parameters or a prompt's arguments.
    pub fn parameter_names(&self) -> Vec<&str> {
        let of_tool = self.get("inputSchema")["properties"].as_object().into_iter().flatten();
        let of_prompt = self.get("arguments").as_array().into_iter().flatten();
        let of_prompt = of_prompt.filter_map(|argument| argument["name"].as_str());
        of_tool.map(|(name, _)| name.as_str()).chain(of_prompt).collect()
    }

    pub fn is_read_only(&self) -> bool {
        self.hints.read_only == Some(true)
    }
}
