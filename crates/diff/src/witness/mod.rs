//! Small whole objects that the old CRD accepts and keeps, and the new one refuses or prunes.
//!
//! The first candidate is the least object that has the change's trigger at its path. Where rules
//! refuse that, seeded variations follow. Every candidate goes through the `validate` engine, so
//! the generator may guess.

mod blame;
pub mod fill;
mod hints;
mod object;
mod sample;
mod scalars;

use std::cell::Cell;
use std::collections::BTreeSet;

use crdsmith_core::apiserver::cel::rules::RUNTIME_COST_EXCEEDED;
use crdsmith_core::apiserver::validate::{Validator, is_resource_key};
use crdsmith_core::finding::Level;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::{FieldPath, exact};
use serde_json::Value;

use self::sample::Sampler;
use super::change::{Change, Trigger};
use super::outcome::Outcome;
use super::part::Part;
use super::patterns::Finder;

/// How many candidates a change gets.
const ATTEMPTS: u64 = 300;

/// How many values all of those candidates may hold together.
const MOST_VALUES: usize = 60_000;

/// How many of them may use up the server's budget for CEL, which takes long each time.
const MOST_OVERRUNS: usize = 4;

/// How many of a CRD's certain breaks are searched. Each search costs as much as the schema is
/// wide, and decides nothing about them.
const MOST_SEARCHES: usize = 500;

/// How many bytes of JSON their witnesses may have together. Each holds every required field.
const WITNESS_BYTES: usize = 4 << 20;

/// How many smaller objects are tried once a witness is found.
const SHRINK_STEPS: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    pub object: Value,
    /// The stored object, if only an update to `object` is refused.
    pub before: Option<Value>,
}

/// Gives one CRD's changes their witnesses. A change that needed one becomes a certain break.
pub fn attach(old: &Crd, new: &Crd, changes: &mut [Change], kube: KubeVersion) {
    let witnesses = search_all(old, new, changes, kube);
    let mut validator = None;
    for (change, witness) in changes.iter_mut().zip(witnesses) {
        if let Some(witness) = witness.as_ref().filter(|_| change.needs_witness) {
            let part = change.path.as_ref().map_or(Part::Spec, Part::of);
            let (writes, were) = match witness.before {
                Some(_) => ("updates", "allowed"),
                None => (part.writes(), "valid"),
            };
            let new = validator.get_or_insert_with(|| Validator::new(new, kube));
            let outcome = Outcome::of(new, &witness.object, witness.before.as_ref());
            change.effect = match outcome.faults.is_empty() {
                true => format!("{writes} that were {were} lose a value"),
                false => format!("validation tightened, and {writes} that were {were} are refused"),
            };
            change.level = part.level_of_refusal();
        }
        change.witness = witness;
    }
}

fn search_all(old: &Crd, new: &Crd, changes: &[Change], kube: KubeVersion) -> Vec<Option<Witness>> {
    if changes.iter().all(|change| change.trigger.is_none()) {
        return changes.iter().map(|_| None).collect();
    }
    let new = blame::with_marked_rules(new, changes);
    let (old, new) = (Validator::new(old, kube), Validator::new(&new, kube));
    let mut finder = Finder::default();
    // Versions often share a schema, and a search that fails takes the longest.
    let mut failed: Vec<&Change> = Vec::new();
    let has_same_schemas = |a: &Change, b: &Change| {
        [&old, &new].iter().all(|side| {
            let root = |change: &Change| side.crd().version(change.version.as_ref()?)?.root();
            root(a) == root(b)
        })
    };
    let is_break =
        |it: &&Change| it.level == Level::Error || (it.trigger.is_some() && !it.needs_witness);
    let breaks = changes.iter().filter(is_break);
    let breaks: Breaks<'_> =
        breaks.filter_map(|it| Some((it.version.as_deref()?, it.old_path.as_ref()?))).collect();
    let (mut searches, mut bytes) = (0, 0);
    let search = |change| {
        let search = Search::new(&old, &new, change, &breaks)?;
        if !search.change.needs_witness {
            searches += 1;
            if searches > MOST_SEARCHES || bytes > WITNESS_BYTES {
                return None;
            }
        }
        let is_same_search = |it: &&Change| {
            it.path == change.path && it.trigger == change.trigger && has_same_schemas(it, change)
        };
        if failed.iter().any(is_same_search) {
            return None;
        }
        let witness = search.run(&mut finder);
        bytes += witness.as_ref().map_or(0, |witness| witness.object.to_string().len());
        failed.extend(witness.is_none().then_some(change));
        witness
    };
    changes.iter().map(search).collect()
}

/// The version and old path of each change that is sure to refuse or lose something.
type Breaks<'a> = BTreeSet<(&'a str, &'a FieldPath)>;

struct Search<'a> {
    old: &'a Validator<'a>,
    new: &'a Validator<'a>,
    version: &'a Version,
    change: &'a Change,
    trigger: &'a Trigger,
    /// The paths of other breaking changes, whose effects do not speak for this one.
    others: Vec<&'a FieldPath>,
    overruns: Cell<usize>,
}

impl<'a> Search<'a> {
    fn new(
        old: &'a Validator<'a>,
        new: &'a Validator<'a>,
        change: &'a Change,
        breaks: &Breaks<'a>,
    ) -> Option<Self> {
        let trigger = change.trigger.as_ref()?;
        let version = old.crd().version(change.version.as_ref()?).filter(|it| it.served)?;
        let is_certain = !change.needs_witness;
        // Inside a moved subtree every value is lost, which proves nothing about a mere risk.
        if !is_certain && change.old_path != change.path {
            return None;
        }
        let others = change.old_path.iter().flat_map(|own| {
            (breaks.range((version.name.as_str(), own)..))
                .take_while(|(name, path)| *name == version.name && path.starts_with(own))
                .filter_map(move |(_, path)| (*path != own || !is_certain).then_some(*path))
        });
        let others = others.collect();
        Some(Self { old, new, version, change, trigger, others, overruns: Cell::new(0) })
    }

    fn run(&self, finder: &mut Finder) -> Option<Witness> {
        let (crd, version) = (self.old.crd(), self.version);
        let path = self.change.old_path.clone().unwrap_or_default();
        let is_transition =
            matches!(self.trigger, Trigger::Rule(rule) if rule.rule.contains("oldSelf"));
        let (mut previous, mut values_left) = (Value::Null, MOST_VALUES);
        for attempt in (0..ATTEMPTS).take_while(|_| self.may_go_on()) {
            let mut candidate = |variant| {
                Sampler::new(finder, &mut values_left, attempt).whole_object(
                    crd,
                    version,
                    &path,
                    self.trigger,
                    variant,
                )
            };
            let Some(object) = candidate(0).filter(|object| *object != previous || is_transition)
            else {
                continue;
            };
            if self.holds(&object, None) {
                let object = if attempt == 0 { object } else { self.shrunk(object) };
                return Some(Witness { object, before: None });
            }
            if is_transition && let Some(other) = candidate(1) {
                for (before, after) in [(&object, &other), (&other, &object)] {
                    if self.outcome(self.old, before, None).is_clean()
                        && self.holds(after, Some(before))
                    {
                        return Some(Witness {
                            object: after.clone(),
                            before: Some(before.clone()),
                        });
                    }
                }
            }
            previous = object;
        }
        None
    }

    fn may_go_on(&self) -> bool {
        self.overruns.get() < MOST_OVERRUNS
    }

    fn outcome(&self, side: &Validator, object: &Value, before: Option<&Value>) -> Outcome {
        let outcome = Outcome::of(side, object, before);
        let overran = outcome.faults.iter().any(|fault| fault.rule == &RUNTIME_COST_EXCEEDED);
        self.overruns.update(|overruns| overruns + usize::from(overran));
        outcome
    }

    fn holds(&self, object: &Value, before: Option<&Value>) -> bool {
        self.outcome(self.old, object, before).is_clean()
            && blame::shows(self.change, &self.others, &self.outcome(self.new, object, before))
    }

    /// Drops what a variation added without need.
    fn shrunk(&self, mut object: Value) -> Value {
        let keep = self.change.old_path.as_ref().filter(|_| *self.trigger != Trigger::Absent);
        let mut pending = vec![FieldPath::root()];
        for _ in (0..SHRINK_STEPS).take_while(|_| self.may_go_on()) {
            let Some(path) = pending.pop() else { break };
            let mut smaller = object.clone();
            let still_there =
                |smaller: &Value| keep.is_none_or(|path| !path.select(smaller).is_empty());
            if exact::take(&mut smaller, path.segments()).is_some()
                && still_there(&smaller)
                && self.holds(&smaller, None)
            {
                object = smaller;
                continue;
            }
            // Later items are tried first, so that dropping one does not renumber the rest.
            match path.select(&object).pop() {
                Some((_, Value::Object(fields))) => {
                    let is_identity = |key: &str| path.is_root() && is_resource_key(key);
                    pending.extend(
                        fields.keys().filter(|key| !is_identity(key)).map(|key| path.key(key)),
                    );
                }
                Some((_, Value::Array(items))) => {
                    pending.extend((0..items.len()).map(|at| path.index(at)))
                }
                _ => {}
            }
        }
        object
    }
}
