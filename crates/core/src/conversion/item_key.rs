//! Telling which list item is which, after a list has been edited.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::model::Schema;

/// The values that identify one item.
pub type ItemKey = BTreeMap<String, Value>;

/// The fields that identify the items of all `lists`: a map list's keys, or else one of `hints`,
/// or else `name`.
pub fn key_fields(
    lists: &[&[Value]],
    schema: Option<&Schema>,
    hints: &[String],
) -> Option<Vec<String>> {
    let declared =
        schema.map(|schema| schema.list_map_keys.clone()).filter(|keys| !keys.is_empty());
    let guessed = hints.iter().map(String::as_str).chain(["name"]).map(|key| vec![key.to_owned()]);
    declared.into_iter().chain(guessed).find(|fields| are_keyed_by(lists, fields))
}

/// Whether these fields tell the items of each list apart.
pub fn are_keyed_by(lists: &[&[Value]], fields: &[String]) -> bool {
    lists.iter().all(|items| {
        let mut seen = HashSet::new();
        items.iter().map(|item| key_of(item, fields)).all(|key| !key.is_empty() && seen.insert(key))
    })
}

pub fn key_of(item: &Value, fields: &[String]) -> ItemKey {
    fields.iter().filter_map(|field| Some((field.clone(), item.get(field)?.clone()))).collect()
}

/// The index of the first item with each key.
pub fn positions(items: &[Value], fields: &[String]) -> HashMap<ItemKey, usize> {
    items.iter().enumerate().rev().map(|(index, item)| (key_of(item, fields), index)).collect()
}
