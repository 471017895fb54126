//! Which breaks a migration's steps repair in objects.

use crdsmith_core::migration::{Container, Effect, Listed, Step};
use crdsmith_core::model::{Crd, Schema};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_diff::change::{Change, Kind};
use crdsmith_diff::rules::{DEFAULT_CHANGED, DEFAULT_REMOVED};
use crdsmith_diff::shape::Shape;

/// One version's schemas, and the steps of every migration for it, in order.
pub struct Context<'a> {
    pub old: &'a Schema,
    pub new: &'a Schema,
    all: Vec<&'a Step>,
}

impl<'a> Context<'a> {
    /// `None` unless both CRDs have a schema for `version`.
    pub fn of(old: &'a Crd, new: &'a Crd, version: &str, listed: &[&'a Listed]) -> Option<Self> {
        let own = listed.iter().map(|one| &one.migration).filter(|migration| {
            migration.target.to_version.is_none() && migration.target.has_version(version)
        });
        Some(Self {
            old: old.version(version)?.root()?,
            new: new.version(version)?.root()?,
            all: own.flat_map(|migration| &migration.steps).collect(),
        })
    }

    /// Whether `own`, the steps of one migration, carry objects across the change.
    pub fn repairs(&self, own: &[Step], change: &Change) -> bool {
        let (Some(old_path), Some(path)) = (&change.old_path, &change.path) else { return false };
        let mut here = own.iter().filter(|step| step.path() == path || step.path() == old_path);
        let is_dropped =
            |step: &Step| step.effect() == Effect::Drops && step.path().covers(old_path);
        match &change.kind {
            _ if own.iter().any(is_dropped) => true,
            kind if !matches!(kind, Kind::EnumValuesRemoved { .. })
                && own
                    .iter()
                    .any(|step| step.computes_in_place() && step.path().covers(old_path)) =>
            {
                true
            }
            Kind::Moved { .. } | Kind::AmbiguousMove { .. } | Kind::Removed => {
                let touches = |from: &FieldPath| {
                    [old_path, path].iter().any(|it| from.covers(it) || it.covers(from))
                };
                own.iter().filter_map(Step::old_path).any(touches) && self.is_vacated(old_path)
            }
            Kind::EnumValuesRemoved { removed, allowed, .. } => removed.iter().all(|value| {
                here.clone()
                    .any(|step| step.result_for(value).is_some_and(|it| allowed.contains(&it)))
            }),
            Kind::Retyped(_) => here.any(|step| match step.effect() {
                Effect::Replaces(_) => true,
                Effect::Moves { to } => keeps(self.new, to),
                Effect::Computes(convert) => keeps(self.new, convert.to()),
                Effect::Reshapes(into) => self.new.at(path).map(Shape::of) == Some(shape_of(into)),
                Effect::Drops | Effect::SetsField | Effect::AddsItem => false,
            }),
            Kind::Required { .. } => {
                let fills = |step: &Step| {
                    step.destination().is_some_and(|to| to.starts_with(path))
                        && self.was_required(step.path())
                };
                own.iter().any(fills)
                    || here
                        .any(|step| [Effect::SetsField, Effect::AddsItem].contains(&step.effect()))
            }
            _ => {
                [&DEFAULT_CHANGED, &DEFAULT_REMOVED].contains(&change.rule)
                    && here.any(|step| step.effect() == Effect::SetsField)
            }
        }
    }

    fn was_required(&self, path: &FieldPath) -> bool {
        let parent = path.parent().and_then(|parent| self.old.at(&parent));
        parent.zip(path.last_key()).is_some_and(|(parent, key)| parent.requires(key))
    }

    /// Whether every value at an old path is dropped on purpose, or ends where NEW keeps it.
    fn is_vacated(&self, path: &FieldPath) -> bool {
        let Some(node) = self.old.at(path) else { return false };
        let (mut place, mut shape) = (path.clone(), Some(Shape::of(node)));
        for step in &self.all {
            match step.effect() {
                _ if !step.path().covers(&place) => {}
                Effect::Drops => return true,
                Effect::Moves { to } => {
                    place = to.join(&place.segments()[step.path().segments().len()..])
                }
                Effect::Computes(convert) => (place, shape) = (convert.to().clone(), None),
                Effect::Replaces(_) => shape = None,
                Effect::Reshapes(into) if *step.path() == place => shape = Some(shape_of(into)),
                Effect::Reshapes(_) | Effect::SetsField | Effect::AddsItem => {}
            }
        }
        let fits = |found: &Schema| {
            shape.is_none_or(|shape| {
                Shape::of(found).may_be(shape)
                    || (Shape::of(found), shape) == (Shape::IntOrString, Shape::Integer)
            })
        };
        if place != *path && keeps(self.new, &place) {
            return self.new.at(&place).is_none_or(fits);
        }
        let mut children = node.children().peekable();
        children.peek().is_some()
            && !node.preserves_unknown_fields()
            && children.all(|(segment, _)| self.is_vacated(&path.child(segment)))
    }

    /// Whether OLD takes only the step's input, so that no stored object can have been migrated.
    pub fn is_unprepared(&self, step: &Step) -> bool {
        let Some(node) = self.old.at(step.path()) else { return false };
        match step.effect() {
            Effect::Moves { to } => !keeps(self.old, to),
            Effect::Computes(convert) if step.destination().is_some() => {
                !keeps(self.old, convert.to())
            }
            Effect::Computes(_) => (self.new.at(step.path()))
                .is_some_and(|new| ![Shape::of(new), Shape::Any].contains(&Shape::of(node))),
            Effect::Replaces(values) => values.changes().any(|one| {
                node.enum_values.contains(&one.old) && !node.enum_values.contains(&one.new)
            }),
            Effect::Reshapes(into) => ![shape_of(into), Shape::Any].contains(&Shape::of(node)),
            Effect::Drops | Effect::SetsField | Effect::AddsItem => false,
        }
    }
}

/// Whether the server keeps a value at `path`.
fn keeps(root: &Schema, path: &FieldPath) -> bool {
    let mut node = root;
    for segment in path.segments() {
        match node.child(segment) {
            Some(child) => node = child,
            None => {
                return node.preserves_unknown_fields()
                    || path.segments()[0] == Segment::key("metadata");
            }
        }
    }
    true
}

fn shape_of(container: Container) -> Shape {
    match container {
        Container::List => Shape::List,
        Container::Object => Shape::Object,
        Container::Map => Shape::Map,
    }
}
