//! What the demo server offers, and what it holds.

use serde_json::Value;

use crate::protocol::item::ItemKind;

pub struct Part {
    pub name: &'static str,
    pub aisle: &'static str,
    pub cents: u64,
    pub stock: u64,
}

pub struct Depot {
    pub flawed: bool,
    /// `catalog.json`: the greeting, the four lists, the orders and the texts.
    pub catalog: Value,
    pub parts: [Part; 6],
    /// The client's capabilities.
    pub client: Value,
    /// An index of `LOG_LEVELS`.
    pub log_level: usize,
    pub subscribed: Vec<String>,
}

impl Depot {
    pub fn new(flawed: bool) -> Self {
        let part = |name, aisle, cents, stock| Part { name, aisle, cents, stock };
        let mut depot = Self {
            flawed,
            catalog: parsed(include_str!("catalog.json")),
            parts: [
                part("bolt", "A", 35, 400),
                part("bracket", "A", 420, 62),
                part("hinge", "B", 650, 18),
                part("nut", "C", 12, 950),
                part("rivet", "C", 8, 2500),
                part("washer", "D", 5, 0),
            ],
            client: Value::Null,
            log_level: 0,
            subscribed: Vec::new(),
        };
        if flawed {
            depot.spoil(&parsed(include_str!("flaws.json")));
        }
        depot
    }

    /// A flawed item takes the place of the sound one of its name, or joins the list.
    fn spoil(&mut self, flaws: &Value) {
        for kind in ItemKind::ALL {
            for item in elements(&flaws[kind.list_member()]) {
                self.offer(kind, item.clone());
            }
        }
        self.catalog["greeting"]["serverInfo"] = flaws["serverInfo"].clone();
        for (name, text) in flaws["texts"].as_object().into_iter().flatten() {
            self.catalog["texts"][name] = text.clone();
        }
    }

    pub fn offer(&mut self, kind: ItemKind, item: Value) {
        let Some(items) = self.catalog[kind.list_member()].as_array_mut() else { return };
        match items.iter_mut().find(|old| old[kind.key_member()] == item[kind.key_member()]) {
            Some(old) => *old = item,
            None => items.push(item),
        }
    }

    pub fn item(&self, kind: ItemKind, key: &str) -> Option<&Value> {
        elements(&self.catalog[kind.list_member()]).find(|item| item[kind.key_member()] == key)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.catalog["texts"][name].as_str()
    }

    pub fn order(&self, id: &str) -> Option<&Value> {
        self.catalog["orders"].get(id)
    }

    pub fn order_ids(&self) -> impl Iterator<Item = &str> {
        self.catalog["orders"].as_object().into_iter().flatten().map(|(id, _)| id.as_str())
    }
}

impl Part {
    pub fn to_json(&self) -> Value {
        let Self { name, aisle, cents, stock } = self;
        parsed(&format!(r#"{{"name":"{name}","aisle":"{aisle}","cents":{cents},"stock":{stock}}}"#))
    }
}

/// For our own JSON, which is smaller in the page as text than as `json!`.
pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

pub fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Empty unless the value is a string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
