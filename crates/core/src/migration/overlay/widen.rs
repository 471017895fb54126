//! What each step asks of the schema while unmigrated objects exist.

use serde_json::{Value, json};

use super::{is_untyped, relax, tombstone};
use crate::migration::Step;
use crate::migration::format::ValueMap;
use crate::model::{Schema, SchemaType};
use crate::path::{FieldPath, Segment};

pub struct Widening<'a> {
    pub root: Schema,
    /// The schema before the migration, if it is known.
    pub old: Option<&'a Schema>,
    pub steps: &'a [Step],
    /// Whether new use of old paths, shapes and values is refused.
    pub tombstone: bool,
}

impl Widening<'_> {
    pub fn undo(&mut self, step: &Step) {
        match step {
            Step::Move { from, to, .. } => {
                let implied = self.root.at(to).filter(|_| !from.starts_with(to)).cloned();
                self.undo_move(from, to, implied.unwrap_or_else(any_value));
            }
            Step::Convert(convert) if convert.from == *convert.to() => {
                self.accept_any_value(&convert.from);
            }
            // The new path's schema says nothing about the old value.
            Step::Convert(convert) => self.undo_move(&convert.from, convert.to(), any_value()),
            Step::Remove { path } => {
                self.keep_old_path(path, any_value(), &format!("{path} has been removed"));
                relax::guard_rules(&mut self.root, path, None, path);
            }
            Step::Default { path, value, .. } => {
                // The schema's own default would hide that the field is absent.
                if self.root.at(path).is_some_and(|node| node.default.as_ref() != Some(value)) {
                    relax::make_optional(&mut self.root, path, path.segments().len() - 1);
                    relax::drop_rules(&mut self.root, path);
                }
            }
            Step::Ensure { path, .. } => {
                relax::make_optional(&mut self.root, path, path.segments().len() - 1);
                relax::drop_rules(&mut self.root, path);
                if let Some(list) = self.root.at_mut(path) {
                    list.min_items = None;
                    list.validations.clear();
                }
            }
            Step::MapValues { path, values, otherwise } => {
                self.accept_old_values(path, values);
                // A tombstone keeps the enum: the server forgives stored values that stay.
                if let Some(node) = self.root.at_mut(path)
                    && otherwise.is_some()
                    && !self.tombstone
                {
                    node.enum_values.clear();
                }
            }
            Step::WrapList { .. }
            | Step::WrapObject { .. }
            | Step::ListToMap { .. }
            | Step::MapToList { .. } => self.accept_old_shape(step),
        }
    }

    fn undo_move(&mut self, from: &FieldPath, to: &FieldPath, implied: Schema) {
        let message = format!("{from} has moved to {to}");
        self.keep_old_path(from, implied, &message);
        let shared = from.common_prefix_len(to);
        relax::make_optional(&mut self.root, to, shared);
        relax::guard_rules(&mut self.root, from, Some(to), to);
        relax::guard_rules(&mut self.root, from, None, from);
    }

    fn keep_old_path(&mut self, path: &FieldPath, implied: Schema, message: &str) {
        let mut node = self.old.and_then(|old| old.at(path)).cloned().unwrap_or(implied);
        let described = node.description.is_some() || self.root.description.is_some();
        // A second copy of these would count twice against the limits on size and CEL cost.
        node.for_each_mut(&mut |below| {
            (below.description, below.not) = (None, None);
            below.validations.clear();
        });
        node.description = described.then(|| format!("Deprecated: {message}."));
        self.graft(path, node);
        relax::make_optional(&mut self.root, path, path.segments().len() - 1);
        if self.tombstone {
            tombstone::refuse_path(&mut self.root, path, message);
        }
    }

    /// Adds `leaf` at `path`, with the parents that it needs, unless something is there.
    fn graft(&mut self, path: &FieldPath, leaf: Schema) {
        let segments = path.segments();
        for (depth, segment) in segments.iter().enumerate() {
            let parent_path = FieldPath::from(&segments[..depth]);
            let Some(parent) = self.root.at_mut(&parent_path) else { return };
            let is_resource = depth == 0 || parent.embedded_resource;
            if is_untyped(parent) || (is_resource && *segment == Segment::key("metadata")) {
                return;
            }
            if parent.child(segment).is_some() {
                continue;
            }
            let child = match segments.get(depth + 1) {
                None => leaf.clone(),
                Some(next) => {
                    let old = self.old.and_then(|old| old.at(&segments[..=depth].into()));
                    old_parent(old, next, parent.preserves_unknown_fields())
                }
            };
            match segment {
                Segment::Key(key) if parent.is(SchemaType::Object) => {
                    parent.properties.insert(key.clone(), child);
                }
                Segment::Values
                    if parent.is(SchemaType::Object) && parent.properties.is_empty() =>
                {
                    parent.additional_properties = Some(child.into());
                }
                Segment::Key(_) | Segment::Values => {
                    return relax::open(&mut self.root, &parent_path);
                }
                _ if parent.is(SchemaType::Array) => parent.items = Some(child.into()),
                _ => return relax::open(&mut self.root, &parent_path),
            }
        }
    }

    fn accept_old_values(&mut self, path: &FieldPath, values: &ValueMap) {
        let Some(node) = self.root.at(path) else { return };
        // An unquoted `On` in the file is a boolean, but a string field held the word.
        let is_word = |name: &str| node.is(SchemaType::String) && name.parse::<Value>().is_err();
        let changes: Vec<_> = (values.changes())
            .map(|one| {
                (if is_word(&one.name) { json!(one.name) } else { one.old.clone() }, &one.new)
            })
            .collect();
        let mut accepted = node.enum_values.clone();
        if changes.iter().all(|(old, _)| has_type(node, old)) {
            relax::drop_rules(&mut self.root, path);
        } else {
            relax::open(&mut self.root, path);
        }
        let Some(node) = self.root.at_mut(path) else { return };
        if !accepted.is_empty() {
            let old = changes.iter().map(|(old, _)| old.clone());
            let missing: Vec<_> = old.filter(|old| !accepted.contains(old)).collect();
            accepted.extend(missing);
        }
        node.enum_values = accepted;
        // The new values' constraints say nothing about the old ones.
        (node.pattern, node.min_length, node.max_length) = (None, None, None);
        (node.minimum, node.maximum) = (None, None);
        (node.exclusive_minimum, node.exclusive_maximum) = (false, false);
        if self.tombstone {
            tombstone::refuse_values(&mut self.root, path, changes);
        }
    }

    /// For a value that is converted where it stands. Nothing says what the old ones look like.
    fn accept_any_value(&mut self, path: &FieldPath) {
        let Some(typed) = self.root.at(path).cloned() else { return };
        relax::open(&mut self.root, path);
        let Some(node) = self.root.at_mut(path).filter(|_| !path.is_root()) else { return };
        let Schema { description, default, nullable, not, schema_type, .. } = typed;
        let not = not.filter(|_| self.tombstone && schema_type.is_none());
        *node = Schema { description, default, nullable, not, ..any_value() };
        if let Some(schema_type) = schema_type.filter(|_| self.tombstone) {
            tombstone::require_type(&mut self.root, path, &schema_type);
        }
    }

    /// A structural schema has no unions, so a node that takes two shapes has to have no type.
    fn accept_old_shape(&mut self, step: &Step) {
        let (root, path) = (&mut self.root, step.path());
        relax::open(root, path);
        let is_only_change =
            self.steps.iter().all(|other| other == step || !path.covers(other.path()));
        match step {
            _ if !self.tombstone => {}
            Step::WrapList { .. } => tombstone::require_list(root, path, false, is_only_change),
            Step::MapToList { .. } => tombstone::require_list(root, path, true, is_only_change),
            _ => tombstone::require_object(root, path),
        }
    }
}

fn any_value() -> Schema {
    Schema { preserve_unknown_fields: Some(true), ..Schema::default() }
}

/// A parent that only the old schema had. Its other fields are kept too, as far as they are known.
fn old_parent(old: Option<&Schema>, next: &Segment, in_free_form: bool) -> Schema {
    if let Some(mut old) = old.cloned() {
        old.default = None;
        old.for_each_mut(&mut |below| below.validations.clear());
        return old;
    }
    let is_map = matches!(next, Segment::Key(_) | Segment::Values);
    let mut parent = Schema::of_type(if is_map { SchemaType::Object } else { SchemaType::Array });
    parent.preserve_unknown_fields = in_free_form.then_some(true);
    parent
}

fn has_type(node: &Schema, value: &Value) -> bool {
    match value {
        Value::String(_) => node.is(SchemaType::String) || node.int_or_string,
        Value::Bool(_) => node.is(SchemaType::Boolean),
        _ => {
            let takes_integers = node.is(SchemaType::Integer) || node.int_or_string;
            node.is(SchemaType::Number) || (takes_integers && value.is_i64())
        }
    }
}
