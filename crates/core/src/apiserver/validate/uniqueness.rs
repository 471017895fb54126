//! Sets and map lists.

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::Value;

use super::decode::field_schema;
use super::describe::{shown, typed};
use super::lazy_path::LazyPath;
use super::rules::{LIST_ITEM_REPEATED, VALUE_WRONG_TYPE};
use crate::finding::Finding;
use crate::model::{ListType, Schema};

/// Every repeated item at or below `value`.
pub fn check(value: &Value, schema: &Schema, at: &LazyPath, found: &mut Vec<Finding>) {
    match value {
        Value::Object(fields) => {
            for (key, child) in fields.iter().filter(|(_, v)| v.is_object() || v.is_array()) {
                if let Some(schema) = field_schema(schema, key) {
                    check(child, schema, &at.key(key), found);
                }
            }
        }
        Value::Array(items) => {
            match schema.list_type {
                Some(ListType::Set) => check_set(items, at, found),
                Some(ListType::Map) => check_map_list(items, &schema.list_map_keys, at, found),
                _ => {}
            }
            if let Some(schema) = schema.item_schema() {
                for (index, item) in items.iter().enumerate() {
                    check(item, schema, &at.index(index), found);
                }
            }
        }
        _ => {}
    }
}

/// Each item that repeats an earlier one, as its index and the earlier one's.
fn repeats<'a, K: Hash + Eq>(
    items: &'a [Value],
    key: impl Fn(&'a Value) -> K,
) -> Vec<(usize, usize)> {
    if items.len() < 2 {
        return Vec::new();
    }
    let mut seen = HashMap::with_capacity(items.len());
    (items.iter().enumerate())
        .map(|(index, item)| (index, *seen.entry(key(item)).or_insert(index)))
        .filter(|(index, first)| index != first)
        .collect()
}

fn check_set(items: &[Value], at: &LazyPath, found: &mut Vec<Finding>) {
    for (index, first) in repeats(items, |item| item) {
        let message = format!("{} is already in this set, as item {first}", shown(&items[index]));
        found.push(at.index(index).finding(&LIST_ITEM_REPEATED, message).help("remove one"));
    }
}

fn check_map_list(items: &[Value], keys: &[String], at: &LazyPath, found: &mut Vec<Finding>) {
    if let Some(index) = items.iter().position(|item| !item.is_object() && !item.is_null()) {
        let message = format!("expected an object, found {}", typed(&items[index]));
        return found.push(at.index(index).finding(&VALUE_WRONG_TYPE, message));
    }
    for (index, first) in
        repeats(items, |item| keys.iter().map(|key| item.get(key)).collect::<Vec<_>>())
    {
        let pairs: Vec<_> =
            keys.iter().map(|key| format!("{key}: {}", shown(&items[index][key]))).collect();
        let message = format!("item {first} has the same key ({})", pairs.join(", "));
        let finding = at.index(index).finding(&LIST_ITEM_REPEATED, message);
        found.push(finding.help("merge the two items, or give one another key"));
    }
}
