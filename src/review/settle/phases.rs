//! What a migration's overlay does to the schema, from one phase to the next.

use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::migration::overlay::record::{self, Open};
use crdsmith_core::migration::overlay::{is_carried_over, keeps_rules, overlay, refuse_two_values};
use crdsmith_core::migration::{Listed, Migration, Phase, Step};
use crdsmith_core::model::{Crd, Schema};
use crdsmith_diff::change::{Change, Kind, Trigger};
use crdsmith_diff::compare::compare;
use crdsmith_diff::rules::*;

/// How a migration's phase differs between OLD and NEW.
pub enum Transition {
    None,
    /// OLD does not have the overlay yet.
    Starts,
    /// OLD has an earlier phase. These changes remain with both sides in the same phase.
    Advances(Vec<Change>),
}

impl Transition {
    pub fn of(old: &Crd, new: &Crd, Listed { migration, phase }: &Listed) -> Self {
        let laid = |crd, phase| laid(crd, migration, phase);
        // The rules against two values go with the old path.
        let guarded = |mut crd| {
            if let Some(open) = open_in(old, migration) {
                refuse_two_values(&mut crd, &[&open.migration]);
            }
            crd
        };
        let sides = match (phase_of(old, migration), phase) {
            (None, Phase::Expand | Phase::Tombstone) => return Self::Starts,
            (Some(Phase::Expand), Phase::Tombstone) => laid(old, *phase).zip(Some(new.clone())),
            (Some(earlier), Phase::Done) => Some(old.clone()).zip(laid(new, earlier).map(guarded)),
            _ => None,
        };
        sides.map_or(Self::None, |(old, new)| Self::Advances(compare([&old], [&new])))
    }

    pub fn explains(&self, change: &Change, listed: &Listed) -> bool {
        // Only a step can account for lost data.
        if matches!(change.kind, Kind::Moved { .. } | Kind::AmbiguousMove { .. } | Kind::Removed) {
            return false;
        }
        let is_overlay =
            listed.migration.steps.iter().any(|step| is_overlay_of(step, listed.phase, change));
        match self {
            // Without its type, a field that is converted in place looks the same in both phases.
            Self::None => {
                let is_here = |step: &Step| {
                    step.computes_in_place() && change.path.as_ref() == Some(step.path())
                };
                listed.phase == Phase::Tombstone
                    && change.rule == &JUNCTOR_CHANGED
                    && listed.migration.steps.iter().any(is_here)
            }
            Self::Starts => is_overlay,
            // A field that is to be removed looks expanded already, and gets its overlay only now.
            Self::Advances(_) if is_overlay && listed.phase == Phase::Tombstone => true,
            Self::Advances(remaining) => {
                let is_same = |it: &Change| {
                    (it.rule, &it.version, &it.path) == (change.rule, &change.version, &change.path)
                };
                change.path.is_some()
                    && !remaining.iter().any(|it| is_same(it) && it.level > Level::Info)
            }
        }
    }
}

fn laid(crd: &Crd, migration: &Migration, phase: Phase) -> Option<Crd> {
    let mut crd = crd.clone();
    overlay(&mut crd, migration, phase, None).ok().map(|_| crd)
}

/// What a generated CRD says of the migration, if that is open there.
pub fn open_in(crd: &Crd, migration: &Migration) -> Option<Open> {
    let is_same = |open: &Open| {
        let own = &open.migration;
        own.steps == migration.steps && own.target.version == migration.target.version
    };
    record::read(crd).ok()?.into_iter().find(is_same)
}

/// Nothing for a CRD from before the migration, or from after it.
pub fn phase_of(crd: &Crd, migration: &Migration) -> Option<Phase> {
    let is_laid = |phase: &Phase| laid(crd, migration, *phase).is_some_and(|laid| laid == *crd);
    let in_schema = || [Phase::Tombstone, Phase::Expand].into_iter().find(is_laid);
    open_in(crd, migration).map(|open| open.phase).or_else(in_schema)
}

/// Whether a change only puts the rules of `old` in terms of both paths, or guards those paths.
pub fn restates_rules(steps: &[Step], change: &Change, old: &Schema, new: &Schema) -> bool {
    match (&change.path, &change.trigger) {
        (Some(path), Some(Trigger::Rule(rule))) => {
            steps.iter().any(|step| is_carried_over(rule, path, step, old))
        }
        (Some(path), _) => change.rule == &CEL_RULE_REMOVED && keeps_rules(path, steps, old, new),
        _ => false,
    }
}

/// Whether the overlay makes such a change to keep a step's old form acceptable, or to mark it.
fn is_overlay_of(step: &Step, phase: Phase, change: &Change) -> bool {
    let Some(path) = &change.path else { return false };
    let is_at = step.paths().any(|end| end == path);
    let is_above = step.paths().any(|end| end.starts_with(path));
    let is_within = path.starts_with(step.path());
    let is_tombstone = phase == Phase::Tombstone && path == step.path();
    // A field without a type takes no rule, so its tombstone stands on the parent.
    let is_tombstone_on_parent = phase == Phase::Tombstone
        && step.path().parent().as_ref() == Some(path)
        && change.what.contains("`!has(dyn(self).");
    // A value that is converted where it stands loses its whole schema.
    if step.computes_in_place() && is_within {
        return true;
    }
    // A required field is required at either end of its move.
    let is_either_end = is_above
        && step.destination().is_some()
        && change.what.starts_with("allOf")
        && change.what.contains("anyOf");
    let marks: [(bool, &[&Rule]); 8] = [
        (is_either_end, &[&JUNCTOR_CHANGED]),
        (
            is_at,
            &[&DEFAULT_REMOVED, &TYPE_WIDENED, &ENUM_VALUE_ADDED, &ENUM_REMOVED, &MAP_TYPE_CHANGED],
        ),
        (is_above, &[&REQUIRED_REMOVED]),
        (is_above && !is_at, &[&DEFAULT_CHANGED]),
        (is_above && change.level == Level::Warning, &[&LIST_TYPE_CHANGED]),
        (is_within, &[&FIELD_UNDECLARED, &REQUIRED_REMOVED, &DEFAULT_REMOVED]),
        (
            is_tombstone,
            &[
                &CEL_RULE_ADDED,
                &CEL_RULE_CHANGED,
                &ENUM_ADDED,
                &ENUM_VALUE_REMOVED,
                &JUNCTOR_CHANGED,
            ],
        ),
        (is_tombstone_on_parent, &[&CEL_RULE_ADDED]),
    ];
    marks.iter().any(|(is_there, rules)| *is_there && rules.contains(&change.rule))
}
