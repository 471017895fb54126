//! The values that a path stands for.

use serde_json::Value;

use super::{FieldPath, Segment};

/// Every value that `pattern` selects, each with its exact path of keys and indices.
pub fn select<'a>(pattern: &[Segment], root: &'a Value) -> Vec<(FieldPath, &'a Value)> {
    let mut found = vec![(FieldPath::root(), root)];
    for segment in pattern {
        let mut next = Vec::new();
        for (mut path, value) in found {
            let mut children = segment.select(value);
            let Some((last_step, last)) = children.pop() else { continue };
            next.extend(children.into_iter().map(|(step, child)| (path.child(step), child)));
            // Most steps select one value, and so need no copy of the path.
            path.push(last_step);
            next.push((path, last));
        }
        found = next;
    }
    found
}

impl FieldPath {
    pub fn select<'a>(&self, root: &'a Value) -> Vec<(FieldPath, &'a Value)> {
        select(self.segments(), root)
    }
}

impl Segment {
    /// The children of `value` that this selects, each with its key or index.
    pub fn select<'a>(&self, value: &'a Value) -> Vec<(Segment, &'a Value)> {
        match (self, value) {
            (Segment::Key(key), Value::Object(map)) => {
                map.get(key).map(|child| (self.clone(), child)).into_iter().collect()
            }
            (Segment::Values, Value::Object(map)) => {
                map.iter().map(|(key, child)| (Segment::key(key), child)).collect()
            }
            (_, Value::Array(items)) => (items.iter().enumerate())
                .filter(|(index, item)| self.selects_item(*index, item))
                .map(|(index, item)| (Segment::Index(index), item))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn selects_item(&self, index: usize, item: &Value) -> bool {
        match self {
            Self::Items => true,
            Self::Index(wanted) => *wanted == index,
            Self::Match { key, value } => match item.get(key) {
                Some(Value::String(text)) => text == value,
                Some(Value::Number(number)) => number.to_string() == *value,
                Some(Value::Bool(flag)) => flag.to_string() == *value,
                _ => false,
            },
            Self::Key(_) | Self::Values => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selection_gives_exact_paths() {
        let value = json!({"l": [{"n": "a", "m": {"k": 1}}, {"n": "b", "m": {"k": 2}}]});
        let path: FieldPath = "l[n=b].m.*".parse().unwrap();
        assert_eq!(path.select(&value), [("l[1].m.k".parse().unwrap(), &json!(2))]);
    }
}
