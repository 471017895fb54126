//! What each step means to the code that reasons about a migration without running it.
//!
//! Other modules ask here. The few that must tell every step apart (the engine, the loader, the
//! overlay and the text editors) match without a wildcard, so a new step fails to compile wherever
//! it needs a decision.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;

use serde_json::{Value, json};

use super::engine::tree::plant;
use super::format::ValueMap;
use super::{Direction, Step};
use crate::path::FieldPath;

/// What a step does at its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect<'a> {
    /// The value goes, as it is, to another path.
    Moves { to: &'a FieldPath },
    /// The value is dropped on purpose.
    Drops,
    /// An absent field gets a value.
    SetsField,
    /// A list gets an item.
    AddsItem,
    /// Listed values become others.
    Replaces(&'a ValueMap),
    /// The value stays whole, in another container.
    Reshapes(Container),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    List,
    Object,
    Map,
}

impl Step {
    /// The step's key in the file, the path at which it looks, and what it does there.
    fn meaning(&self) -> (&'static str, &FieldPath, Effect<'_>) {
        use Container::{List, Map, Object};
        match self {
            Self::Move { from, to, .. } => ("move", from, Effect::Moves { to }),
            Self::Remove { path } => ("remove", path, Effect::Drops),
            Self::Default { path, .. } => ("default", path, Effect::SetsField),
            Self::MapValues { path, values } => ("mapValues", path, Effect::Replaces(values)),
            Self::WrapList { path } => ("wrapList", path, Effect::Reshapes(List)),
            Self::WrapObject { path, .. } => ("wrapObject", path, Effect::Reshapes(Object)),
            Self::ListToMap { path, .. } => ("listToMap", path, Effect::Reshapes(Map)),
            Self::MapToList { path, .. } => ("mapToList", path, Effect::Reshapes(List)),
            Self::Ensure { path, .. } => ("ensure", path, Effect::AddsItem),
        }
    }

    /// The step's key in the file.
    pub fn name(&self) -> &'static str {
        self.meaning().0
    }

    /// The path at which the step looks: `from`, for a move.
    pub fn path(&self) -> &FieldPath {
        self.meaning().1
    }

    pub fn effect(&self) -> Effect<'_> {
        self.meaning().2
    }

    /// The other path to which the step takes the value.
    pub fn destination(&self) -> Option<&FieldPath> {
        match self.effect() {
            Effect::Moves { to } => Some(to),
            Effect::Drops
            | Effect::SetsField
            | Effect::AddsItem
            | Effect::Replaces(_)
            | Effect::Reshapes(_) => None,
        }
    }

    /// The path at which the step looks in a run in this direction.
    pub fn input_path(&self, direction: Direction) -> &FieldPath {
        self.destination().filter(|_| direction != Direction::Forward).unwrap_or(self.path())
    }

    /// Every path that the step reads or writes.
    pub fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        [self.path()].into_iter().chain(self.destination())
    }

    /// The path that the step vacates.
    pub fn old_path(&self) -> Option<&FieldPath> {
        (self.destination().is_some() || self.effect() == Effect::Drops).then(|| self.path())
    }

    /// The path at which the step leaves a value.
    pub fn new_path(&self) -> Option<&FieldPath> {
        (self.effect() != Effect::Drops).then(|| self.destination().unwrap_or(self.path()))
    }

    /// What the step forgets, if it cannot be run backward.
    pub fn loss(&self) -> Option<String> {
        match self {
            Self::Remove { .. } => Some("the values that it dropped are gone".into()),
            Self::Default { .. } | Self::Ensure { .. } => {
                Some("nothing tells a value that it added from one that was there".into())
            }
            Self::MapValues { values, .. } => {
                let merged =
                    values.0.iter().find(|one| values.backward(&one.new) != Some(&one.old))?;
                Some(format!("more than one old value became {}", merged.new))
            }
            Self::Move { .. }
            | Self::WrapList { .. }
            | Self::WrapObject { .. }
            | Self::ListToMap { .. }
            | Self::MapToList { .. } => None,
        }
    }

    /// The field that names the items of the list that the step reads or writes.
    pub fn item_key(&self) -> Option<&str> {
        match self {
            Self::ListToMap { key, .. } | Self::MapToList { key, .. } => Some(key),
            Self::Move { .. }
            | Self::Remove { .. }
            | Self::Default { .. }
            | Self::MapValues { .. }
            | Self::WrapList { .. }
            | Self::WrapObject { .. }
            | Self::Ensure { .. } => None,
        }
    }

    /// Whether a scalar at the step's path ends up, unchanged, at another path of keys.
    pub fn relocates_scalars(&self) -> bool {
        match self.effect() {
            Effect::Moves { .. } | Effect::Reshapes(Container::Object) => true,
            Effect::Drops
            | Effect::SetsField
            | Effect::AddsItem
            | Effect::Replaces(_)
            | Effect::Reshapes(Container::List | Container::Map) => false,
        }
    }

    /// Whether the step's path has to take both a list and an object while it is under way.
    pub fn needs_two_shapes(&self) -> bool {
        match self.effect() {
            Effect::Reshapes(_) => true,
            Effect::Moves { .. }
            | Effect::Drops
            | Effect::SetsField
            | Effect::AddsItem
            | Effect::Replaces(_) => false,
        }
    }

    /// The smallest objects that the step changes.
    pub(super) fn triggers(&self) -> Vec<Value> {
        let mut path = self.path().clone();
        let values = match self {
            Self::Default { .. } | Self::Ensure { .. } => {
                path.pop();
                vec![json!({})]
            }
            Self::MapValues { values, .. } => values.0.iter().map(|one| one.old.clone()).collect(),
            Self::ListToMap { key, .. } => vec![json!([{key: "x"}])],
            Self::MapToList { .. } => vec![json!({"x": {}})],
            Self::Move { .. }
            | Self::Remove { .. }
            | Self::WrapList { .. }
            | Self::WrapObject { .. } => vec![json!("x")],
        };
        values.into_iter().map(|value| plant(&path, value)).collect()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name(), self.path())?;
        self.destination().map_or(Ok(()), |to| write!(f, " to {to}"))
    }
}
