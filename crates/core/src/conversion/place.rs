//! Where the steps take a field, worked out from their paths alone.

#![deny(clippy::wildcard_enum_match_arm)]

use super::hop::WRITABLE_METADATA;
use crate::apiserver::validate::is_resource_key;
use crate::migration::{Direction, Effect, Step};
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

/// Steps in the order in which they run.
#[derive(Clone, Default)]
pub struct Way<'a>(pub(super) Vec<(&'a Step, Direction)>);

/// What becomes of the values at one path.
#[derive(Default)]
pub struct Trail<'a> {
    /// Nothing if a step drops them.
    pub to: Option<FieldPath>,
    /// Whether the migration says that they may be lost.
    pub may_drop: bool,
    /// Whether the other end has too little to give them back.
    pub is_cut: bool,
    /// The steps that change them, where a `move` only takes them along.
    pub changed_by: Vec<&'a Step>,
    /// For a list that is a map at the other end, the field that names its items.
    pub item_key: Option<&'a str>,
}

impl Trail<'_> {
    pub fn is_computed(&self) -> bool {
        self.changed_by.iter().any(|step| matches!(step.effect(), Effect::Computes(_)))
    }

    /// Whether the server would keep the values under this schema.
    pub fn ends_in(&self, root: &Schema) -> bool {
        let Some(path) = &self.to else { return false };
        let mut node = root;
        for (depth, segment) in path.segments().iter().enumerate() {
            match (segment.as_key(), node.child(segment)) {
                (Some("metadata"), _) if depth == 0 => {
                    let part = path.segments().get(1).and_then(Segment::as_key);
                    return part.is_some_and(|part| WRITABLE_METADATA.contains(&part));
                }
                (Some(key), _) if node.embedded_resource && is_resource_key(key) => return true,
                (_, Some(child)) => node = child,
                (_, None) => return node.preserves_unknown_fields(),
            }
        }
        true
    }
}

impl<'a> Way<'a> {
    pub fn forward(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        Self(steps.into_iter().map(|step| (step, Direction::Forward)).collect())
    }

    pub fn reversed(&self) -> Self {
        let turned = |&(step, direction)| match direction {
            Direction::Forward => (step, Direction::ReverseLossy),
            Direction::Reverse | Direction::ReverseLossy => (step, Direction::Forward),
        };
        Self(self.0.iter().rev().map(turned).collect())
    }

    pub fn steps(&self) -> impl Iterator<Item = &'a Step> + '_ {
        self.0.iter().map(|(step, _)| *step)
    }

    /// `path` has `[]` for each list item.
    pub fn follow(&self, path: &FieldPath) -> Trail<'a> {
        let mut trail = Trail { to: Some(path.clone()), ..Trail::default() };
        for &(step, direction) in &self.0 {
            let input = step.input_path(direction);
            if let Some(outer) = unnested(step, direction) {
                trail.to.take_if(|at| outer.covers(at) && !input.covers(at) && !at.covers(input));
            }
            if let Some(at) = trail.to.take_if(|at| input.covers(at)) {
                trail.to = trail.take(step, direction == Direction::Forward, at);
            }
        }
        trail
    }

    /// The fields that identify the items of the list at `path`, if both ends have them.
    pub fn item_keys(&self, path: &FieldPath, ends: [Option<&Schema>; 2]) -> Vec<String> {
        let trail = self.follow(path);
        let lists = [Some(path), trail.to.as_ref()].into_iter().zip(ends);
        let declared =
            lists.filter_map(|(path, root)| Some(root?.at(path?)?.list_map_keys.clone()));
        let is_shared = |key: &String| {
            let field = path.child(Segment::Items).key(key);
            ends[0].is_none_or(|root| root.at(&field).is_some())
                && ends[1].is_none_or(|root| self.follow(&field).ends_in(root))
        };
        let mut all = trail.item_key.map(|key| vec![key.to_owned()]).into_iter().chain(declared);
        all.find(|keys| !keys.is_empty() && keys.iter().all(is_shared)).unwrap_or_default()
    }
}

impl<'a> Trail<'a> {
    /// Where one step takes the values `at` or below its input.
    fn take(&mut self, step: &'a Step, forward: bool, at: FieldPath) -> Option<FieldPath> {
        let (from, to) = match step.destination() {
            Some(to) if forward => (step.path(), to),
            Some(to) => (to, step.path()),
            None => (step.path(), step.path()),
        };
        let (head, tail) = at.segments().split_at(from.segments().len());
        let below = |first: Option<Segment>, rest: &[Segment]| {
            Some(head.iter().cloned().chain(first).chain(rest.iter().cloned()).collect())
        };
        if step.may_drop() && !forward {
            return Some(at);
        }
        self.may_drop |= step.may_drop();
        if !matches!(step, Step::Move { keep_existing: false, .. }) {
            self.changed_by.push(step);
        }
        match step {
            Step::Move { .. } => Some(rebased(head, from, to).join(tail)),
            Step::Remove { .. } => None,
            Step::Convert(convert) if convert.reverse.is_some() => Some(rebased(head, from, to)),
            Step::Convert(convert) => {
                self.is_cut = true;
                (forward || (from == to && convert.when.is_some())).then(|| rebased(head, from, to))
            }
            Step::Default { .. } | Step::Ensure { .. } | Step::MapValues { .. } => Some(at),
            Step::WrapList { .. } => match tail {
                [Segment::Items, rest @ ..] if !forward => below(None, rest),
                [Segment::Items, ..] => Some(at),
                _ if forward => below(Some(Segment::Items), tail),
                _ => {
                    self.is_cut |= tail.is_empty();
                    Some(at)
                }
            },
            Step::WrapObject { key, .. } => match tail {
                [] if forward => below(Some(Segment::key(key)), tail),
                [Segment::Key(own), rest @ ..] if !forward && own == key => below(None, rest),
                _ => Some(at),
            },
            Step::ListToMap { key, .. } | Step::MapToList { key, .. } => {
                let makes_map = matches!(step, Step::ListToMap { .. }) == forward;
                match tail {
                    [] => {
                        self.item_key = makes_map.then_some(key);
                        Some(at)
                    }
                    [_, Segment::Key(own)] if makes_map && own == key => below(None, &[]),
                    [_, rest @ ..] if makes_map => below(Some(Segment::Values), rest),
                    [_, rest @ ..] => below(Some(Segment::Items), rest),
                }
            }
        }
    }
}

/// The object that one of its own fields replaces, as on the way back from a move of `spec.s` to
/// `spec.s.matchLabels`. Its other fields have no place then.
pub(super) fn unnested(step: &Step, direction: Direction) -> Option<&FieldPath> {
    let Step::Move { from, to, keep_existing: false, .. } = step else { return None };
    let below = to.segments().strip_prefix(from.segments())?;
    (direction != Direction::Forward && below.iter().all(|it| it.as_key().is_some()))
        .then_some(from)
}

/// `to`, with the keys that each `*` of `from` matched in `path`.
fn rebased(path: &[Segment], from: &FieldPath, to: &FieldPath) -> FieldPath {
    let mut keys = from.segments().iter().zip(path).filter(|(it, _)| **it == Segment::Values);
    let bound = |segment: &Segment| match *segment == Segment::Values {
        true => keys.next().map_or(Segment::Values, |(_, key)| key.clone()),
        false => segment.clone(),
    };
    to.generalized().segments().iter().map(bound).collect()
}
