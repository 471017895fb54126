//! The conditions on several fields that one version has, and a write in the other gets past.

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::conversion::condition::{Condition, Read, Term, call, conditions};
use crdsmith_core::conversion::layout::{Field, Leg};
use crdsmith_core::conversion::place::{Trail, Way};
use crdsmith_core::migration::Effect;
use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::shape::Shape;

/// The conditions of a leg's second version, beside what its first version holds to.
pub struct Conditions<'a> {
    leg: &'a Leg<'a>,
    fields: &'a [Field<'a>],
    /// Both ends as their types have them. An open migration adds rules about its own two paths.
    from: &'a Schema,
    to: &'a Schema,
    back: Way<'a>,
    /// In the newer version's names.
    held: Vec<Term>,
    pub wanted: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    pub fn new(leg: &'a Leg<'a>, fields: &'a [Field<'a>], [from, to]: [&'a Schema; 2]) -> Self {
        let held = conditions(from).into_iter().map(|it| it.term);
        let held = held.map(|term| if leg.is_forward { renamed(&term, &leg.way) } else { term });
        let (held, back) = (held.collect(), leg.way.reversed());
        Self { leg, fields, from, to, back, held, wanted: conditions(to) }
    }

    /// Why a write in the first version may break `condition`, and what to do.
    pub fn fault(&self, condition: &Condition) -> Option<(String, &'static str)> {
        let (Condition { term, reads, .. }, from) = (condition, &self.leg.from.name);
        // That is a limit on the result of a `convert`.
        if self.back.follow(&condition.path).is_computed() {
            return None;
        }
        let hidden: Vec<_> = reads.iter().filter(|read| self.is_hidden(&read.path)).collect();
        if let Some(first) = hidden.first() {
            // Each sample lacks them all, and the webhook judges what it restores.
            let is_absent = |path: &FieldPath| {
                self.is_hidden(path) && self.to.at(path).is_none_or(|node| node.default.is_none())
            };
            let holds = hidden.len() == reads.len() || term.without(&is_absent) == Some(true);
            let fault = format!("{from} lacks {}, which it reads", first.path);
            return (!holds).then_some((fault, "give both versions the field"));
        }
        if let Some(read) = reads.iter().find(|read| self.is_changed(read)) {
            let help = "give both versions the field with one type, or put the rule on the field";
            return Some((format!("a step changes {}, which it reads", read.path), help));
        }
        let own = if self.leg.is_forward { term.clone() } else { renamed(term, &self.back) };
        if !self.held.contains(&own) {
            return Some((
                format!("{from} lacks it"),
                "give it to both versions, in their own names",
            ));
        }
        let read = reads.iter().find(|read| reads.len() > 1 && self.gains_a_default(&read.path))?;
        let fault = format!("{from} lacks the default of {}, which it reads", read.path);
        Some((fault, "give both versions the default"))
    }

    /// Whether a condition above `path` reads it.
    pub fn read(&self, path: &FieldPath) -> bool {
        let above = self.wanted.iter().filter(|condition| condition.path != *path);
        above.flat_map(|condition| &condition.reads).any(|read| read.path == *path)
    }

    /// Whether no write in the first version sets it.
    fn is_hidden(&self, path: &FieldPath) -> bool {
        let trail = self.back.follow(path);
        let is_shown =
            path.segments().first().and_then(|it| it.as_key()).is_some_and(is_resource_key)
                || (!trail.may_drop
                    && self.leg.from.root().is_some_and(|root| trail.ends_in(root)));
        let is_filled = |field: &Field<'_>| {
            let place = field.trail.to.as_ref().filter(|_| field.is_carried);
            place
                .is_some_and(|it| path.covers(it) || (field.trail.is_computed() && it.covers(path)))
        };
        !is_shown && !self.fields.iter().any(is_filled)
    }

    fn is_changed(&self, read: &Read) -> bool {
        let trail = self.back.follow(&read.path);
        let shapes = [self.source(&read.path), self.to.at(&read.path)].map(|it| it.map(Shape::of));
        let is_intact = trail.changed_by.iter().all(|step| match step.effect() {
            Effect::SetsField => true,
            Effect::Moves { .. } | Effect::Drops | Effect::AddsItem => false,
            Effect::Reshapes(_) => shapes[0] == shapes[1],
            Effect::Computes(_) => !read.is_whole && shapes[1].is_some_and(Shape::is_scalar),
            Effect::Replaces(_) => !read.is_whole || step.loss().is_none(),
        });
        let has_another_source = |field: &Field<'_>| {
            field.trail.may_drop && field.trail.to.as_ref().is_some_and(|it| it.covers(&read.path))
        };
        !is_intact || self.fields.iter().any(has_another_source)
    }

    fn gains_a_default(&self, path: &FieldPath) -> bool {
        let trail = self.back.follow(path);
        let is_set = self.to.at(path).is_some_and(|node| node.default.is_some())
            || (self.leg.is_forward
                && trail.changed_by.iter().any(|step| step.effect() == Effect::SetsField));
        let is_always_there = self.source(path).is_some_and(|node| node.default.is_some())
            || trail.to.is_some_and(|own| is_required(self.from, &own));
        is_set && !is_always_there
    }

    /// The way back may end at an old path, which only an open migration keeps.
    fn source(&self, path: &FieldPath) -> Option<&Schema> {
        self.from.at(&self.back.follow(path).to?).or_else(|| self.from.at(path))
    }
}

pub fn is_required(root: &Schema, path: &FieldPath) -> bool {
    let parent = path.parent().and_then(|parent| root.at(&parent));
    parent.zip(path.last_key()).is_some_and(|(parent, key)| parent.requires(key))
}

/// A term of the older version, in the paths and enum values of the newer one.
fn renamed(term: &Term, forward: &Way<'_>) -> Term {
    let moved = |read: &Read| {
        let path = forward.follow(&read.path).to.unwrap_or_default();
        let picks = read.picks.iter().map(|pick| renamed(pick, forward)).collect();
        Term::Read(Read { path, picks, ..*read })
    };
    match term {
        Term::Literal(_) => term.clone(),
        // Only a comparison with one value can be said in the new values.
        Term::Read(read) if read.is_whole && is_replaced(&forward.follow(&read.path)) => {
            call("replaced", [moved(read)])
        }
        Term::Read(read) => moved(read),
        Term::Call(name, terms) => match (name.as_str(), terms.as_slice()) {
            ("_==_" | "_!=_", [Term::Read(read), Term::Literal(text)]) => {
                let value = text.parse().map(|it| replaced(it, &forward.follow(&read.path)));
                let text = value.map_or(text.clone(), |value| value.to_string());
                call(name, [moved(read), Term::Literal(text)])
            }
            _ => call(name, terms.iter().map(|term| renamed(term, forward))),
        },
    }
}

fn is_replaced(trail: &Trail<'_>) -> bool {
    trail.changed_by.iter().any(|step| matches!(step.effect(), Effect::Replaces(_)))
}

fn replaced(value: Value, trail: &Trail<'_>) -> Value {
    trail.changed_by.iter().fold(value, |value, step| match step.effect() {
        Effect::Replaces(values) => values.forward(&value).cloned().unwrap_or(value),
        _ => value,
    })
}
