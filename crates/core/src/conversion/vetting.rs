//! Decides which kept values come back.
//!
//! Anyone who may write the object may have written the annotation. So a value comes back only if
//! the version that the object came from shows the same with it and without it, and if a direct
//! write of it would be accepted. The first also makes an edit in that version win.

use std::cell::{Cell, LazyCell};

use serde_json::Value;

use super::Converter;
use super::hop::{Hop, Side};
use super::kept::{Entry, Met, Mode, Restorer, list_at};
use super::layout::guard_of;
use crate::finding::Finding;
use crate::migration::{Conflict, Direction, Effect};
use crate::model::Crd;
use crate::path::FieldPath;

/// How many sets of entries are tried for one object. One is enough unless some are refused.
const MOST_TRIALS: usize = 200;

/// Why an entry stays out.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    /// An edit has taken its place.
    Outdated,
    /// The other version would show it.
    Expressible,
    Invalid,
    UnsureItem,
    Status,
    Untried,
}

pub struct Vetting<'a> {
    pub converter: &'a Converter,
    pub crd: &'a Crd,
    pub hop: &'a Hop<'a>,
    /// The hops of the same conversion after this one.
    pub ahead: &'a [Hop<'a>],
    /// The object before the hop, and after its steps.
    pub source: &'a Value,
    pub converted: &'a Value,
}

impl Vetting<'_> {
    /// The converted object with the values that may come back. `refusals` has a slot for each
    /// entry, and those that are filled in already stay out.
    pub fn restore(
        &self,
        entries: &[Entry],
        refusals: &mut [Option<Refusal>],
    ) -> Result<Value, Conflict> {
        let (back, unseen_parents) = (self.hop.reversed(), self.unseen_parents());
        let plain = LazyCell::new(|| self.hop.run_plain(self.source, self.crd));
        let restorer =
            Restorer { unseen_parents: &unseen_parents, plain: &|path| list_at(&plain, path) };
        let mut modes = vec![Mode::Skip; entries.len()];
        let mut restored = self.converted.clone();
        let met = restorer.restore(&mut restored, entries, &modes);

        // Where a default has filled the gap that a value left, it looks like an edit.
        let (mut expected, mut behind_defaults) = (Vec::new(), Vec::new());
        for (number, met) in met.into_iter().enumerate() {
            let (refusal, has_value) = (&mut refusals[number], entries[number].value().is_some());
            match met {
                _ if refusal.is_some() => continue,
                Met::Expected | Met::Overlap => expected.push(number),
                Met::UnsureItem => *refusal = Some(Refusal::UnsureItem),
                Met::Nothing | Met::Other => *refusal = Some(Refusal::Outdated),
            }
            behind_defaults
                .extend((has_value && matches!(met, Met::Overlap | Met::Other)).then_some(number));
        }

        let (shown, trials) = (back.run(self.converted)?.object, Cell::new(0));
        for (numbers, mode) in [(&expected, Mode::Gently), (&behind_defaults, Mode::Overwrite)] {
            let mut sets = vec![numbers.as_slice()];
            while let Some(set) = sets.pop().filter(|set| !set.is_empty()) {
                let mut tried = modes.clone();
                set.iter().for_each(|number| tried[*number] = mode);
                let outcome = match trials.replace(trials.get() + 1) < MOST_TRIALS {
                    true => {
                        let mut candidate = self.converted.clone();
                        restorer.restore(&mut candidate, entries, &tried);
                        self.judge(candidate, &back, &shown)
                    }
                    false => Err(Refusal::Untried),
                };
                match outcome {
                    Ok(candidate) => {
                        set.iter().for_each(|number| refusals[*number] = None);
                        (restored, modes) = (candidate, tried);
                    }
                    Err(refusal) if set.len() > 1 && refusal != Refusal::Untried => {
                        let (first, second) = set.split_at(set.len() / 2);
                        sets.extend([second, first]);
                    }
                    Err(refusal) if mode == Mode::Gently => {
                        set.iter().for_each(|number| refusals[*number] = Some(refusal));
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(restored)
    }

    /// `shown` is what the way back gives without any kept value.
    fn judge(&self, candidate: Value, back: &Hop<'_>, shown: &Value) -> Result<Value, Refusal> {
        let seen = back.run(&candidate).map_err(|_| Refusal::Expressible)?.object;
        let are_alike =
            |[seen, shown, source]: [&Value; 3]| agrees(Some(seen), Some(shown), Some(source));
        let views = [&seen, shown, self.source];
        let differ_by_defaults = |detour: Vec<Hop<'_>>| {
            are_alike(views.map(|it| self.with_defaults(it, &detour)).each_ref())
        };
        if !are_alike(views) && !self.detours().any(differ_by_defaults) {
            return Err(Refusal::Expressible);
        }
        let mut errors = self.findings(&candidate).ok_or(Refusal::Invalid)?;
        errors.retain(Finding::is_error);
        if !errors.is_empty() {
            let known = self.findings(self.converted).unwrap_or_default();
            let is_known = |new: &Finding| {
                known.iter().any(|it| {
                    (it.rule, &it.path, &it.message) == (new.rule, &new.path, &new.message)
                })
            };
            if !errors.iter().all(is_known) {
                return Err(Refusal::Invalid);
            }
        }
        Ok(candidate)
    }

    /// What the server would say to an update from the converted object to `object`. It is judged
    /// in the next version that is in use, since another's schema allows nobody anything.
    fn findings(&self, object: &Value) -> Option<Vec<Finding>> {
        let (mut side, mut later) = (self.hop.to, None::<[Value; 2]>);
        for hop in self.ahead {
            if side.is_in_use() {
                break;
            }
            let pair = later.as_ref().map_or([object, self.converted], <[_; 2]>::each_ref);
            let [new, old] = pair.map(|it| hop.run(it).ok());
            (side, later) = (hop.to, Some([new?.object, old?.object]));
        }
        let [new, old] = later.as_ref().map_or([object, self.converted], <[_; 2]>::each_ref);
        Some(side.judge?.judge(new, Some(old).filter(|_| !self.respells_immutable(side))).findings)
    }

    /// Giving an immutable `600s` its spelling `10m` back would count as a change.
    fn respells_immutable(&self, side: Side<'_>) -> bool {
        let computing =
            self.hop.way.steps().filter(|it| matches!(it.effect(), Effect::Computes(_)));
        let mut paths = computing.flat_map(|step| step.paths());
        side.schema().is_some_and(|root| paths.any(|path| guard_of(root, path).is_some()))
    }

    /// The ways from the hop's first version to each one on its side, itself included. A write in
    /// any of those may have filled in that version's defaults.
    fn detours(&self) -> impl Iterator<Item = Vec<Hop<'_>>> {
        let versions = self.crd.spec.versions.iter();
        let routes =
            versions.filter_map(|it| self.converter.hops(self.crd, self.hop.from.name, &it.name));
        routes.filter(|route| route.first().is_none_or(|first| first.to.name != self.hop.to.name))
    }

    /// An object of the hop's first version, with the defaults that it gets at the end of `detour`.
    fn with_defaults(&self, object: &Value, detour: &[Hop<'_>]) -> Value {
        let there_and_back = detour.iter().cloned().chain(detour.iter().rev().map(Hop::reversed));
        let travelled = there_and_back.zip(1..).try_fold(object.clone(), |it, (hop, count)| {
            let mut arrived = hop.run(&it).ok()?.object;
            if count >= detour.len() {
                hop.to.fill_defaults(&mut arrived);
            }
            Some(arrived)
        });
        let mut filled = object.clone();
        travelled.into_iter().for_each(|travelled| fill_gaps(&mut filled, travelled));
        self.hop.from.fill_defaults(&mut filled);
        filled
    }

    /// The parents that a move creates, and that the hop's first version does not have.
    fn unseen_parents(&self) -> Vec<FieldPath> {
        let places = self.hop.way.0.iter().filter_map(|(step, direction)| {
            step.destination()
                .map(|to| if *direction == Direction::Forward { to } else { step.path() })
        });
        let parents = places.filter_map(FieldPath::parent);
        let parents = parents.flat_map(|parent| Vec::from_iter(parent.ancestors()));
        let schema = self.hop.from.schema();
        parents.filter(|parent| schema.is_some_and(|schema| schema.at(parent).is_none())).collect()
    }
}

/// Whether each part of `new` is as in `shown` or as in `source`. An empty object may be added.
fn agrees(new: Option<&Value>, shown: Option<&Value>, source: Option<&Value>) -> bool {
    match new {
        _ if new == shown || new == source => true,
        Some(Value::Object(fields)) if shown.is_none_or(Value::is_object) => {
            let others = shown.and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
            fields.keys().chain(others.filter(|key| !fields.contains_key(*key))).all(|key| {
                let [shown, source] = [shown, source].map(|it| it?.get(key));
                agrees(fields.get(key), shown, source)
            })
        }
        Some(Value::Array(items)) => {
            let [shown, source] =
                [shown, source].map(|it| it?.as_array().filter(|it| it.len() == items.len()));
            let item_agrees = |(index, item)| {
                let [shown, source] = [shown, source].map(|it| it?.get::<usize>(index));
                agrees(Some(item), shown, source)
            };
            shown.is_some() && items.iter().enumerate().all(item_agrees)
        }
        _ => false,
    }
}

fn fill_gaps(value: &mut Value, more: Value) {
    match (value, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (key, more) in more {
                match fields.get_mut(&key) {
                    Some(value) => fill_gaps(value, more),
                    None => drop(fields.insert(key, more)),
                }
            }
        }
        (Value::Array(items), Value::Array(more)) if items.len() == more.len() => {
            items.iter_mut().zip(more).for_each(|(item, more)| fill_gaps(item, more));
        }
        _ => {}
    }
}
