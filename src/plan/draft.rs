//! One kind's plan in the making. The old schema changes with each step, so that whatever still
//! tells it from the new one is what is left to plan.

use crdsmith_core::model::{Schema, SchemaType, Version};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::{self as diff, Change};

use super::conversions::Conversion;
use super::proposal::Proposal;

pub struct Draft<'a> {
    /// The old schema, as the steps so far leave it.
    pub old: Schema,
    pub new: &'a Schema,
    pub is_across: bool,
    pub proposals: Vec<Proposal>,
    version: &'a Version,
}

impl<'a> Draft<'a> {
    pub fn new(from: &Version, to: &'a Version) -> Option<Self> {
        let (old, new) = (from.root()?.clone(), to.root()?);
        Some(Self { old, new, is_across: from.name != to.name, proposals: Vec::new(), version: to })
    }

    /// What `diff` makes of the rest.
    pub fn changes(&self) -> Vec<Change> {
        let mut from = self.version.clone();
        from.root_mut().into_iter().for_each(|root| root.clone_from(&self.old));
        diff::compare_versions("", &from, self.version)
    }

    /// Takes a field out of the old schema, and says whether it was required.
    pub fn take(&mut self, path: &FieldPath) -> Option<(Schema, bool)> {
        let (parent, key) = (self.old.at_mut(&path.parent()?)?, path.last_key()?);
        let was_required = parent.requires(key);
        parent.required.retain(|name| name != key);
        Some((parent.properties.remove(key)?, was_required))
    }

    /// Leaves out what the new schema lacks of a path that a listed migration has emptied.
    pub fn forget(&mut self, path: &FieldPath) {
        for own in std::iter::successors(Some(path.clone()), FieldPath::parent) {
            if self.new.at(&own).is_none()
                && (own == *path || self.old.at(&own).is_some_and(is_empty))
            {
                self.take(&own);
            }
        }
    }

    /// Has the old schema agree with the new one at `path`.
    pub fn settle(&mut self, path: &FieldPath) {
        if let Some((old, new)) = self.old.at_mut(path).zip(self.new.at(path)) {
            old.clone_from(new);
        }
    }

    /// Moves a field in the old schema, and gives the step that does so in objects.
    pub fn relocate(
        &mut self,
        from: &FieldPath,
        to: &FieldPath,
        conversion: Option<&Conversion>,
    ) -> Proposal {
        let mut step =
            conversion.map(|conversion| conversion.step(from, to)).unwrap_or_else(|| {
                let verb = if from.parent() == to.parent() { "was renamed" } else { "moved" };
                let comment = format!("`{}` {verb}.", from.last_key().unwrap_or_default());
                Proposal::step("move").comment(comment).path("from", from).path("to", to)
            });
        let Some((node, was_required)) = self.take(from) else { return step };
        let emptied: Vec<_> = std::iter::successors(from.parent(), FieldPath::parent)
            .take_while(|parent| parent.last_key().is_some() && !to.starts_with(parent))
            .collect();
        match emptied.iter().find_map(|parent| must_stay(self.new, parent)) {
            Some(reason) => step = step.comment(reason).set("keepParent", Some("true".into())),
            None => {
                for parent in emptied.iter().filter(|parent| self.new.at(parent).is_none()) {
                    if self.old.at(parent).is_some_and(is_empty) {
                        self.take(parent);
                    }
                }
            }
        }
        self.put(to, node, was_required, from);
        if conversion.is_some() {
            self.settle(to);
        }
        step
    }

    fn put(&mut self, path: &FieldPath, node: Schema, is_required: bool, from: &FieldPath) {
        for own in path.ancestors().skip(1) {
            let parent = own.parent().and_then(|parent| self.old.at_mut(&parent));
            let (Some(parent), Some(key)) = (parent, own.last_key()) else { continue };
            let child =
                || if own == *path { node.clone() } else { Schema::of_type(SchemaType::Object) };
            parent.properties.get_or_insert_with(key, child);
            if is_required && !from.starts_with(&own) && !parent.requires(key) {
                parent.required.push(key.to_owned());
            }
        }
    }
}

/// Whether the node is an object that can hold nothing.
pub fn is_empty(node: &Schema) -> bool {
    node.is(SchemaType::Object)
        && node.properties.is_empty()
        && node.additional_properties.is_none()
        && !node.preserves_unknown_fields()
}

/// Why an object without the field at `path` would differ from one in which it is empty.
fn must_stay(root: &Schema, path: &FieldPath) -> Option<String> {
    let (node, key) = (root.at(path)?, path.last_key()?);
    let reason = if root.at(&path.parent()?)?.requires(key) {
        "it is required"
    } else if node.properties.values().any(|child| child.default.is_some()) {
        "its fields get their defaults only if it is there"
    } else if node.default.as_ref().is_some_and(|value| *value != serde_json::json!({})) {
        "it would otherwise get its default"
    } else {
        return None;
    };
    Some(format!("`{key}` stays even when it is empty, because {reason}."))
}
