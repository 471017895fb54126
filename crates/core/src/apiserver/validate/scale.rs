//! The values that the scale subresource reads.

use serde_json::Value;

use super::describe::typed;
use super::rules::SCALE_VALUE_INVALID;
use crate::finding::Finding;
use crate::model::Scale;
use crate::path::FieldPath;

pub fn check_spec(object: &Value, scale: &Scale) -> Option<Finding> {
    check_replicas(object, &scale.spec_replicas_path)
}

pub fn check_status(object: &Value, scale: &Scale) -> impl Iterator<Item = Finding> {
    let selector = (scale.label_selector_path.as_ref())
        .and_then(|path| check(object, path, "a string", Value::is_string));
    check_replicas(object, &scale.status_replicas_path).into_iter().chain(selector)
}

fn check_replicas(object: &Value, json_path: &str) -> Option<Finding> {
    let is_count = |value: &Value| value.as_u64().is_some_and(|count| count <= i32::MAX as u64);
    check(object, json_path, "a whole number from 0 to 2147483647", is_count)
}

fn check(
    object: &Value,
    json_path: &str,
    wanted: &str,
    fits: fn(&Value) -> bool,
) -> Option<Finding> {
    let (mut value, mut path) = (object, FieldPath::root());
    let fault = |wanted, value, path| {
        let message = format!("the scale subresource needs {wanted} here, not {}", typed(value));
        Finding::new(&SCALE_VALUE_INVALID, message).path(path)
    };
    for key in json_path.strip_prefix('.')?.split('.') {
        match value {
            Value::Object(fields) => (value, path) = (fields.get(key)?, path.key(key)),
            Value::Null => return None,
            _ => return Some(fault("an object", value, path)),
        }
    }
    (!fits(value)).then(|| fault(wanted, value, path))
}
