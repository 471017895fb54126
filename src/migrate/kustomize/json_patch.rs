//! JSON patches (RFC 6902): applying them, and making them follow a migration.

use crdsmith_core::migration::engine::tree::{get, plant};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Value, json};

use crate::migrate::route::Route;

/// The operations that do to migrated objects what `operations` do to `objects`, which this
/// patches. Those that cannot follow stay, and their indices come second.
pub fn follow(
    operations: &[Value],
    objects: &mut [&mut Value],
    route: &Route<'_>,
) -> (Vec<Value>, Vec<usize>) {
    let (mut followed, mut stuck) = (Vec::new(), Vec::new());
    for (index, operation) in operations.iter().enumerate() {
        // Each migrated object as it is before this operation, and as it has to be after it.
        let mut goals = Vec::new();
        for object in objects.iter_mut() {
            let before = route.migrated(object);
            if apply(operation, object).is_some() {
                goals.extend(before.zip(route.migrated(object)));
            }
        }
        let reaches_goals = |operations: &Vec<Value>| {
            goals.iter().all(|(before, after)| {
                let mut object = before.clone();
                operations.iter().all(|one| apply(one, &mut object).is_some()) && object == *after
            })
        };
        let by_difference = goals.first().map(|(before, after)| {
            let mut operations = Vec::new();
            difference(before, after, "", &mut operations);
            operations
        });
        let candidates = [by_path(operation, route), by_difference];
        match candidates.into_iter().flatten().find(reaches_goals) {
            Some(operations) => followed.extend(operations),
            None => {
                followed.push(operation.clone());
                stuck.push(index);
            }
        }
    }
    (followed, stuck)
}

/// The operation at its new path and with its value migrated, or none if its field is dropped.
fn by_path(operation: &Value, route: &Route<'_>) -> Option<Vec<Value>> {
    let old = parts(operation["path"].as_str()?)?;
    let Some(new) = route.path(old.clone(), true) else { return Some(Vec::new()) };
    let mut followed = operation.clone();
    if new != old {
        followed["path"] = pointer(&new).into();
    }
    if let Some(from) = operation["from"].as_str() {
        followed["from"] = pointer(&route.path(parts(from)?, true)?).into();
    }
    if let Some(value) = operation.get("value") {
        let in_first_items = |parts: &[String]| -> FieldPath {
            let is_index = |part: &str| part == "-" || part.parse::<usize>().is_ok();
            parts
                .iter()
                .map(|part| if is_index(part) { Segment::Index(0) } else { Segment::key(part) })
                .collect()
        };
        let migrated = route.migrated(&plant(&in_first_items(&old), value.clone()))?;
        followed["value"] = get(&migrated, in_first_items(&new).segments())?.clone();
    }
    Some(vec![followed])
}

fn difference(old: &Value, new: &Value, at: &str, operations: &mut Vec<Value>) {
    let below = |key: &str| format!("{at}{}", pointer(&[key.to_owned()]));
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                match old.get(key) {
                    Some(before) => difference(before, value, &below(key), operations),
                    None => {
                        operations.push(json!({"op": "add", "path": below(key), "value": value}))
                    }
                }
            }
            let gone = old.keys().filter(|key| !new.contains_key(*key));
            operations.extend(gone.map(|key| json!({"op": "remove", "path": below(key)})));
        }
        (Value::Array(old), Value::Array(new))
            if old.len() == new.len() || new.starts_with(old) =>
        {
            for (index, item) in new.iter().enumerate() {
                match old.get(index) {
                    Some(before) => {
                        difference(before, item, &below(&index.to_string()), operations)
                    }
                    None => {
                        operations.push(json!({"op": "add", "path": below("-"), "value": item}))
                    }
                }
            }
        }
        _ => operations.push(json!({"op": "replace", "path": at, "value": new})),
    }
}

/// `None` if the operation does not fit the object.
pub fn apply(operation: &Value, object: &mut Value) -> Option<()> {
    let mut operation = operation.clone();
    // kustomize lets `replace` add a key.
    if operation["op"] == "replace" && object.pointer(operation["path"].as_str()?).is_none() {
        operation["op"] = "add".into();
    }
    json_patch::patch(object, &[serde_json::from_value(operation).ok()?]).ok()
}

pub fn parts(pointer: &str) -> Option<Vec<String>> {
    let parts = pointer.strip_prefix('/')?.split('/');
    Some(parts.map(|part| part.replace("~1", "/").replace("~0", "~")).collect())
}

fn pointer(parts: &[String]) -> String {
    parts.iter().map(|part| format!("/{}", part.replace('~', "~0").replace('/', "~1"))).collect()
}
