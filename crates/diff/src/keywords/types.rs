//! `type`, int-or-string, preserved fields and embedded resources.

use crdsmith_core::finding::Level;
use crdsmith_core::model::{AdditionalProperties, Schema};
use serde_json::json;

use super::{Node, Part, allows_more};
use crate::change::{Change, Kind, Reshape, Trigger};
use crate::rules::*;
use crate::shape::{Shape, describe};

/// The change of shape, if there is one, and whether the rest of the node is still comparable.
pub fn retyped(node: &Node<'_>) -> Option<(Change, bool)> {
    let (old, new) = (Shape::of(node.old), Shape::of(node.new));
    let inner = |schema: &Schema| [schema.item_schema().is_some(), schema.value_schema().is_some()];
    if old == new && inner(node.old) == inner(node.new) {
        return None;
    }
    if keeps_values_whole(node) {
        let what = "the values of this map are now kept whole".into();
        return Some((allows_more(&UNKNOWN_FIELDS_PRESERVED, what), true));
    }
    let what = if old == new {
        "the schema of its items or values came or went".to_owned()
    } else {
        format!("type changed from {} to {}", describe(node.old), describe(node.new))
    };
    // What an untyped node says of items or fields only concerns values that have them.
    let is_newly_described = match old {
        Shape::Any => inner(node.new).iter().zip(inner(node.old)).any(|(new, old)| *new && !old),
        Shape::Map => !node.new.properties.is_empty(),
        Shape::Object => node.new.value_schema().is_some(),
        _ => false,
    };
    let widened = match (old, new) {
        (Shape::Integer, Shape::Number | Shape::IntOrString)
        | (Shape::String, Shape::IntOrString) => true,
        (_, Shape::Any) | (Shape::Map, Shape::Object) => {
            node.new.preserves_unknown_fields() && !is_newly_described
        }
        _ => false,
    };
    if widened {
        let effect = "valid objects stay valid, but typed clients may fail to read new values";
        return Some((Change::new(&TYPE_WIDENED, what, effect), true));
    }
    let change = match (old, new, node.part) {
        // Each old field may well pass as a map value.
        (Shape::Object, Shape::Map, part) | (_, Shape::Any, part) => {
            part.may_refuse(&TYPE_CHANGED, what, node.search())
        }
        (Shape::Map, Shape::Object, part) if node.new.preserves_unknown_fields() => {
            part.may_refuse(&TYPE_CHANGED, what, node.search())
        }
        (Shape::Map, Shape::Object, _) => {
            let effect = "objects lose the keys that the new schema does not name";
            Change::new(&TYPE_CHANGED, what, effect).trigger(Trigger::UnknownKey)
        }
        (_, _, part) => {
            let effect = match part {
                Part::Spec => "objects with a value of the old type are refused",
                Part::Status => "clients that read or write the old type in status fail",
            };
            Change::new(&TYPE_CHANGED, what, effect).trigger(node.search())
        }
    };
    Some((change.kind(Kind::Retyped(reshape(node.old, node.new))), false))
}

/// Whether `additionalProperties: true`, which takes any value but prunes its fields, gave way to a
/// schema that takes any value and keeps it.
pub fn keeps_values_whole(node: &Node<'_>) -> bool {
    let is_anything = |values: &Schema| {
        let description = values.description.clone();
        let preserve_unknown_fields = Some(true);
        *values
            == Schema { nullable: true, preserve_unknown_fields, description, ..Schema::default() }
    };
    matches!(node.old.additional_properties, Some(AdditionalProperties::Allowed(true)))
        && (Shape::of(node.old), Shape::of(node.new)) == (Shape::Object, Shape::Map)
        && node.old.properties.is_empty()
        && node.new.value_schema().is_some_and(is_anything)
}

fn reshape(old: &Schema, new: &Schema) -> Option<Reshape> {
    match (Shape::of(old), Shape::of(new)) {
        (Shape::List, Shape::Map) => {
            Some(Reshape::ListToMap { key: map_key(old, new.value_schema()?)? })
        }
        (shape, Shape::List) if new.item_schema().is_some_and(|item| Shape::of(item) == shape) => {
            Some(Reshape::WrapList)
        }
        (Shape::Map, Shape::List) => {
            Some(Reshape::MapToList { key: map_key(new, old.value_schema()?)? })
        }
        (shape, Shape::Object) if shape.is_scalar() => {
            let fitting = new.properties.iter().filter(|(_, field)| Shape::of(field) == shape);
            let mut keys: Vec<_> = fitting.map(|(key, _)| key.clone()).collect();
            keys.sort_by_key(|key| !new.requires(key));
            (!keys.is_empty()).then_some(Reshape::WrapObject { keys })
        }
        _ => None,
    }
}

/// `None` unless items and values are both objects; then the key, if only one field can be it.
fn map_key(list: &Schema, value: &Schema) -> Option<Option<String>> {
    let item = list.item_schema()?;
    if Shape::of(item) != Shape::Object || Shape::of(value) != Shape::Object {
        return None;
    }
    let only_in_items: Vec<_> = (item.properties.iter())
        .filter(|(key, field)| Shape::of(field).is_scalar() && !value.properties.contains_key(key))
        .map(|(key, _)| key.clone())
        .collect();
    Some(match (list.list_map_keys.as_slice(), only_in_items.as_slice()) {
        ([key], _) | (_, [key]) => Some(key.clone()),
        _ => None,
    })
}

pub fn unknown_fields(node: &Node<'_>) -> Option<Change> {
    match (node.old.preserves_unknown_fields(), node.new.preserves_unknown_fields()) {
        (true, false) => {
            let effect = "objects lose every field here that the schema does not name";
            let what = "unknown fields are no longer preserved";
            Some(Change::new(&UNKNOWN_FIELDS_PRUNED, what, effect).trigger(Trigger::UnknownKey))
        }
        // Where the shape changed too, that finding has said it.
        (false, true) if Shape::of(node.old) == Shape::of(node.new) => {
            Some(allows_more(&UNKNOWN_FIELDS_PRESERVED, "unknown fields are now preserved".into()))
        }
        _ => None,
    }
}

pub fn embedded_resource(node: &Node<'_>) -> Option<Change> {
    let rule = &EMBEDDED_RESOURCE_CHANGED;
    match (node.old.embedded_resource, node.new.embedded_resource) {
        (false, true) => {
            let what = "now an embedded resource".into();
            let whom = "no valid `apiVersion`, `kind` or `metadata` here";
            Some(node.part.refuses(rule, what, whom, node.search()))
        }
        (true, false) if node.new.preserves_unknown_fields() => {
            let effect = "its `apiVersion`, `kind` and `metadata` reach the controller unchecked";
            Some(Change::new(rule, "no longer an embedded resource", effect).level(Level::Warning))
        }
        (true, false) => {
            let effect = "objects lose what the schema does not name of its `apiVersion`, `kind` \
                          and `metadata`";
            let resource =
                json!({"apiVersion": "v1", "kind": "Example", "metadata": {"name": "a"}});
            let change = Change::new(rule, "no longer an embedded resource", effect);
            Some(change.trigger(Trigger::Values(vec![resource])))
        }
        _ => None,
    }
}
