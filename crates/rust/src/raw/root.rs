//! The root of a kube derive that has no schema of its own, put together from its parts.

use serde_json::{Map, Value, json};

use super::{RawSchema, RawType, drop_repeats};
use crate::syntax::Arguments;

/// Does to a root that was put together from its parts what kube's derive would have done.
pub fn complete_root(raw: &mut RawType, kube: Option<&Arguments>) {
    raw.serialize = raw.written();
    for schema in [&mut raw.deserialize, &mut raw.serialize] {
        if kube.is_some_and(|kube| kube.is_on("no_spec")) {
            lift_spec(schema);
        }
        if let Some(doc) = kube.and_then(|kube| kube.value("doc")) {
            schema.root["description"] = doc.trim().into();
        }
    }
    drop_repeats(&mut raw.serialize.definitions, &raw.deserialize.definitions);
}

/// What `#[serde(flatten)]` on the spec makes of the root.
fn lift_spec(schema: &mut RawSchema) {
    let spec = schema.root["properties"]["spec"].take();
    let name = spec["$ref"].as_str().and_then(|target| target.rsplit('/').next());
    let mut root = name
        .and_then(|name| schema.definitions.get(name))
        .map(|it| Value::clone(it))
        .unwrap_or(spec);
    if let Some(object) = root.as_object_mut() {
        object.retain(|key, _| key != "description" && key != "title");
        if let Some(status) = schema.root["properties"].get("status") {
            root["properties"]["status"] = status.clone();
        }
        schema.root = root;
    }
}

/// The part `root`, or else an object of the parts `spec` and `status`.
pub fn root_of(parts: Vec<(&str, Value)>) -> Value {
    let mut parts: Map<_, _> = parts.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    let root = parts.remove("root");
    root.unwrap_or_else(|| json!({"type": "object", "properties": parts, "required": ["spec"]}))
}
