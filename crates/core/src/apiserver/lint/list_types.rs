//! `x-kubernetes-list-type`, its keys, and `x-kubernetes-map-type`.

use super::faults::Faults;
use super::rules::{SCHEMA_LIST_TYPE_INVALID as RULE, SET_NOT_APPLICABLE};
use crate::finding::Finding;
use crate::model::{ListType, MapType, Schema, SchemaType};
use crate::path::Segment;
use crate::wording::did_you_mean;

pub fn check(node: &Schema, faults: &mut Faults) {
    match &node.map_type {
        None => {}
        Some(_) if !node.is(SchemaType::Object) => {
            faults.add(
                &RULE,
                "only an object can have a map type",
                "remove `x-kubernetes-map-type`",
            );
        }
        Some(MapType::Atomic | MapType::Granular) => {}
        Some(other) => {
            faults.add(&RULE, format!("`{other}` is not a map type"), "use atomic or granular")
        }
    }
    if !node.list_map_keys.is_empty() && !node.is_map_list() {
        faults.add(&RULE, "only a map list can have keys", "set `x-kubernetes-list-type: map`");
    }
    match (&node.list_type, node.item_schema()) {
        (None, _) => {}
        _ if !node.is(SchemaType::Array) => {
            faults.add(
                &RULE,
                "only a list can have a list type",
                "remove `x-kubernetes-list-type`",
            );
        }
        (Some(kind @ (ListType::Set | ListType::Map)), Some(items)) if items.nullable => {
            let message = format!("the items of a {kind} list cannot be nullable");
            faults.add_below(&[Segment::Items], &RULE, message, "remove `nullable`");
        }
        (Some(ListType::Set), Some(items)) => check_set(items, faults),
        (Some(ListType::Map), Some(items)) => check_map_list(&node.list_map_keys, items, faults),
        (Some(ListType::Atomic | ListType::Set | ListType::Map), _) => {}
        (Some(other), _) => {
            faults.add(&RULE, format!("`{other}` is not a list type"), "use atomic, set or map");
        }
    }
}

/// Whether server-side apply refuses every item of this list.
pub fn is_inapplicable_set(node: &Schema) -> bool {
    let is_compound = |items: &Schema| items.is(SchemaType::Object) || items.is(SchemaType::Array);
    node.list_type == Some(ListType::Set) && node.item_schema().is_some_and(is_compound)
}

pub fn inapplicable_sets(root: &Schema) -> Vec<Finding> {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        if is_inapplicable_set(node) {
            let message = "server-side apply refuses any item of this set, since it is no scalar";
            let help = "make it a map list with keys, or an atomic list";
            Faults { path, found: &mut found }.add(&SET_NOT_APPLICABLE, message, help);
        }
    });
    found
}

fn check_set(items: &Schema, faults: &mut Faults) {
    let help = match items.schema_type {
        Some(SchemaType::Object) if items.map_type != Some(MapType::Atomic) => {
            "set `x-kubernetes-map-type: atomic` on the items, or make this a map list"
        }
        Some(SchemaType::Array)
            if items.list_type.as_ref().is_some_and(|kind| *kind != ListType::Atomic) =>
        {
            "set `x-kubernetes-list-type: atomic` on the items"
        }
        _ => return,
    };
    faults.add(&RULE, "the items of a set must be scalars, or atomic", help);
}

fn check_map_list(keys: &[String], items: &Schema, faults: &mut Faults) {
    if !items.is(SchemaType::Object) {
        return faults.add(
            &RULE,
            "the items of a map list must be objects",
            "for scalars, use a set",
        );
    }
    if keys.is_empty() {
        let help = "name the fields that identify an item in `x-kubernetes-list-map-keys`";
        faults.add(&RULE, "the map list has no keys", help);
    }
    for (index, key) in keys.iter().enumerate() {
        let Some(field) = items.properties.get(key) else {
            let hint = did_you_mean(key, items.properties.keys().map(String::as_str));
            let help = hint.unwrap_or_else(|| "use the field's name as it is in JSON".into());
            faults.add(&RULE, format!("the key `{key}` is not a field of the items"), help);
            continue;
        };
        let (fault, help) = if keys[..index].contains(key) {
            ("is listed twice", "remove one")
        } else if field.is(SchemaType::Object) || field.is(SchemaType::Array) {
            ("is not a scalar", "choose a string, number or boolean")
        } else if field.nullable {
            ("is nullable", "remove `nullable`")
        } else if !items.requires(key) && field.default.is_none() {
            ("may be absent", "make it required, or give it a default")
        } else {
            continue;
        };
        let steps = [Segment::Items, Segment::key(key)];
        faults.add_below(&steps, &RULE, format!("the list's key `{key}` {fault}"), help);
    }
}
