//! Small questions about one object.

use crdsmith_core::apiserver::validate;
use crdsmith_core::conversion;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

pub fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

/// Whether two reads saw the same state of an object.
pub fn is_same_state(a: &Value, b: &Value) -> bool {
    ["uid", "resourceVersion"].iter().all(|key| a["metadata"][key] == b["metadata"][key])
}

/// Whether the server would keep a value at `path`.
pub fn keeps(schema: &Schema, path: &FieldPath) -> bool {
    pruned(&plant(path, Value::Null), schema).is_empty()
}

/// The fields that the server would drop.
pub fn pruned(object: &Value, schema: &Schema) -> Vec<FieldPath> {
    validate::decode(&mut object.clone(), schema).pruned
}

pub fn is_in_status(path: &FieldPath) -> bool {
    matches!(path.segments().first(), Some(Segment::Key(key)) if key == "status")
}

pub fn is_in_metadata(path: &FieldPath) -> bool {
    path.segments().first().and_then(Segment::as_key) == Some("metadata")
}

pub fn with_status_of(object: &Value, other: &Value) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        fields.extend(other.get("status").map(|status| ("status".to_owned(), status.clone())));
    }
    object
}

/// A value that did not come through.
pub struct Difference {
    pub path: FieldPath,
    /// Otherwise another value has its place.
    pub is_lost: bool,
}

/// Where `actual` lacks or changes a value of `expected`. What it adds is no
/// difference: any write gets defaults, from the schema and from admission.
pub fn differences(expected: &Value, actual: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(expected, Some(actual), &mut FieldPath::root(), &mut found);
    found
}

/// What the server or a conversion webhook rewrites on its own.
fn is_bookkeeping(path: &FieldPath) -> bool {
    is_in_metadata(path)
        && match path.keys().as_deref() {
            Some([_, key]) => ["resourceVersion", "generation", "managedFields"].contains(key),
            Some([_, "annotations", key]) => *key == conversion::ANNOTATION,
            _ => false,
        }
}

fn compare(
    expected: &Value,
    actual: Option<&Value>,
    at: &mut FieldPath,
    found: &mut Vec<Difference>,
) {
    if is_bookkeeping(at) {
        return;
    }
    let is_unordered = is_in_metadata(at);
    let mut below = |segment, expected, actual| {
        at.push(segment);
        compare(expected, actual, at, found);
        at.pop();
    };
    match (expected, actual) {
        (Value::Null, _) => {}
        (Value::Object(fields), None) if fields.is_empty() => {}
        (Value::Array(items), None) if items.is_empty() && is_unordered => {}
        (Value::Object(fields), None | Some(Value::Object(_)))
            if actual.is_some() || is_unordered =>
        {
            for (key, child) in fields {
                below(Segment::key(key), child, actual.and_then(|actual| actual.get(key)));
            }
        }
        (Value::Array(items), Some(Value::Array(actual))) => (items.iter().enumerate())
            .filter(|(_, item)| !(is_unordered && actual.contains(item)))
            .for_each(|(index, item)| below(Segment::Index(index), item, actual.get(index))),
        // The server writes 1.0 as 1.
        (Value::Number(a), Some(Value::Number(b)))
            if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {}
        _ if Some(expected) == actual => {}
        _ => found.push(Difference { path: at.clone(), is_lost: actual.is_none() }),
    }
}
