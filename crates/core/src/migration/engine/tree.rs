//! Finding, taking and putting values by path.

use serde_json::{Map, Value, json};

use super::Conflict;
pub use crate::path::exact::{get, get_mut, take};
use crate::path::{self, FieldPath, Segment};
pub use crate::secret::describe;

/// The exact paths of the values that `pattern` selects.
pub fn find(root: &Value, pattern: &[Segment]) -> Vec<FieldPath> {
    path::select(pattern, root).into_iter().map(|(path, _)| path).collect()
}

/// Where a value was put.
pub struct Placement {
    pub path: FieldPath,
    /// `path`, or its topmost ancestor that is new.
    pub created: FieldPath,
}

/// Puts `value` at a path that holds nothing, creating what is missing on the way: maps for keys,
/// and for `[name=x]` that item. A null on the way counts as an empty parent.
pub fn put(root: &mut Value, wanted: &[Segment], value: Value) -> Result<Placement, Conflict> {
    let (mut path, mut created, mut current) = (FieldPath::root(), None, root);
    for segment in wanted {
        if current.is_null() {
            *current = if matches!(segment, Segment::Key(_)) { json!({}) } else { json!([]) };
        }
        let blocked = |found: &str| {
            let wanted = FieldPath::from(wanted);
            let message = format!("{wanted} cannot be set, because {path} is {found}");
            Conflict::new(&path, message, "make room for the value by hand")
        };
        let (step, is_new, child) = match (segment, current) {
            (Segment::Key(key), Value::Object(map)) => {
                (segment.clone(), !map.contains_key(key), map.entry(key).or_insert(Value::Null))
            }
            (Segment::Index(index), Value::Array(items)) => {
                let item = items.get_mut(*index).ok_or_else(|| blocked("absent or too short"))?;
                (segment.clone(), false, item)
            }
            (Segment::Match { key, value }, Value::Array(items)) => {
                let index = items.len();
                items.push(Map::from_iter([(key.clone(), value.as_str().into())]).into());
                (Segment::Index(index), true, &mut items[index])
            }
            (_, found) => return Err(blocked(&describe(found))),
        };
        path.push(step);
        if is_new && created.is_none() {
            created = Some(path.clone());
        }
        current = child;
    }
    *current = value;
    Ok(Placement { created: created.unwrap_or_else(|| path.clone()), path })
}

/// The smallest value that has `value` at `path`.
pub fn plant(path: &FieldPath, value: Value) -> Value {
    let object = |key: &str, inner| Value::from_iter([(key, inner)]);
    path.segments().iter().rev().fold(value, |mut inner, segment| match segment {
        Segment::Key(key) => object(key, inner),
        Segment::Values => object("x", inner),
        Segment::Items => vec![inner].into(),
        Segment::Index(index) => {
            std::iter::repeat_n(Value::Null, (*index).min(64)).chain([inner]).collect()
        }
        Segment::Match { key, value } => {
            if !inner.is_object() {
                inner = json!({});
            }
            inner[key] = value.as_str().into();
            vec![inner].into()
        }
    })
}
