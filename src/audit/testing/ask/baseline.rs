//! An earlier release's definitions, offered so that nothing but their changes can sway a model.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::audit::baseline::snapshot::Snapshot;
use crate::model::Offer;
use crate::protocol::item::{Item, ItemKind};

#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub name: String,
    instructions: Option<String>,
    /// `None` if the snapshot lacks some.
    tools: Option<Vec<Item>>,
}

impl Baseline {
    pub fn of(snapshot: &Snapshot) -> Self {
        let tool = |it: &Value| Item::new(ItemKind::Tool, it.clone().into());
        let tools = snapshot.items(ItemKind::Tool).iter().map(tool).collect();
        Self {
            name: snapshot.server_label(),
            instructions: snapshot.instructions.clone(),
            tools: snapshot.is_complete(ItemKind::Tool).then_some(tools),
        }
    }

    /// A snapshot sorts tools, members and lists, and order alone sways a model. So each takes
    /// the order that it has in `new`. The error says why there is nothing to compare.
    pub(super) fn offer_beside(
        &self,
        new: &Offer,
        expected: Option<&str>,
    ) -> Result<Offer, String> {
        let unasked = |why: &str| Err(format!("The baseline was not tried, since {why}."));
        let Some(mut tools) = self.tools.clone() else {
            return unasked("its list of tools is incomplete");
        };
        let places: HashMap<_, _> =
            new.tools.iter().enumerate().map(|(at, it)| (&*it.name, at)).collect();
        tools.sort_by_key(|tool| places.get(&*tool.key).copied().unwrap_or(usize::MAX));
        let mut old = Offer::new(self.instructions.as_deref(), &tools);
        let mut tools = old.tools.to_vec();
        for tool in &mut tools {
            let Some(now) = places.get(&*tool.name).map(|at| &new.tools[*at].schema) else {
                continue;
            };
            let schema = ordered_like(tool.schema.value(), now.value());
            tool.schema = if schema == *now.value() { now.clone() } else { schema.into() };
        }
        old.tools = tools.into();
        match expected {
            Some(tool) if !old.has(tool) => unasked(&format!("it has no tool {tool}")),
            _ if old == *new => unasked("its tools and instructions are the same"),
            _ => Ok(old),
        }
    }
}

fn ordered_like(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let shared = new
                .iter()
                .filter_map(|(name, it)| Some((name.clone(), ordered_like(old.get(name)?, it))));
            let gone = old.iter().filter(|(name, _)| !new.contains_key(*name));
            Map::from_iter(shared.chain(gone.map(|(name, it)| (name.clone(), it.clone())))).into()
        }
        (Value::Array(old), Value::Array(new)) if old.iter().any(Value::is_object) => {
            let beside = new.iter().chain(std::iter::repeat(&Value::Null));
            old.iter().zip(beside).map(|(old, new)| ordered_like(old, new)).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let places: HashMap<_, _> =
                new.iter().enumerate().map(|(at, it)| (it.to_string(), at)).collect();
            let mut old = old.clone();
            old.sort_by_cached_key(|it| places.get(&it.to_string()).copied().unwrap_or(usize::MAX));
            old.into()
        }
        _ => old.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tools(list: Value) -> Vec<Item> {
        list.as_array()
            .unwrap()
            .iter()
            .map(|it| Item::new(ItemKind::Tool, it.clone().into()))
            .collect()
    }

    #[test]
    fn only_what_changed_differs() {
        let live =
            json!({ "type": "object", "required": ["z", "a"], "properties": { "z": {}, "a": {} } });
        let sorted =
            json!({ "properties": { "a": {}, "z": {} }, "required": ["a", "z"], "type": "object" });
        let new = Offer::new(
            None,
            &tools(json!([{ "name": "y", "inputSchema": live }, { "name": "b" }])),
        );
        let baseline = |description: Value| Baseline {
            name: "old".into(),
            instructions: None,
            tools: Some(tools(
                json!([{ "name": "b", "description": description }, { "name": "y", "inputSchema": sorted }]),
            )),
        };
        assert!(baseline(Value::Null).offer_beside(&new, None).err().unwrap().contains("the same"));
        assert!(
            baseline("Old".into())
                .offer_beside(&new, Some("c"))
                .err()
                .unwrap()
                .contains("no tool c")
        );
        let old = baseline("Old".into()).offer_beside(&new, Some("b")).unwrap();
        assert_eq!(old.tools[0].schema.text(), live.to_string());
        assert_eq!(old.tools[1].description.as_deref(), Some("Old"));
    }
}
