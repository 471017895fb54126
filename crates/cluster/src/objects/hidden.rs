//! Values that a CRD hides. They stay in storage until their object's next write, and only its
//! managedFields and last-applied manifest still name them.

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Step;
use crdsmith_core::model::{Crd, Schema, Version, version_of};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use crate::api::Collection;
use crate::crds::CrdMigration;
use crate::object::keeps;
use crate::ownership::field_set::follow;
use crate::ownership::{Managers, OWED, last_applied};
use crate::rules::VALUE_WOULD_BE_LOST;

pub const HELP: &str = "bring the field back: run its migration with --crds, add a `remove` step, \
    or pass --old-crds with the earlier CRD. If the value may go, pass --erase-hidden with its path";

#[derive(Default)]
pub struct Hidden<'a> {
    /// The steps that vacate a path, in order.
    vacating: Vec<&'a Step>,
    /// Paths whose values the user gives up, or a run has removed.
    ignored: Vec<&'a FieldPath>,
}

impl<'a> Hidden<'a> {
    pub fn of(crd_migration: &'a CrdMigration) -> Self {
        let mut hidden =
            Self { vacating: Vec::new(), ignored: crd_migration.erasable.iter().collect() };
        for one in crd_migration.tracked.iter().filter(|one| !one.is_cross_version()) {
            let steps = one.migration.steps.iter().filter(|step| step.old_path().is_some());
            for step in steps {
                hidden.vacating.push(step);
                if one.is_verified() && step.destination().is_none() {
                    hidden.ignored.push(step.path());
                }
            }
        }
        hidden
    }

    /// The paths at which `object` may hold a value that `crd` does not show.
    pub fn under(&self, crd: &Crd, object: &Value) -> Vec<FieldPath> {
        let schema = |version| crd.version(version).and_then(Version::root);
        let Some(own) = schema(version_of(object)) else { return Vec::new() };
        let mut found = Vec::new();
        for entry in object["metadata"]["managedFields"].as_array().into_iter().flatten() {
            let version = version_of(entry);
            // Through a webhook, another version's paths say nothing about this one's.
            if version == version_of(object) || !crd.has_webhook() {
                let root = schema(version).unwrap_or(own);
                collect(&entry["fieldsV1"], object, root, &mut FieldPath::root(), &mut found);
            }
        }
        found.retain(|path| !self.is_ignored(path) && !self.is_superseded(path, own, object));
        found = found.iter().map(FieldPath::generalized).collect();
        let vanished = self.vanished(object).into_iter();
        found.extend(vanished.filter(|path| !keeps(own, path)));
        found
    }

    /// The old paths that an object's records name, though it has a value at neither end of a move.
    pub fn vanished(&self, object: &Value) -> Vec<FieldPath> {
        let is_empty = |step: &&&Step| {
            step.destination().is_some() && step.paths().all(|path| path.select(object).is_empty())
        };
        let was_set = |path: &&FieldPath| {
            Managers::of(object).0.iter().any(|manager| manager.fields.reaches(path))
                || last_applied::read(object).is_some_and(|manifest| {
                    path.select(&manifest).iter().any(|found| !found.1.is_null())
                })
        };
        let paths = self.vacating.iter().filter(is_empty).map(|step| step.path());
        paths.filter(|path| !self.is_ignored(path)).filter(was_set).cloned().collect()
    }

    /// Whether the value at a hidden path is one that a known migration has yet to take along.
    pub fn is_unmigrated(&self, path: &FieldPath) -> bool {
        self.vacating.iter().any(|step| overlap(step.path(), path))
    }

    /// Fails if writing the object would erase a hidden value.
    pub fn check(&self, crd: &Crd, at: &Collection, object: &Value) -> Result<(), Box<Finding>> {
        let Some(path) = self.under(crd, object).pop() else { return Ok(()) };
        let message = format!("the CRD hides {path}, which a write would erase");
        Err(at.finding(&VALUE_WOULD_BE_LOST, object, message).path(path).help(HELP).into())
    }

    pub fn is_ignored(&self, path: &FieldPath) -> bool {
        self.ignored.iter().any(|ignored| overlap(ignored, path))
    }

    /// Whether someone has set the new path, which they could do only by writing the object.
    fn is_superseded(&self, path: &FieldPath, root: &Schema, object: &Value) -> bool {
        let mut steps = self.vacating.iter().filter(|step| step.path().covers(path));
        let is_set = |to| Managers::of(object).0.iter().any(|one| one.fields.reaches(to));
        steps.any(|step| {
            step.destination().is_some_and(is_set)
                && self.has_successor(step, path, root, object) == Some(true)
        })
    }

    /// Whether `object` shows more than a default where `step`, and the steps after it, take the
    /// value at or below `near`. Nothing if they remove it.
    pub fn has_successor(
        &self,
        step: &Step,
        near: &FieldPath,
        root: &Schema,
        object: &Value,
    ) -> Option<bool> {
        let mut at = step.path().clone();
        let mut is_shown = false;
        for step in self.vacating.iter().skip_while(|other| **other != step) {
            if step.path().covers(&at) {
                at = step.destination()?.join(&at.segments()[step.path().segments().len()..]);
                let place = in_item_of(near, &at);
                let default = root.at(&at).and_then(|node| node.default.as_ref());
                is_shown |= place.select(object).iter().any(|(_, value)| Some(*value) != default);
            }
        }
        Some(is_shown)
    }
}

/// `pattern` within the items that it shares with `near`: `a[].c` near `a[2].b` is `a[2].c`.
pub fn in_item_of(near: &FieldPath, pattern: &FieldPath) -> FieldPath {
    let shared = pattern.segments().iter().zip(near.segments());
    let shared = shared.take_while(|(wanted, exact)| wanted.covers(exact)).count();
    FieldPath::from(&near.segments()[..shared]).join(&pattern.segments()[shared..])
}

/// Whether `path` lies within what `pattern` selects, or holds it.
pub fn overlap(pattern: &FieldPath, path: &FieldPath) -> bool {
    pattern.segments().iter().zip(path.segments()).all(|(wanted, found)| wanted.covers(found))
}

/// Pruning leaves a field's parent, so a member whose parent is gone names nothing any more.
fn collect(
    members: &Value,
    value: &Value,
    schema: &Schema,
    at: &mut FieldPath,
    found: &mut Vec<FieldPath>,
) {
    let is_resource = at.is_root() || schema.embedded_resource;
    for (step, below) in members.as_object().into_iter().flatten().filter(|(it, _)| *it != OWED) {
        let key = step.strip_prefix("f:");
        if key.is_some_and(|key| is_resource && is_resource_key(key)) {
            continue;
        }
        if let Some((segment, child)) = follow(value, step) {
            if let Some(schema) = schema.child(&segment) {
                at.push(segment);
                collect(below, child, schema, at, found);
                at.pop();
            }
        } else if let Some(key) = key.filter(|_| value.is_object())
            && schema.child(&Segment::key(key)).is_none()
            && schema.additional_properties.is_none()
            && !schema.preserves_unknown_fields()
        {
            found.push(at.key(key));
        }
    }
}
