//! The fields of each result and list entry, by revision. What another rule judges is left out.

use serde_json::Value;

use crate::audit::rules::reading::content::elements;
use crate::protocol::item::{Item, ItemKind};
use crate::protocol::revision::Revision::{self, V2025_03_26, V2025_06_18};

#[derive(Clone, Copy)]
enum Type {
    Text,
    Flag,
    Count,
    List,
    Object,
}
use Type::{Count, Flag, List, Object, Text};

/// A pointer, and what is wrong there.
pub type Faults = Vec<(String, String)>;

struct Checker {
    revision: Revision,
    faults: Faults,
}

pub fn of_result(method: &str, result: &Value, revision: Revision) -> Faults {
    let mut checker = Checker { revision, faults: Vec::new() };
    if checker.is(result, "", Object) {
        checker.result(method, result);
    }
    checker.faults
}

pub fn of_item(item: &Item, revision: Revision) -> Faults {
    let mut checker = Checker { revision, faults: Vec::new() };
    if checker.is(item.json.value(), "", Object) {
        checker.item(item.kind, item.json.value());
    }
    checker.faults
}

impl Checker {
    fn result(&mut self, method: &str, result: &Value) {
        let list = ItemKind::ALL.into_iter().find(|kind| kind.list_method() == method);
        match method {
            "initialize" | "server/discover" => {
                self.required(result, "", &[("capabilities", Object)]);
                self.optional(result, "", &[("instructions", Text)]);
                let kinds = ["tools", "resources", "prompts", "logging"].map(|name| (name, Object));
                self.optional(&result["capabilities"], "/capabilities", &kinds);
            }
            "tools/call" => {
                self.required(result, "", &[("content", List)]);
                self.optional(result, "", &[("isError", Flag)]);
                if self.revision.traits().structured_output && !self.revision.is_modern() {
                    self.optional(result, "", &[("structuredContent", Object)]);
                }
                for (index, block) in elements(&result["content"]) {
                    self.block(block, &format!("/content/{index}"));
                }
            }
            "resources/read" => {
                self.required(result, "", &[("contents", List)]);
                for (index, contents) in elements(&result["contents"]) {
                    self.contents(contents, &format!("/contents/{index}"));
                }
            }
            "prompts/get" => {
                self.required(result, "", &[("messages", List)]);
                self.optional(result, "", &[("description", Text)]);
                for (index, message) in elements(&result["messages"]) {
                    let at = format!("/messages/{index}");
                    self.required(message, &at, &[("role", Text)]);
                    self.block(&message["content"], &format!("{at}/content"));
                }
            }
            "completion/complete" => {
                self.required(&result["completion"], "/completion", &[("values", List)]);
            }
            _ => {
                let Some(kind) = list else { return };
                self.required(result, "", &[(kind.list_member(), List)]);
                self.optional(result, "", &[("nextCursor", Text)]);
            }
        }
        if self.revision.is_modern() {
            self.required(result, "", &[("resultType", Text)]);
            if list.is_some() || matches!(method, "server/discover" | "resources/read") {
                self.required(result, "", &[("ttlMs", Count), ("cacheScope", Text)]);
                let scope = result["cacheScope"].as_str();
                if scope.is_some_and(|scope| !matches!(scope, "public" | "private")) {
                    self.fault("/cacheScope", "is neither public nor private");
                }
            }
        }
    }

    fn item(&mut self, kind: ItemKind, item: &Value) {
        self.required(item, "", &[("name", Text)]);
        self.optional(item, "", &[("description", Text)]);
        if self.revision >= V2025_06_18 {
            self.optional(item, "", &[("title", Text), ("_meta", Object)]);
        }
        match kind {
            ItemKind::Tool => {
                self.required(item, "", &[("inputSchema", Object)]);
                if self.revision >= V2025_03_26 {
                    self.optional(item, "", &[("annotations", Object)]);
                    let hints =
                        ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
                    self.optional(
                        &item["annotations"],
                        "/annotations",
                        &hints.map(|hint| (hint, Flag)),
                    );
                }
                if self.revision.traits().structured_output {
                    self.optional(item, "", &[("outputSchema", Object)]);
                }
            }
            ItemKind::Resource | ItemKind::Template => {
                self.required(item, "", &[(kind.key_member(), Text)]);
                self.optional(
                    item,
                    "",
                    &[("mimeType", Text), ("size", Count), ("annotations", Object)],
                );
            }
            ItemKind::Prompt => {
                self.optional(item, "", &[("arguments", List)]);
                for (index, argument) in elements(&item["arguments"]) {
                    let at = format!("/arguments/{index}");
                    self.required(argument, &at, &[("name", Text)]);
                    self.optional(argument, &at, &[("description", Text), ("required", Flag)]);
                }
            }
        }
    }

    fn block(&mut self, block: &Value, at: &str) {
        if !self.is(block, at, Object) {
            return;
        }
        match block["type"].as_str() {
            Some("text") => self.required(block, at, &[("text", Text)]),
            Some("image") => self.required(block, at, &[("data", Text)]),
            Some("audio") if self.revision >= V2025_03_26 => {
                self.required(block, at, &[("data", Text)])
            }
            Some("resource_link") if self.revision >= V2025_06_18 => {
                self.required(block, at, &[("uri", Text), ("name", Text)]);
            }
            Some("resource") => self.contents(&block["resource"], &format!("{at}/resource")),
            Some(_) => self
                .fault(&format!("{at}/type"), &format!("is no content type of {}", self.revision)),
            None => self.required(block, at, &[("type", Text)]),
        }
    }

    fn contents(&mut self, contents: &Value, at: &str) {
        let body = if contents["blob"].is_null() { "text" } else { "blob" };
        self.required(contents, at, &[("uri", Text), (body, Text)]);
        self.optional(contents, at, &[("mimeType", Text)]);
    }

    fn required(&mut self, object: &Value, at: &str, fields: &[(&str, Type)]) {
        for (name, _) in fields.iter().filter(|(name, _)| object.get(name).is_none()) {
            self.fault(&format!("{at}/{name}"), "is missing");
        }
        self.optional(object, at, fields);
    }

    fn optional(&mut self, object: &Value, at: &str, fields: &[(&str, Type)]) {
        for (name, kind) in fields {
            if let Some(value) = object.get(name) {
                self.is(value, &format!("{at}/{name}"), *kind);
            }
        }
    }

    fn is(&mut self, value: &Value, at: &str, kind: Type) -> bool {
        let is_count = || value.as_f64().is_some_and(|size| size >= 0.0 && size.fract() == 0.0);
        let (fits, name) = match kind {
            Text => (value.is_string(), "a string"),
            Flag => (value.is_boolean(), "a boolean"),
            Count => (is_count(), "a whole number from 0 up"),
            List => (value.is_array(), "an array"),
            Object => (value.is_object(), "an object"),
        };
        if !fits {
            self.fault(
                at,
                &format!("is {}not {name}", if value.is_null() { "null, " } else { "" }),
            );
        }
        fits
    }

    fn fault(&mut self, at: &str, what: &str) {
        self.faults.push((at.to_owned(), what.to_owned()));
    }
}
