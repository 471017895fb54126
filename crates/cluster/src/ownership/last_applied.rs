//! The manifest that client-side apply keeps on an object, and deletes fields by.

use serde_json::Value;

pub const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn read(object: &Value) -> Option<Value> {
    let text = object["metadata"]["annotations"][ANNOTATION].as_str()?;
    serde_json::from_str(text).ok().filter(Value::is_object)
}

pub fn write(object: &mut Value, manifest: &Value) {
    object["metadata"]["annotations"][ANNOTATION] = format!("{manifest}\n").into();
}
