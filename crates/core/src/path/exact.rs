//! The value at a path of keys and indices. A path with a wildcard names none.

use serde_json::Value;

use crate::path::{FieldPath, Segment};

pub fn get<'a>(root: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, segment| match segment {
        Segment::Key(key) => value.get(key),
        Segment::Index(index) => value.get(index),
        _ => None,
    })
}

pub fn get_mut<'a>(root: &'a mut Value, path: &[Segment]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |value, segment| match segment {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
        _ => None,
    })
}

pub fn take(root: &mut Value, path: &[Segment]) -> Option<Value> {
    let (last, parent) = path.split_last()?;
    match (last, get_mut(root, parent)?) {
        (Segment::Key(key), Value::Object(map)) => map.remove(key),
        (Segment::Index(index), Value::Array(items)) if *index < items.len() => {
            Some(items.remove(*index))
        }
        _ => None,
    }
}

/// A path at which two values differ, as deep as they have the same shape.
pub fn first_difference(a: &Value, b: &Value) -> FieldPath {
    let (mut path, mut pair) = (FieldPath::root(), (a, b));
    loop {
        let step = match pair {
            (Value::Object(a), Value::Object(b)) => (a.keys().chain(b.keys()))
                .find(|key| a.get(*key) != b.get(*key))
                .map(|key| (Segment::key(key), a.get(key).zip(b.get(key)))),
            (Value::Array(a), Value::Array(b)) => (0..a.len().max(b.len()))
                .find(|index| a.get(*index) != b.get(*index))
                .map(|index| (Segment::Index(index), a.get(index).zip(b.get(index)))),
            _ => None,
        };
        let Some((segment, children)) = step else { return path };
        path.push(segment);
        let Some(children) = children else { return path };
        pair = children;
    }
}
