//! One conversion between neighbouring versions.
//!
//! It converts, tries the way back, and keeps whatever that would not bring back.

use serde_json::Value;

use super::annotation::Annotation;
use super::kept::{self, Entry};
use crate::apiserver::validate;
use crate::migration::{Change, Conflict, Direction, Effect, Step};
use crate::model::Schema;
use crate::path::{FieldPath, exact};

/// How many values of one object may be set aside because a step has no place for them.
const MOST_SET_ASIDE: usize = 1000;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub version: &'a str,
    pub schema: Option<&'a Schema>,
}

pub struct Hop<'a> {
    pub older: Side<'a>,
    pub newer: Side<'a>,
    pub steps: Vec<&'a Step>,
    pub is_forward: bool,
}

impl Hop<'_> {
    pub fn take(
        &self,
        object: Value,
        annotation: &mut Annotation,
        changes: &mut Vec<Change>,
    ) -> Result<Value, Conflict> {
        let (from, to) =
            if self.is_forward { (self.older, self.newer) } else { (self.newer, self.older) };
        let mut made = Vec::new();
        let mut converted = self.run(object.clone(), self.is_forward, &mut made)?;
        let entries = annotation.kept.remove(to.version).unwrap_or_default();
        let (mut guesses, entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.is_guess);
        for path in self.defaulted_paths() {
            let filled = made.iter().filter(
                |change| matches!(change, Change::Added { path: at, .. } if path.covers(at)),
            );
            if path.select(&converted).len() > filled.count() {
                guesses.retain(|guess| !path.covers(&guess.path()));
            }
        }
        kept::restore(&mut converted, &guesses, &[]);
        kept::restore(&mut converted, &entries, &self.unseen_parents(from));
        changes.append(&mut made);

        let returned = self.run(converted.clone(), !self.is_forward, &mut Vec::new())?;
        let mut entries = kept::entries(&object, &returned, from.schema, &self.key_hints());
        if to.schema.is_none() && !self.is_forward {
            entries.extend(self.guesses(&returned)?);
        }
        annotation.kept.insert(from.version.to_owned(), entries);
        Ok(converted)
    }

    /// The object as the API server has it after the steps.
    pub fn run(
        &self,
        mut object: Value,
        forward: bool,
        changes: &mut Vec<Change>,
    ) -> Result<Value, Conflict> {
        let (direction, side) = match forward {
            true => (Direction::Forward, self.newer),
            false => (Direction::ReverseLossy, self.older),
        };
        let mut steps = self.steps.clone();
        if !forward {
            steps.reverse();
        }
        for step in steps {
            object = apply_or_set_aside(step, object, direction, changes)?;
        }
        if let Some(schema) = side.schema {
            for path in validate::decode(&mut object.clone(), schema).pruned {
                exact::take(&mut object, path.segments());
            }
        }
        Ok(object)
    }

    fn defaulted_paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.steps.iter().filter(|step| step.effect() == Effect::SetsField).map(|step| step.path())
    }

    /// Without a schema, the older version may lack the fields that `default` fills in, whose
    /// values would then come back as the default. The guess is dropped if it turns out to have them.
    fn guesses(&self, returned: &Value) -> Result<Vec<Entry>, Conflict> {
        let mut refilled = returned.clone();
        for step in self.steps.iter().filter(|step| step.effect() == Effect::SetsField) {
            Step::Remove { path: step.path().clone() }.apply(&mut refilled, Direction::Forward)?;
            step.apply(&mut refilled, Direction::Forward)?;
        }
        let mut entries = kept::entries(returned, &refilled, None, &self.key_hints());
        entries.iter_mut().for_each(|entry| entry.is_guess = true);
        Ok(entries)
    }

    /// The parents that a move creates on the way from `side`, which does not have them.
    fn unseen_parents(&self, side: Side<'_>) -> Vec<FieldPath> {
        let places = self.steps.iter().filter_map(|step| {
            step.destination().map(|to| if self.is_forward { to } else { step.path() })
        });
        let parents =
            places.flat_map(|place| std::iter::successors(place.parent(), FieldPath::parent));
        parents
            .filter(|parent| side.schema.is_some_and(|schema| schema.at(parent).is_none()))
            .collect()
    }

    fn key_hints(&self) -> Vec<String> {
        self.steps.iter().filter_map(|step| step.item_key()).map(str::to_owned).collect()
    }
}

/// One object that fails would fail every list of its kind. So a value for which the step has no
/// place is left out, and thereby ends up in the annotation.
fn apply_or_set_aside(
    step: &Step,
    mut object: Value,
    direction: Direction,
    changes: &mut Vec<Change>,
) -> Result<Value, Conflict> {
    let mut set_aside = 0;
    loop {
        let mut attempt = object.clone();
        let conflict = match step.apply(&mut attempt, direction) {
            Ok(made) => {
                changes.extend(made.changes);
                return Ok(attempt);
            }
            Err(conflict) => conflict,
        };
        set_aside += 1;
        match exact::take(&mut object, conflict.path.segments())
            .filter(|_| set_aside <= MOST_SET_ASIDE)
        {
            Some(value) => changes.push(Change::Removed { path: conflict.path, value }),
            None => return Err(conflict),
        }
    }
}
