//! Small questions about one object.

use crdsmith_core::apiserver::validate;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::model::{Schema, split_api_version};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

pub fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

pub fn version_of(object: &Value) -> &str {
    split_api_version(object["apiVersion"].as_str().unwrap_or_default()).1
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

pub fn with_status_of(object: &Value, other: &Value) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        fields.extend(other.get("status").map(|status| ("status".to_owned(), status.clone())));
    }
    object
}

/// `path` with `[]` for each item.
pub fn generalized(path: &FieldPath) -> FieldPath {
    let general = |segment: &Segment| match segment {
        Segment::Index(_) => Segment::Items,
        _ => segment.clone(),
    };
    path.segments().iter().map(general).collect()
}

/// A value that did not come through.
pub struct Difference {
    pub path: FieldPath,
    /// Otherwise another value has its place.
    pub is_lost: bool,
}

/// Where `actual` lacks or changes a value of `expected`, metadata aside. What it adds is no
/// difference: any write gets defaults, from the schema and from admission.
pub fn differences(expected: &Value, actual: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(expected, Some(actual), &mut FieldPath::root(), &mut found);
    found
}

fn compare(
    expected: &Value,
    actual: Option<&Value>,
    at: &mut FieldPath,
    found: &mut Vec<Difference>,
) {
    let mut below = |segment, expected, actual| {
        if !(at.is_root() && segment == Segment::key("metadata")) {
            at.push(segment);
            compare(expected, actual, at, found);
            at.pop();
        }
    };
    match (expected, actual) {
        (Value::Null, _) => {}
        (Value::Object(fields), None) if fields.is_empty() => {}
        (Value::Object(fields), Some(Value::Object(actual))) => {
            fields.iter().for_each(|(key, child)| below(Segment::key(key), child, actual.get(key)));
        }
        (Value::Array(items), Some(Value::Array(actual))) => (items.iter().enumerate())
            .for_each(|(index, item)| below(Segment::Index(index), item, actual.get(index))),
        // The server writes 1.0 as 1.
        (Value::Number(a), Some(Value::Number(b)))
            if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {}
        _ if Some(expected) == actual => {}
        _ => found.push(Difference { path: at.clone(), is_lost: actual.is_none() }),
    }
}
