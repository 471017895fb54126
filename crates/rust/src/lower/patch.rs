//! Changes typed values by JSON keys.

use std::mem::take;

use crdsmith_core::json::{self, Merge};
use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tree::Keywords;

/// Applies a JSON merge patch (RFC 7386). On error, `target` is as it was.
pub fn merge<T: Serialize + DeserializeOwned>(target: &mut T, patch: &Value) -> Result<(), String> {
    edit(target, |value| json::merge(value, patch, Merge::Rfc7386))
}

/// Replaces whole keywords of this one node. A null removes one.
pub fn set_keywords(schema: &mut Schema, keywords: &Keywords) -> Result<(), String> {
    if keywords.is_empty() {
        return Ok(());
    }
    // Most nodes have no other keyword, and need not go through JSON.
    if let (1, Some(Value::String(ty))) = (keywords.len(), keywords.get("type")) {
        schema.schema_type = Some(ty.clone().into());
        return Ok(());
    }
    // With the subtree set aside, the cost does not grow with its size.
    let subtree =
        (take(&mut schema.properties), schema.items.take(), schema.additional_properties.take());
    let result = edit(schema, |value| {
        let Value::Object(node) = value else { return };
        node.extend(keywords.clone());
        node.retain(|_, value| !value.is_null());
    });
    (schema.properties, schema.items, schema.additional_properties) = subtree;
    result
}

fn edit<T: Serialize + DeserializeOwned>(
    target: &mut T,
    change: impl FnOnce(&mut Value),
) -> Result<(), String> {
    let mut value = serde_json::to_value(&*target).map_err(|error| error.to_string())?;
    change(&mut value);
    // Tracking the path is slow, so it is left to a second try.
    *target = (T::deserialize(&value).or_else(|_| serde_path_to_error::deserialize(value)))
        .map_err(|error| format!("`{}`: {}", FieldPath::of_error(&error), error.inner()))?;
    Ok(())
}
