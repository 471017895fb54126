//! The keys of a source's `conversion`, which is copied into the CRD whatever it holds.

use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

/// `spec.conversion`, as JSON Schema.
pub fn schema() -> Value {
    let object = |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let text = json!({"type": "string"});
    let service =
        json!({"namespace": text, "name": text, "path": text, "port": {"type": "integer"}});
    let client = json!({"url": text, "service": object(service), "caBundle": text});
    let versions = json!({"type": "array", "items": text});
    let webhook = json!({"clientConfig": object(client), "conversionReviewVersions": versions});
    object(json!({"strategy": {"enum": ["None", "Webhook"]}, "webhook": object(webhook)}))
}

/// Each key of `value` that `schema` lacks, and the keys that may stand in its place.
pub fn unknown_keys<'a>(
    value: &Value,
    schema: &'a Value,
    at: &FieldPath,
) -> Vec<(FieldPath, Vec<&'a str>)> {
    let (Some(given), Some(known)) = (value.as_object(), schema["properties"].as_object()) else {
        return Vec::new();
    };
    let below = given.iter().flat_map(|(key, value)| match known.get(key) {
        Some(schema) => unknown_keys(value, schema, &at.key(key)),
        None => vec![(at.key(key), known.keys().map(String::as_str).collect())],
    });
    below.collect()
}
