//! The keywords that say what an object or an array holds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::shape::{Node, Shape};
use super::{Effect, Walk, shown};

impl<'a> Walk<'a> {
    pub(super) fn properties(&mut self, old: &Shape<'a>, new: &Shape<'a>) {
        let named =
            |shape: &Shape<'a>| shape.properties.keys().chain(&shape.required).copied().collect();
        let names: [BTreeSet<&str>; 2] = [old, new].map(named);
        for name in &names[0] | &names[1] {
            let required = [old, new].map(|shape| shape.required.contains(name));
            let nodes = [old, new].map(|shape| shape.properties.get(name));
            let verdict = match (nodes, required) {
                ([Some(_), None], [_, false]) => Some((Effect::Broken, "was removed")),
                ([None, Some(_)], [false, true]) => {
                    Some((Effect::Narrowed, "was added, as required"))
                }
                ([None, Some(_)], [false, false]) => Some((Effect::Harmless, "was added")),
                (_, [false, true]) => Some((Effect::Narrowed, "became required")),
                (_, [true, false]) => Some((Effect::Widened, "is no longer required")),
                _ => None,
            };
            let is_on_both = nodes[0].is_some() == nodes[1].is_some() || required == [true, true];
            let [before, after] = nodes.map(|node| node.map_or(&[][..], Vec::as_slice));
            let parent = self.path.len();
            self.path += &format!(".{name}");
            if let Some((effect, words)) = verdict {
                let need = required.map(|it| Value::from(if it { "required" } else { "optional" }));
                let [was, is] = if is_on_both { need } else { [before, after].map(shown) };
                self.note(effect, words, &was, &is);
            }
            if is_on_both {
                self.descend("", before, after, false);
            }
            self.path.truncate(parent);
        }
    }

    pub(super) fn other_properties(&mut self, old: &Shape<'a>, new: &Shape<'a>) {
        let [before, after] = [old, new].map(|shape| shape.all("additionalProperties"));
        let (effect, words) =
            match [&before, &after].map(|node| node.iter().any(|it| **it == false)) {
                [false, false] => return self.descend(".*", &before, &after, false),
                [true, true] => return,
                [false, true] => (Effect::Narrowed, "no longer allows other properties"),
                [true, false] => (Effect::Harmless, "now allows other properties"),
            };
        self.note(effect, words, &Value::Null, &Value::Null);
    }

    pub(super) fn items(&mut self, old: &Shape<'a>, new: &Shape<'a>) {
        // Before 2020-12, a tuple was a list under `items`.
        let [(old_tuple, old_rest), (new_tuple, new_rest)] = [old, new].map(|shape| {
            let all = [shape.all("prefixItems"), shape.all("items")].concat();
            let tuple = all.iter().find_map(|it| it.as_array()).map_or(&[][..], Vec::as_slice);
            (tuple, all.into_iter().filter(|it| !it.is_array()).collect::<Node>())
        });
        for at in 0..old_tuple.len().max(new_tuple.len()) {
            let before = old_tuple.get(at).map_or(old_rest.clone(), |it| vec![it]);
            let after = new_tuple.get(at).map_or(new_rest.clone(), |it| vec![it]);
            self.descend(&format!("[{at}]"), &before, &after, false);
        }
        self.descend("[]", &old_rest, &new_rest, false);
    }
}
