//! Names the anchor through which a value is shared, when an edit cannot be made because of it.

use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::{Node, NodeKind};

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
