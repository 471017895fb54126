//! What server-side apply refuses before it merges. Ratcheting forgives none of it, and it holds
//! for the part of the object that the write ignores too.

use serde_json::Value;

use super::decode::{field_schema, is_resource_key};
use super::describe::typed;
use super::lazy_path::LazyPath;
use super::rules::OBJECT_NOT_APPLICABLE;
use super::uniqueness;
use crate::finding::Finding;
use crate::model::{AdditionalProperties, ListType, Schema, SchemaType};

/// `object` is as the client sends it.
pub fn check(object: &Value, root: &Schema) -> Vec<Finding> {
    let (mut found, metadata) = (Vec::new(), LazyPath::Root.key("metadata"));
    if object["metadata"]["name"].is_null() && object["metadata"]["generateName"].is_string() {
        found.push(refusal(&metadata.key("generateName"), "an apply needs a `name`"));
    }
    if object["metadata"]["managedFields"].as_array().is_some_and(|all| !all.is_empty()) {
        found.push(refusal(&metadata.key("managedFields"), "an apply cannot set `managedFields`"));
    }
    value(object, root, &LazyPath::Root, &mut found);
    uniqueness::check(object, root, &LazyPath::Root, &mut found);
    found
}

fn value(given: &Value, schema: &Schema, at: &LazyPath, found: &mut Vec<Finding>) {
    let fits = |ty: &&SchemaType| match ty {
        SchemaType::Object => given.is_object(),
        SchemaType::Array => given.is_array(),
        SchemaType::String => given.is_string() || schema.format.is_some() && is_scalar(given),
        SchemaType::Integer | SchemaType::Number => given.is_number(),
        SchemaType::Boolean => given.is_boolean(),
        SchemaType::Other(_) => true,
    };
    if let Some(ty) = schema.schema_type.as_ref().filter(|ty| !given.is_null() && !fits(ty)) {
        return found.push(refusal(at, &format!("expected {ty}, found {}", typed(given))));
    }
    match (given, schema.item_schema()) {
        (Value::Object(fields), _) => {
            let is_resource = schema.embedded_resource || matches!(at, LazyPath::Root);
            for (key, child) in
                fields.iter().filter(|(key, _)| !(is_resource && is_resource_key(key)))
            {
                if let Some(schema) = field_schema(schema, key) {
                    value(child, schema, &at.key(key), found);
                } else if schema.additional_properties == Some(AdditionalProperties::Allowed(false))
                {
                    found.push(refusal(&at.key(key), "the schema allows no such field"));
                }
            }
        }
        (Value::Array(items), Some(item_schema)) => {
            for (index, item) in items.iter().enumerate() {
                match unmergeable(item, schema, item_schema) {
                    Some(why) => found.push(refusal(&at.index(index), why)),
                    None => value(item, item_schema, &at.index(index), found),
                }
            }
        }
        _ => {}
    }
}

/// Why the merge cannot tell this item from the others of its list.
fn unmergeable(item: &Value, list: &Schema, item_schema: &Schema) -> Option<&'static str> {
    let has_key = |key: &String| {
        item.get(key).is_some()
            || item_schema.properties.get(key).is_some_and(|it| it.default.is_some())
    };
    match list.list_type {
        Some(ListType::Set) if !is_scalar(item) => {
            Some("an apply takes only strings, numbers and booleans as the items of a set")
        }
        Some(ListType::Map) if !item.is_object() || !list.list_map_keys.iter().any(has_key) => {
            Some("an apply needs each item of a map list to be an object with its key")
        }
        _ => None,
    }
}

fn is_scalar(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

fn refusal(at: &LazyPath, message: &str) -> Finding {
    at.finding(&OBJECT_NOT_APPLICABLE, message)
}
