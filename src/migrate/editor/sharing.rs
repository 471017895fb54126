//! Names the anchor through which a value is shared, when an edit cannot be made because of it.

use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::{Node, NodeKind};
use serde_json::Value;

use super::slot::Slot;

/// A value is not written where the path says, because it comes from this anchor.
#[derive(Clone, Debug, Default)]
pub struct Shared(pub Option<String>);

impl Shared {
    /// The anchor that `node` is an alias of, or takes keys from.
    pub fn by(text: &str, node: &Node) -> Self {
        Self(match &node.kind {
            NodeKind::Alias => Some(text[node.span.clone()].trim_start_matches('*').to_owned()),
            NodeKind::Mapping { entries, .. } => (entries.iter().filter(|entry| entry.is_merge))
                .find_map(|entry| Self::by(text, entry.value.item(0).unwrap_or(&entry.value)).0),
            _ => None,
        })
    }

    /// The innermost alias or merge key on the way to `path`.
    pub fn along(text: &str, root: &Node, path: &FieldPath) -> Self {
        let (mut found, mut node) = (Self::by(text, root).0, root);
        for segment in path.segments() {
            let Some(slot) = Slot::named(text, node, segment) else { break };
            node = slot.value;
            found = Self::by(text, node).0.or(found);
        }
        Self(found)
    }

    /// The first anchor that is defined or used in `node`.
    pub fn within(text: &str, node: &Node) -> Self {
        let own = node.anchor.as_deref().map(str::to_owned).or_else(|| Self::by(text, node).0);
        Self(
            own.or_else(|| Slot::all(text, node).find_map(|slot| Self::within(text, slot.value).0)),
        )
    }
}

/// A path at which two values differ, as deep as they have the same shape.
pub fn difference(a: &Value, b: &Value) -> FieldPath {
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
