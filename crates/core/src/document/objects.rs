//! The Kubernetes objects in a document: itself, or the items of a list.

use serde_json::Value;

use crate::path::FieldPath;
use crate::yaml::Node;

/// A document or list item, which may be any value.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    pub value: &'a Value,
    pub layout: &'a Node,
}

impl<'a> Object<'a> {
    /// Empty if absent.
    pub fn api_version(&self) -> &'a str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    /// Empty if absent.
    pub fn kind(&self) -> &'a str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    pub fn line_of(&self, path: &FieldPath) -> usize {
        self.layout.line_of(path)
    }

    /// Itself, or the items of a `kind: List`.
    pub fn objects(self) -> Vec<Self> {
        let mut objects = Vec::new();
        self.unpack(&mut objects);
        objects
    }

    pub(super) fn unpack(self, objects: &mut Vec<Self>) {
        let Some(items) = list_items(self.value) else { return objects.push(self) };
        let written = self.layout.entry("items").map(|entry| &entry.value);
        for (index, value) in items.iter().enumerate() {
            let layout = written.and_then(|list| list.item(index)).unwrap_or(self.layout);
            Object { value, layout }.unpack(objects);
        }
    }
}

/// The objects in a `kind: List`. A custom kind may end in `List` too, but its items are not
/// whole objects.
pub fn list_items(value: &Value) -> Option<&Vec<Value>> {
    let kind = value["kind"].as_str()?;
    let items = value["items"].as_array()?;
    (kind == "List" || (kind.ends_with("List") && items.iter().all(names_a_type))).then_some(items)
}

fn names_a_type(item: &Value) -> bool {
    item["kind"].is_string() || item["apiVersion"].is_string()
}

/// As kubectl does, takes the items of a `WidgetList` for Widgets unless they say otherwise. A
/// document with a name is an object of a custom kind, since a list has none.
pub(super) fn give_items_their_kind(list: &mut Value) {
    let Some(kind) = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")) else {
        return;
    };
    let is_named = ["name", "generateName"].iter().any(|key| list["metadata"][key].is_string());
    if kind.is_empty() || is_named {
        return;
    }
    let (kind, api_version) = (Value::from(kind), list["apiVersion"].clone());
    for item in list.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
        if item.is_object() && !names_a_type(item) {
            (item["kind"], item["apiVersion"]) = (kind.clone(), api_version.clone());
        }
    }
}
