//! Applies migrations to values. Manifests, stored objects and the webhook all go through here.

mod account;
mod convert;
mod edit;
mod exact;
mod fill;
mod relocate;
mod reshape;
#[cfg(test)]
mod tests;
pub mod tree;

use serde_json::Value;

pub use self::account::{Account, Entry, Fate};
pub use self::edit::{Change, Conflict, Reshape};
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

/// Whether the value at a path is only a default that the server filled in.
pub type IsDefault<'a> = &'a dyn Fn(&FieldPath, &Value) -> bool;

/// What a caller knows about an object beside its values.
#[derive(Clone, Copy)]
pub struct Hints<'a> {
    /// A map that becomes a list keeps this order instead of being sorted.
    pub order: KeyOrder<'a>,
    /// Where both ends of a move hold a value, a default gives way to the other one.
    pub is_default: IsDefault<'a>,
}

impl Default for Hints<'_> {
    fn default() -> Self {
        Self { order: &|_| Vec::new(), is_default: &|_, _| false }
    }
}

impl Migration {
    /// Migrates an object if the target matches it, `apiVersion` included. After a conflict the
    /// object is as it was.
    pub fn apply(&self, object: &mut Value, direction: Direction) -> Result<Account, Conflict> {
        let is_default = |path: &FieldPath, value: &Value| self.is_default(path, value);
        self.apply_with(object, direction, &Hints { is_default: &is_default, ..Hints::default() })
    }

    pub fn apply_with(
        &self,
        object: &mut Value,
        direction: Direction,
        hints: &Hints<'_>,
    ) -> Result<Account, Conflict> {
        let mut account = Account::default();
        if !self.target.matches(object, direction) {
            return Ok(account);
        }
        let mut migrated = object.clone();
        for (_, step) in self.steps_in(direction) {
            account.append(step.apply_with(&mut migrated, direction, hints)?);
        }
        account.changes.extend(self.relabel(&mut migrated, direction));
        *object = migrated;
        Ok(account)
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
    pub fn apply(&self, object: &mut Value, direction: Direction) -> Result<Account, Conflict> {
        self.apply_with(object, direction, &Hints::default())
    }

    pub fn apply_with(
        &self,
        object: &mut Value,
        direction: Direction,
        hints: &Hints<'_>,
    ) -> Result<Account, Conflict> {
        let mut account = self.run(object, direction, hints)?;
        account.entries.iter_mut().for_each(|entry| entry.step = self.name());
        Ok(account)
    }

    fn run(
        &self,
        object: &mut Value,
        direction: Direction,
        hints: &Hints<'_>,
    ) -> Result<Account, Conflict> {
        let forward = direction == Direction::Forward;
        if direction == Direction::Reverse && self.loss().is_some() {
            return Ok(Account::default());
        }
        let is_default = hints.is_default;
        match self {
            &Self::Move { ref from, ref to, keep_parent, keep_existing } if forward => {
                let options = Options { keep_parent, keep_existing, is_default };
                relocate::relocate(object, tree::find(object, from.segments()), from, to, options)
            }
            // The old version has the new path too.
            Self::Move { keep_existing: true, .. } => Ok(Account::default()),
            Self::Move { from, to, .. } => {
                let sources = relocate::returning(object, from, to);
                let options = Options { keep_parent: false, keep_existing: false, is_default };
                relocate::relocate(object, sources, to, from, options)
            }
            Self::Convert(step) => convert::apply(object, step, direction, hints),
            Self::Remove { .. } | Self::Default { .. } | Self::Ensure { .. } if !forward => {
                Ok(Account::default())
            }
            Self::Remove { path } => Ok(fill::remove(object, path)),
            Self::Default { path, value, create_parents } => {
                fill::default(object, path, value, *create_parents).map(Account::from)
            }
            Self::Ensure { path, item, match_keys, at, create_parents } => {
                fill::ensure(object, path, item, &match_keys.0, *at, *create_parents)
                    .map(Account::from)
            }
            Self::MapValues { path, values, otherwise } => {
                Ok(reshape::map_values(object, path, values, otherwise.as_ref(), forward))
            }
            Self::WrapList { .. }
            | Self::WrapObject { .. }
            | Self::ListToMap { .. }
            | Self::MapToList { .. } => reshape::apply(object, self, direction, hints.order),
        }
    }
}
