//! Migrations that the config lists, and the changes that they account for.
//!
//! A migration accounts for the breaks that its steps repair in objects, and for what its own
//! overlay does to the schema on the way from one phase to the next.

mod steps;

use super::change::{Change, Kind};
use super::compare::compare;
use super::rules::*;
use crate::config::Phase;
use crate::finding::{Finding, Level, Rule};
use crate::migrate::{Listed, Step, overlay};
use crate::model::Crd;

/// Lowers the settled changes of one CRD to info, and warns of migrations that skip a phase.
pub fn settle(old: &Crd, new: &Crd, changes: &mut [Change], listed: &[Listed]) -> Vec<Finding> {
    let own: Vec<_> = listed.iter().filter(|one| one.migration.target.names(new)).collect();
    let mut warnings = Vec::new();
    for one in &own {
        if changes.iter().all(|change| change.level == Level::Info) {
            break;
        }
        let Listed { migration, phase } = one;
        let transition = Transition::of(old, new, one);
        let mut skipping = None;
        for change in changes.iter_mut().filter(|change| change.level > Level::Info) {
            let Some(name) = change.version.clone().filter(|it| migration.target.has_version(it))
            else {
                continue;
            };
            let is_settled = if migration.target.to_version.is_some() {
                *phase == Phase::Done
                    && [&VERSION_REMOVED, &VERSION_UNSERVED].contains(&change.rule)
            } else {
                let roots = [old, new].map(|crd| crd.version(&name).and_then(|it| it.root()));
                let [Some(old), Some(new)] = roots else { continue };
                let in_version = |one: &&&Listed| {
                    let target = &one.migration.target;
                    target.to_version.is_none() && target.has_version(&name)
                };
                let all =
                    own.iter().filter(in_version).flat_map(|one| &one.migration.steps).collect();
                let context = steps::Context { old, new, all };
                let is_settled =
                    context.repairs(&migration.steps, change) || transition.explains(change, one);
                // A CRD that was not generated with the overlay skips it, whatever the config says.
                if is_settled
                    && (*phase == Phase::Done
                        || change.level == Level::Error && !transition.explains(change, one))
                {
                    skipping = skipping
                        .or(migration.steps.iter().position(|step| context.is_unprepared(step)));
                }
                is_settled
            };
            if is_settled {
                let file = migration.file.display().to_string();
                change.effect = format!("settled by {file}, in phase {}", phase_name(*phase));
                (change.level, change.probe, change.help) = (Level::Info, None, None);
                change.settled_by = Some(file);
            }
        }
        warnings.extend(skipping.map(|step| skips_phases(new, one, step)));
    }
    warnings
}

fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Expand => "expand",
        Phase::Tombstone => "tombstone",
        Phase::Done => "done",
    }
}

fn skips_phases(crd: &Crd, Listed { migration, phase }: &Listed, step: usize) -> Finding {
    let (cause, help) = match phase {
        Phase::Done => (
            "goes straight to `done`",
            "release it with `phase: expand`, run `crdsmith migrate cluster`, then set `done`",
        ),
        _ => ("is not `done`, but NEW does not keep the old form", "run `crdsmith generate`"),
    };
    let message = format!(
        "{} {cause}: this CRD erases or refuses stored values before they can be migrated",
        migration.file.display()
    );
    let finding = Finding::new(&MIGRATION_SKIPS_PHASES, message)
        .crd(crd.name())
        .path(migration.steps[step].path().clone())
        .help(help);
    migration.locate(finding, Some(step))
}

/// How a migration's phase differs between OLD and NEW.
enum Transition {
    None,
    /// OLD does not have the overlay yet.
    Starts,
    /// OLD has an earlier phase. These changes remain with both sides in the same phase.
    Advances(Vec<Change>),
}

impl Transition {
    fn of(old: &Crd, new: &Crd, Listed { migration, phase }: &Listed) -> Self {
        let laid = |crd: &Crd, phase| {
            let mut crd = crd.clone();
            overlay(&mut crd, migration, phase, None).ok().map(|()| crd)
        };
        let is_installed = |phase: &Phase| laid(old, *phase).is_some_and(|laid| laid == *old);
        let sides = match ([Phase::Tombstone, Phase::Expand].into_iter().find(is_installed), phase)
        {
            _ if migration.target.to_version.is_some() => None,
            (None, Phase::Expand | Phase::Tombstone) => return Self::Starts,
            (Some(Phase::Expand), Phase::Tombstone) => laid(old, *phase).zip(Some(new.clone())),
            (Some(earlier), Phase::Done) => Some(old.clone()).zip(laid(new, earlier)),
            _ => None,
        };
        sides.map_or(Self::None, |(old, new)| Self::Advances(compare([&old], [&new])))
    }

    fn explains(&self, change: &Change, listed: &Listed) -> bool {
        // Only a step can account for lost data.
        if matches!(change.kind, Kind::Moved { .. } | Kind::AmbiguousMove { .. } | Kind::Removed) {
            return false;
        }
        let is_overlay =
            listed.migration.steps.iter().any(|step| is_overlay_of(step, listed.phase, change));
        match self {
            Self::None => false,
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

/// Whether the overlay makes such a change to keep a step's old form acceptable, or to mark it.
fn is_overlay_of(step: &Step, phase: Phase, change: &Change) -> bool {
    let Some(path) = &change.path else { return false };
    let ends = match step {
        Step::Move { from, to, .. } => vec![from, to],
        _ => vec![step.path()],
    };
    let is_at = ends.contains(&path);
    let is_above = ends.iter().any(|end| end.starts_with(path));
    let is_within = path.starts_with(step.path());
    let is_tombstone = phase == Phase::Tombstone && path == step.path();
    // A field without a type takes no rule, so its tombstone stands on the parent.
    let is_tombstone_on_parent = phase == Phase::Tombstone
        && step.path().parent().as_ref() == Some(path)
        && change.what.contains("`!has(dyn(self).");
    let marks: [(bool, &[&Rule]); 7] = [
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
