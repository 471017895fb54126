//! Applies migrations to values. Manifests, stored objects and the webhook all go through here.

mod convert;
mod edit;
mod fill;
mod relocate;
mod reshape;
#[cfg(test)]
mod tests;
pub mod tree;

use serde_json::Value;

pub use self::edit::{Change, Conflict, Edit, Reshape};
use self::relocate::Options;
use super::{Migration, Step};
use crate::path::FieldPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// Undoes the steps, last first, and passes over those that have a `Step::loss`. A value
    /// that the old shape cannot hold is a conflict.
    Reverse,
    /// Like `Reverse`, but cuts a value down to what the old shape holds, and takes the first of
    /// several old enum values. For callers that keep the rest elsewhere.
    ReverseLossy,
}

/// The order in which the keys of the map at a path were written, where that is known.
pub type KeyOrder<'a> = &'a dyn Fn(&FieldPath) -> Vec<String>;

impl Migration {
    /// Migrates an object if the target matches it, `apiVersion` included, and says what changed.
    /// After a conflict the object is as it was.
    pub fn apply(&self, object: &mut Value, direction: Direction) -> Result<Vec<Edit>, Conflict> {
        if !self.target.matches(object, direction) {
            return Ok(Vec::new());
        }
        let mut migrated = object.clone();
        let mut edits = Vec::new();
        for (index, step) in self.steps_in(direction) {
            let changes = step.apply(&mut migrated, direction)?;
            edits.extend(changes.into_iter().map(|change| Edit { step: Some(index), change }));
        }
        let relabelled = self.relabel(&mut migrated, direction);
        edits.extend(relabelled.map(|change| Edit { step: None, change }));
        *object = migrated;
        Ok(edits)
    }

    /// The steps with their indices, in the order in which they run.
    pub fn steps_in(&self, direction: Direction) -> impl Iterator<Item = (usize, &Step)> {
        let count = self.steps.len();
        let index = move |n| if direction == Direction::Forward { n } else { count - 1 - n };
        (0..count).map(index).map(|index| (index, &self.steps[index]))
    }

    /// Sets the `apiVersion` at the end of a run across versions.
    pub fn relabel(&self, object: &mut Value, direction: Direction) -> Option<Change> {
        let new = Value::from(self.target.api_version_after(object, direction)?);
        let old = std::mem::replace(object.get_mut("apiVersion")?, new.clone());
        Some(Change::Replaced { path: FieldPath::root().key("apiVersion"), old, new })
    }
}

impl Step {
    /// Applies this step alone. After a conflict the object may be half changed.
    pub fn apply(&self, object: &mut Value, direction: Direction) -> Result<Vec<Change>, Conflict> {
        self.apply_in_order(object, direction, &|_| Vec::new())
    }

    /// Like `apply`, but a map that becomes a list keeps `order` instead of being sorted.
    pub fn apply_in_order(
        &self,
        object: &mut Value,
        direction: Direction,
        order: KeyOrder<'_>,
    ) -> Result<Vec<Change>, Conflict> {
        let forward = direction == Direction::Forward;
        if direction == Direction::Reverse && self.loss().is_some() {
            return Ok(Vec::new());
        }
        match self {
            Self::Move { from, to, keep_parent, keep_existing } if forward => {
                let options = Options { keep_parent: *keep_parent, keep_existing: *keep_existing };
                relocate::relocate(object, tree::find(object, from.segments()), from, to, options)
            }
            // The old version has the new path too.
            Self::Move { keep_existing: true, .. } => Ok(Vec::new()),
            Self::Move { from, to, .. } => {
                let sources = relocate::returning(object, from, to);
                relocate::relocate(object, sources, to, from, Options::default())
            }
            Self::Convert(step) => convert::apply(object, step, direction),
            Self::Remove { .. } | Self::Default { .. } | Self::Ensure { .. } if !forward => {
                Ok(Vec::new())
            }
            Self::Remove { path } => Ok(fill::remove(object, path)),
            Self::Default { path, value, create_parents } => {
                fill::default(object, path, value, *create_parents)
            }
            Self::Ensure { path, item, match_keys, at, create_parents } => {
                fill::ensure(object, path, item, &match_keys.0, *at, *create_parents)
            }
            Self::MapValues { path, values, otherwise } => {
                Ok(reshape::map_values(object, path, |value| match forward {
                    true if values.lists(value) || value.is_null() => values.forward(value),
                    true => otherwise.as_ref(),
                    false => values.backward(value),
                }))
            }
            Self::WrapList { .. }
            | Self::WrapObject { .. }
            | Self::ListToMap { .. }
            | Self::MapToList { .. } => reshape::apply(object, self, direction, order),
        }
    }
}
