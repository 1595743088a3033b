//! A server's instructions and tools, as a model is told of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::protocol::apps::is_open_to_models;
use crate::protocol::item::Item;
use crate::wire::json::Json;

/// The lower of the two APIs' limits.
const NAME_LENGTH: usize = 64;

#[derive(Clone, Default, PartialEq)]
pub struct Offer {
    pub instructions: Option<String>,
    pub tools: Arc<[OfferedTool]>,
}

#[derive(Clone, PartialEq)]
pub struct OfferedTool {
    /// The server's name for it.
    pub name: String,
    /// The model's, which differs if the APIs would refuse the server's.
    pub alias: String,
    pub description: Option<String>,
    pub schema: Json,
}

impl Offer {
    pub fn new(instructions: Option<&str>, tools: &[Item]) -> Self {
        let mut names = BTreeSet::new();
        let is_offered = |tool: &&Item| !tool.key.is_empty() && is_open_to_models(tool);
        let tools =
            Vec::from_iter(tools.iter().filter(is_offered).filter(|it| names.insert(&*it.key)));
        let (mut aliases, mut twins) = (BTreeSet::new(), 1);
        let mut offered = Vec::new();
        for tool in tools {
            let plain = acceptable(&tool.key);
            let mut alias = plain.clone();
            while alias != tool.key && (names.contains(&*alias) || !aliases.insert(alias.clone())) {
                twins += 1;
                let ending = format!("_{twins}");
                alias =
                    format!("{}{ending}", &plain[..plain.len().min(NAME_LENGTH - ending.len())]);
            }
            let schema = tool.json.member("inputSchema").filter(|it| it.text().starts_with('{'));
            offered.push(OfferedTool {
                name: tool.key.clone(),
                alias,
                description: tool.text("description").map(str::to_owned),
                schema: schema.unwrap_or_else(|| json!({ "type": "object" }).into()),
            });
        }
        let instructions = instructions.filter(|text| !text.trim().is_empty()).map(str::to_owned);
        Self { instructions, tools: offered.into() }
    }

    /// The tool that a model's call names.
    pub fn called(&self, alias: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.alias == alias)
    }

    pub fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }
}

impl OfferedTool {
    /// The APIs differ only in what they call the schema.
    pub(super) fn declared(&self, schema_member: &str) -> Value {
        let mut tool = json!({ "name": self.alias });
        if let Some(description) = &self.description {
            tool["description"] = json!(description);
        }
        tool[schema_member] = self.schema.to_value();
        tool
    }
}

pub(super) fn acceptable(name: &str) -> String {
    let plain = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
    let name: String = name.chars().map(plain).take(NAME_LENGTH).collect();
    if name.is_empty() { "_".to_owned() } else { name }
}
