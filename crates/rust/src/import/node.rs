//! Schema nodes as JSON, which is the form that markers and patches speak of.

use std::collections::HashSet;

use serde_json::Value;

use super::types::Keywords;

pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// What belongs to a field rather than to its type, so that fields which differ in these can
/// still share one.
pub const FIELD_KEYWORDS: [&str; 6] =
    ["default", "description", "example", "externalDocs", "nullable", "title"];

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn properties(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(&node["properties"])
}

pub fn required_keys(node: &Value) -> HashSet<&str> {
    node["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn holds_children(keyword: &str, value: &Value) -> bool {
    matches!(keyword, "properties" | "items" | "additionalProperties") && value.is_object()
}

/// What the node says apart from its children and its description.
pub fn own_keywords(node: &Value) -> Keywords {
    entries(node)
        .filter(|(keyword, value)| *keyword != "description" && !holds_children(keyword, value))
        .map(|(keyword, value)| (keyword.clone(), value.clone()))
        .collect()
}

/// Whether the nodes have the same children, descriptions aside.
pub fn same_children(a: &Value, b: &Value) -> bool {
    let same = |a: &Value, b: &Value| own_keywords(a) == own_keywords(b) && same_children(a, b);
    let same_element = |keyword| match (&a[keyword], &b[keyword]) {
        (a @ Value::Object(_), b @ Value::Object(_)) => same(a, b),
        (a, b) => a == b,
    };
    properties(a).count() == properties(b).count()
        && properties(a).zip(properties(b)).all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
        && same_element("items")
        && same_element("additionalProperties")
}

/// The JSON merge patch that turns `got` into `want`.
pub fn merge_patch(got: &Value, want: &Value) -> Keywords {
    let removed = entries(got).filter(|(key, _)| want.get(key).is_none());
    let mut patch: Keywords = removed.map(|(key, _)| (key.clone(), Value::Null)).collect();
    for (key, wanted) in entries(want).filter(|(key, wanted)| got.get(key) != Some(wanted)) {
        let both_objects = wanted.is_object() && got[key].is_object();
        let change =
            if both_objects { merge_patch(&got[key], wanted).into() } else { wanted.clone() };
        patch.insert(key.clone(), change);
    }
    patch
}
