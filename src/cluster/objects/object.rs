//! Small questions about one object.

use crdsmith_core::apiserver::validate;
use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

/// The fields that say which object it is, and not what it holds.
pub const ENVELOPE: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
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

/// The values of `sent` that `kept` has nothing for, metadata aside. Admission may change a value.
pub fn missing(sent: &Value, kept: &Value) -> Vec<FieldPath> {
    fn compare(sent: &Value, kept: Option<&Value>, at: &mut FieldPath, found: &mut Vec<FieldPath>) {
        let is_empty = sent.is_null() || sent.as_object().is_some_and(|fields| fields.is_empty());
        let Some(kept) = kept else { return found.extend((!is_empty).then(|| at.clone())) };
        let fields = sent.as_object().into_iter().flatten();
        let fields = fields.map(|(key, child)| (Segment::key(key), child, kept.get(key)));
        let items = sent.as_array().into_iter().flatten().enumerate();
        for (segment, sent, kept) in
            fields.chain(items.map(|(index, item)| (Segment::Index(index), item, kept.get(index))))
        {
            if !(at.is_root() && segment == Segment::key("metadata")) {
                at.push(segment);
                compare(sent, kept, at, found);
                at.pop();
            }
        }
    }
    let mut found = Vec::new();
    compare(sent, Some(kept), &mut FieldPath::root(), &mut found);
    found
}
