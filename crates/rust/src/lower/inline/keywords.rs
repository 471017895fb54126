//! Takes apart one node of schemars' output.

use serde_json::Value;

use crate::lower::marker::strings;
use crate::lower::tree::{Keywords, StatedNull};
use crate::raw::DEFINITION;

/// Whether a keyword says more than an annotation does.
pub fn constrains(keyword: &str) -> bool {
    const NOTES: &[&str] = &[
        "description",
        "title",
        "default",
        "examples",
        "example",
        "deprecated",
        "readOnly",
        "writeOnly",
        "$comment",
        "x-kubernetes-validations",
    ];
    !NOTES.contains(&keyword)
}

/// Takes the keywords that hold further types. A junctor that only adds checks stays behind.
pub fn take_structure(keywords: &mut Keywords) -> Keywords {
    const STRUCTURE: &[&str] = &[
        "$ref",
        "properties",
        "required",
        "additionalProperties",
        "unevaluatedProperties",
        "patternProperties",
        "items",
        "prefixItems",
    ];
    let is_int_or_string = keywords.contains_key("x-kubernetes-int-or-string");
    let mut structure = Keywords::new();
    keywords.retain(|key, value| {
        let is_structure = STRUCTURE.contains(&key.as_str())
            || (JUNCTORS.contains(&key.as_str()) && !is_int_or_string && holds_types(value));
        if is_structure {
            structure.insert(key.clone(), value.take());
        }
        !is_structure
    });
    structure
}

pub const JUNCTORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];

fn holds_types(branches: &Value) -> bool {
    branches.as_array().into_iter().flatten().any(|branch| {
        branch.is_boolean()
            || ["type", "$ref", DEFINITION].iter().any(|key| branch.get(key).is_some())
            || JUNCTORS.iter().any(|junctor| holds_types(&branch[junctor]))
    })
}

/// Whether every value is an object, be it a struct's or a variant's.
pub fn is_object(raw: &Value) -> bool {
    let variants = raw["oneOf"].as_array().or(raw["anyOf"].as_array());
    raw["type"] == "object" || variants.is_some_and(|variants| variants.iter().all(is_object))
}

/// Whether null is among the values, be it an `Option`'s or an untagged variant's.
pub fn allows_null(raw: &Value) -> bool {
    raw["type"] == "null"
        || strings(&raw["type"]).any(|ty| ty == "null")
        || raw["anyOf"].as_array().is_some_and(|variants| variants.iter().any(allows_null))
}

/// The `T` of schemars' `anyOf: [T, null]`.
pub fn non_null_branch(keywords: &Keywords) -> Option<&Keywords> {
    match keywords.get("anyOf")?.as_array()?.as_slice() {
        [value, Value::Object(null)] if null.len() == 1 && null.get("type")? == "null" => {
            value.as_object()
        }
        _ => None,
    }
}

pub fn unwrap_option(keywords: &mut Keywords) -> bool {
    let Some(inner) = non_null_branch(keywords).cloned() else { return false };
    keywords.remove("anyOf");
    for (key, value) in inner {
        match (keywords.get_mut(&key), value) {
            (Some(Value::Array(outer)), Value::Array(rules)) if key.ends_with("validations") => {
                outer.extend(rules);
            }
            (Some(_), _) => {}
            (None, value) => drop(keywords.insert(key, value)),
        }
    }
    true
}

/// Removes null from `type` and `enum`, and says where it was.
pub fn take_null(keywords: &mut Keywords) -> StatedNull {
    let mut null = StatedNull::default();
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        null.in_type = types.iter().any(|ty| ty == "null");
        types.retain(|ty| ty != "null");
        if let [only] = types.as_slice() {
            keywords["type"] = only.clone();
        }
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum").filter(|_| null.in_type) {
        null.in_enum = values.contains(&Value::Null);
        values.retain(|value| !value.is_null());
    }
    null
}
