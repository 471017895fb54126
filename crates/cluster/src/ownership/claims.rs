//! Follows the fields that managers own through a migration's changes.

use std::collections::BTreeMap;

use crdsmith_core::migration::{Change, Reshape};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use super::FieldSet;
use super::field_set::Located;

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    /// An object or an item, whose fields have owners of their own.
    Parent,
    /// A scalar, an atomic value, or an object that the manager left empty.
    Leaf,
    /// A leaf that has changed place or shape, so that the schema may now divide it into fields.
    Whole,
    /// Moved out of one of the manager's leaves.
    Inherited,
}

/// What one manager owns, by position in the object.
pub struct Claims(BTreeMap<FieldPath, Claim>);

impl Claims {
    pub fn new(owned: &FieldSet, object: &Value) -> Self {
        let claim =
            |one: Located<'_>| (one.path, if one.is_leaf { Claim::Leaf } else { Claim::Parent });
        Self(owned.locate(object).into_iter().map(claim).collect())
    }

    /// For another version, whose schema may divide any leaf.
    pub fn loosened(self) -> Self {
        Self(self.0.into_iter().map(|(path, claim)| (path, claim.changed())).collect())
    }

    /// Whether the manager owns any part of the value at `path`.
    pub fn touches(&self, path: &FieldPath) -> bool {
        self.has_at_or_below(path) || self.above(path).any(|claim| claim != Claim::Parent)
    }

    pub fn after(mut self, changes: &[Change]) -> Self {
        changes.iter().for_each(|change| self.follow(change));
        self
    }

    fn follow(&mut self, change: &Change) {
        match change {
            Change::Moved { from, to, removed, .. } => {
                let is_inherited = self.above(from).any(|claim| claim != Claim::Parent);
                let moved = self.take(from);
                self.take(removed);
                self.shift(removed, -1);
                if is_inherited {
                    self.0.entry(to.clone()).or_insert(Claim::Inherited);
                }
                self.0.extend(
                    moved.into_iter().map(|(rest, claim)| (to.join(&rest), claim.changed())),
                );
            }
            Change::Removed { path, .. } => {
                self.take(path);
                self.shift(path, -1);
            }
            Change::Added { created, .. } => self.shift(created, 1),
            Change::Replaced { old, new, .. } if !has_parts(old) && !has_parts(new) => {}
            // Whoever owned a part of the old value has a share in all of the new one.
            Change::Replaced { path, .. } => {
                if !self.take(path).is_empty() {
                    self.0.insert(path.clone(), Claim::Whole);
                }
            }
            Change::Reshaped { path, old, how } => {
                for (rest, claim) in self.take(path) {
                    let new = reshaped(&rest, old, how).map(|rest| path.join(&rest));
                    self.0.extend(new.map(|new| (new, claim.changed())));
                }
            }
        }
    }

    /// Takes out the claims at and below `path`, each with the rest of its path.
    fn take(&mut self, path: &FieldPath) -> Vec<(Vec<Segment>, Claim)> {
        let depth = path.segments().len();
        let below = self.0.range(path..).take_while(|(own, _)| own.starts_with(path));
        let taken: Vec<_> = below.map(|(own, claim)| (own.clone(), *claim)).collect();
        let take = |(own, claim): (FieldPath, Claim)| {
            self.0.remove(&own);
            (own.segments()[depth..].to_vec(), claim)
        };
        taken.into_iter().map(take).collect()
    }

    /// If `path` is a list item, renumbers the items from there on.
    fn shift(&mut self, path: &FieldPath, by: isize) {
        let Some((Segment::Index(first), list)) = path.segments().split_last() else { return };
        let list = FieldPath::from(list);
        for (mut rest, claim) in self.take(&list) {
            if let Some(Segment::Index(index)) = rest.first_mut()
                && *index >= *first
            {
                *index = index.saturating_add_signed(by);
            }
            self.0.insert(list.join(&rest), claim);
        }
    }

    fn above(&self, path: &FieldPath) -> impl Iterator<Item = Claim> {
        std::iter::successors(path.parent(), FieldPath::parent)
            .filter_map(|above| self.0.get(&above).copied())
    }

    fn has_at_or_below(&self, path: &FieldPath) -> bool {
        self.0.range(path..).next().is_some_and(|(own, _)| own.starts_with(path))
    }

    fn has_exactly(&self, path: &FieldPath) -> bool {
        self.0.get(path).is_some_and(|claim| *claim != Claim::Inherited)
    }

    /// Whether `field` is a part of a value that the manager owned, or an atomic value or a list
    /// item that holds one.
    fn has_loosely(&self, field: &Located<'_>) -> bool {
        let is_item = matches!(field.path.segments().last(), Some(Segment::Index(_)));
        self.0.contains_key(&field.path)
            || self.above(&field.path).any(|claim| matches!(claim, Claim::Whole | Claim::Inherited))
            || ((field.is_leaf || is_item) && self.has_at_or_below(&field.path))
    }
}

impl Claim {
    fn changed(self) -> Self {
        if self == Self::Leaf { Self::Whole } else { self }
    }
}

fn has_parts(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

fn reshaped(rest: &[Segment], old: &Value, how: &Reshape) -> Option<Vec<Segment>> {
    let Some((first, below)) = rest.split_first() else { return Some(Vec::new()) };
    let (head, tail) = match (how, first) {
        (Reshape::IntoList, _) => (Some(Segment::Index(0)), rest),
        (Reshape::IntoObject { key }, _) => (Some(Segment::key(key)), rest),
        (Reshape::OutOfList, Segment::Index(0)) => (None, below),
        (Reshape::OutOfObject { key }, Segment::Key(own)) if own == key => (None, below),
        (Reshape::ListToMap { key }, Segment::Index(index)) => {
            (Some(Segment::key(old[index][key].as_str()?)), below)
        }
        (Reshape::MapToList { .. }, Segment::Key(name)) => {
            (Some(Segment::Index(old.as_object()?.keys().position(|key| key == name)?)), below)
        }
        _ => return None,
    };
    Some(head.into_iter().chain(tail.iter().cloned()).collect())
}

/// Shares out `fields` of `object`: for each manager, those that are rightly its own. A field that
/// nobody claims, such as a new default, goes to nobody.
pub fn share(fields: &FieldSet, object: &Value, managers: &[Claims]) -> Vec<FieldSet> {
    let mut shares = vec![FieldSet::default(); managers.len()];
    for field in fields.locate(object) {
        let has_exact_owner = managers.iter().any(|claims| claims.has_exactly(&field.path));
        for (claims, share) in managers.iter().zip(&mut shares) {
            if claims.has_exactly(&field.path) || (!has_exact_owner && claims.has_loosely(&field)) {
                share.extend([field.member.clone()]);
            }
        }
    }
    shares
}
