//! Takes old paths, values and shapes out of a schema that still accepts them.

use serde_json::Value;

use crate::migration::Step;
use crate::model::{Schema, SchemaType};
use crate::path::{FieldPath, Segment};

pub fn finish(root: &mut Schema, step: &Step) {
    // A path that picks out some items shares its schema with the others.
    if super::picks_items(step.path()) {
        return;
    }
    match step {
        Step::Move { from, to, keep_parent, .. } if !from.starts_with(to) => {
            drop_path(root, from, !keep_parent);
        }
        Step::Convert(convert) if !convert.from.starts_with(convert.to()) => {
            drop_path(root, &convert.from, !convert.keep_parent);
        }
        Step::Remove { path } => drop_path(root, path, false),
        Step::MapValues { path, values, .. } => {
            let Some(node) = root.at_mut(path) else { return };
            let is_old = |value: &Value| values.forward(value).is_some_and(|new| new != value);
            node.enum_values.retain(|value| !is_old(value));
        }
        Step::WrapList { path } | Step::MapToList { path, .. } => {
            restore_type(root, path, SchemaType::Array);
        }
        Step::WrapObject { path, .. } | Step::ListToMap { path, .. } => {
            restore_type(root, path, SchemaType::Object);
        }
        Step::Move { .. } | Step::Convert(_) | Step::Default { .. } | Step::Ensure { .. } => {}
    }
}

fn drop_path(root: &mut Schema, path: &FieldPath, with_parents: bool) {
    let (Some(parent_path), Some(last)) = (path.parent(), path.segments().last()) else { return };
    let Some(parent) = root.at_mut(&parent_path) else { return };
    let Segment::Key(key) = last else { return };
    if parent.properties.remove(key).is_none() {
        return;
    }
    parent.required.retain(|name| name != key);
    let is_empty = parent.properties.is_empty() && !parent.preserves_unknown_fields();
    super::relax::drop_rules_naming(root, path);
    if is_empty && with_parents {
        drop_path(root, &parent_path, true);
    }
}

fn restore_type(root: &mut Schema, path: &FieldPath, schema_type: SchemaType) {
    let Some(node) = root.at_mut(path).filter(|node| super::is_untyped(node)) else { return };
    if node.children().next().is_some() {
        if schema_type == SchemaType::Array {
            node.properties.clear();
            node.additional_properties = None;
        }
        (node.schema_type, node.preserve_unknown_fields, node.not) =
            (Some(schema_type), None, None);
    }
}
