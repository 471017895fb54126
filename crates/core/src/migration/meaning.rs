//! What each step means to the code that reasons about a migration without running it.
//!
//! Other modules ask here. The few that must tell every step apart (the engine, the loader, the
//! overlay and the text editors) match without a wildcard, so a new step fails to compile wherever
//! it needs a decision.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;

use serde_json::{Value, json};

use super::engine::tree::plant;
use super::format::{Convert, ValueMap};
use super::{Direction, Step};
use crate::model::SchemaType;
use crate::path::FieldPath;

/// What a step does at its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect<'a> {
    /// The value goes, as it is, to another path.
    Moves { to: &'a FieldPath },
    /// An expression gives the new value, at the same path or another.
    Computes(&'a Convert),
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
            Self::Convert(convert) => ("convert", &convert.from, Effect::Computes(convert)),
            Self::Remove { path } => ("remove", path, Effect::Drops),
            Self::Default { path, .. } => ("default", path, Effect::SetsField),
            Self::MapValues { path, values, .. } => ("mapValues", path, Effect::Replaces(values)),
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
            Effect::Computes(convert) => Some(convert.to()).filter(|to| **to != convert.from),
            Effect::Drops
            | Effect::SetsField
            | Effect::AddsItem
            | Effect::Replaces(_)
            | Effect::Reshapes(_) => None,
        }
    }

    pub fn computes_in_place(&self) -> bool {
        matches!(self.effect(), Effect::Computes(_)) && self.destination().is_none()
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

    /// Whether the step may drop the value at its path on purpose.
    pub fn may_drop(&self) -> bool {
        self.effect() == Effect::Drops
            || matches!(
                self,
                Self::Move { keep_existing: true, .. }
                    | Self::Convert(Convert { keep_existing: true, .. })
            )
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
            Self::Move { keep_existing: true, .. }
            | Self::Convert(Convert { keep_existing: true, .. }) => {
                Some("nothing tells a value that it moved from one that was there".into())
            }
            Self::Convert(convert) => {
                convert.reverse.is_none().then(|| "it has no `reverse`".into())
            }
            Self::MapValues { otherwise: Some(value), .. } => {
                Some(format!("any old value may have become {value}"))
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
            | Self::Convert(_)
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
            Effect::Computes(_)
            | Effect::Drops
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
            // The overlay takes the type away, but the old and the new one may both be scalars.
            Effect::Computes(_)
            | Effect::Moves { .. }
            | Effect::Drops
            | Effect::SetsField
            | Effect::AddsItem
            | Effect::Replaces(_) => false,
        }
    }

    /// The step with inexact results allowed, for runs on values that are made up.
    pub fn allowing_loss(&self) -> Self {
        let mut step = self.clone();
        if let Self::Convert(convert) = &mut step {
            convert.lossy = true;
        }
        step
    }

    /// What the step, run alone, makes of a value at its path.
    pub fn result_for(&self, value: &Value) -> Option<Value> {
        let mut object = plant(self.path(), value.clone());
        self.allowing_loss().apply(&mut object, Direction::Forward).ok()?;
        self.new_path()?.select(&object).pop().map(|(_, found)| found.clone())
    }

    /// Whether the step is seen to leave another type in the place of a value of this one.
    pub fn changes_type(&self, from: &SchemaType) -> bool {
        let has_type = |object: &Value| {
            self.path().select(object).iter().all(|(_, it)| it.is_null() || from.holds(it))
        };
        let step = self.allowing_loss();
        self.triggers().into_iter().filter(has_type).any(|mut object| {
            step.apply(&mut object, Direction::Forward).is_ok() && !has_type(&object)
        })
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
            Self::Convert(_) => vec![
                json!("x"),
                json!(" Aa/b.c_d-e,f:1 "),
                json!("90s"),
                json!("1Gi"),
                json!("7"),
                json!("a: b"),
                json!(r#"{"a": "b"}"#),
                json!(7),
                json!(true),
                json!(["x"]),
                json!({"x": "x"}),
            ],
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
