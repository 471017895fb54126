//! Limits on lengths, and on numbers of items and keys.

use crdsmith_core::model::Schema;
use serde_json::Value;

use super::bounds::End;
use super::{Node, allows_more, already_met, value_change};
use crate::change::{Change, Trigger};
use crate::patterns::{Finder, Search, Wanted};
use crate::rules::*;
use crate::shape::{Shape, size};

/// A keyword that limits a size.
struct Size {
    key: &'static str,
    end: End,
    shape: Shape,
    whom: &'static str,
    limit: fn(&Schema) -> Option<i64>,
}

#[rustfmt::skip]
const SIZES: [Size; 6] = [
    Size { key: "minLength", end: End::Lower, shape: Shape::String, whom: "a shorter value", limit: |s| s.min_length },
    Size { key: "maxLength", end: End::Upper, shape: Shape::String, whom: "a longer value", limit: |s| s.max_length },
    Size { key: "minItems", end: End::Lower, shape: Shape::List, whom: "fewer items", limit: |s| s.min_items },
    Size { key: "maxItems", end: End::Upper, shape: Shape::List, whom: "more items", limit: |s| s.max_items },
    Size { key: "minProperties", end: End::Lower, shape: Shape::Object, whom: "fewer keys", limit: |s| s.min_properties },
    Size { key: "maxProperties", end: End::Upper, shape: Shape::Object, whom: "more keys", limit: |s| s.max_properties },
];

pub fn compare(node: &Node<'_>, finder: &mut Finder) -> Vec<Change> {
    SIZES.iter().filter_map(|size| Some(size.compare(node, finder)?.keyword(size.key))).collect()
}

impl Size {
    fn compare(&self, node: &Node<'_>, finder: &mut Finder) -> Option<Change> {
        let (old, new) = ((self.limit)(node.old), (self.limit)(node.new));
        if old == new {
            return None;
        }
        // The sizes that OLD allowed and NEW does not.
        let (min, max) = match self.end {
            End::Lower => (old.unwrap_or(0), Some(new.unwrap_or(0).saturating_sub(1))),
            End::Upper => (new.unwrap_or(i64::MAX).saturating_add(1), old),
        };
        let tightened = new.is_some() && max.is_none_or(|max| min <= max);
        let text = |limit: Option<i64>| limit.map(|limit| limit.to_string());
        let what = value_change(self.key, self.end.verb(tightened), text(old), text(new));
        let (min, max) = (size(min), max.map(size));
        Some(if !tightened && old.is_some() {
            allows_more(&BOUND_LOOSENED, what)
        } else if tightened && self.was_possible(node, min, max, finder) {
            node.part.refuses(&BOUND_TIGHTENED, what, self.whom, Trigger::Sized { min, max })
        } else {
            already_met(&BOUND_TIGHTENED, what)
        })
    }

    /// Whether OLD's other keywords leave room for a value of such a size.
    fn was_possible(
        &self,
        node: &Node<'_>,
        min: usize,
        max: Option<usize>,
        finder: &mut Finder,
    ) -> bool {
        let old = node.old;
        let fits = |size: usize| size >= min && max.is_none_or(|max| size <= max);
        match (self.shape, Shape::of(old)) {
            (wanted, shape) if !shape.may_be(wanted) => false,
            (Shape::String, _) if !old.enum_values.is_empty() => old
                .enum_values
                .iter()
                .filter_map(Value::as_str)
                .any(|text| fits(text.chars().count())),
            (Shape::String, _) => {
                finder.find(Wanted::by(old).sized(min, max)) != Search::Impossible
            }
            (Shape::Object, Shape::Object) => {
                let open = old.preserves_unknown_fields()
                    || old.embedded_resource
                    || old.additional_properties.is_some();
                let defaulted = (node.new.properties.iter()).filter(|(key, field)| {
                    field.default.is_some() && !old.properties.contains_key(key)
                });
                let most = old.properties.len() + defaulted.count();
                (open || most >= min) && max.is_none_or(|max| old.required.len() <= max)
            }
            _ => true,
        }
    }
}
