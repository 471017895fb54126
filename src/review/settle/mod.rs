//! Migrations that the config lists, and the changes that they account for.
//!
//! A migration accounts for the breaks that its steps repair in objects, and for what its own
//! overlay does to the schema on the way from one phase to the next. Only `expand` is then
//! safe for clusters that nobody migrates, so the later phases get an error of their own.

mod closing;
mod guarantees;
mod phases;
mod steps;
mod unreadable;

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Listed, Phase, Step};
use crdsmith_core::model::{Crd, Schema};
use crdsmith_diff::change::Change;
use crdsmith_diff::rules::*;

use self::phases::Transition;

/// Lowers the settled changes of one CRD to info, and says what its migrations cannot make safe.
pub fn settle(old: &Crd, new: &Crd, changes: &mut [Change], listed: &[Listed]) -> Vec<Finding> {
    let all: Vec<_> = listed.iter().filter(|one| one.migration.target.names(new)).collect();
    let mut findings = Vec::new();
    for one in &all {
        findings.extend(unreadable::warning(old, new, one, &all));
        findings.extend(guarantees::findings(old, new, one, &all));
        let is_open = |change: &&mut Change| {
            change.level > Level::Info
                && change.version.as_ref().is_some_and(|it| one.migration.target.has_version(it))
        };
        let open: Vec<_> = changes.iter_mut().filter(is_open).collect();
        if one.migration.target.to_version.is_some() {
            across_versions(one, open);
        } else if !open.is_empty() {
            findings.extend(within_versions(old, new, one, &all, open));
        }
    }
    findings
}

/// Such a migration accounts only for the end of its old version.
fn across_versions(one: &Listed, changes: Vec<&mut Change>) {
    for change in changes {
        if one.phase == Phase::Done && [&VERSION_REMOVED, &VERSION_UNSERVED].contains(&change.rule)
        {
            mark_settled(change, one);
        }
    }
}

/// Settles what `one` accounts for, and gives the errors about its phase. `all` are the CRD's migrations.
fn within_versions(
    old: &Crd,
    new: &Crd,
    one: &Listed,
    all: &[&Listed],
    changes: Vec<&mut Change>,
) -> Vec<Finding> {
    let (steps, transition) = (&one.migration.steps, Transition::of(old, new, one));
    let is_laid = phases::phase_of(new, &one.migration).is_some();
    let (mut skipping, mut settled) = (None, Vec::new());
    for change in changes {
        let version = change.version.as_deref().unwrap_or_default();
        let Some(context) = steps::Context::of(old, new, version, all) else { continue };
        let is_overlay = transition.explains(change, one)
            || phases::restates_rules(steps, change, context.old, context.new);
        if !is_overlay && !context.repairs(steps, change) {
            continue;
        }
        if one.phase != Phase::Done && stops_merging(change, context.old, context.new) {
            (change.level, change.help) = (Level::Error, Some(guarantees::ANOTHER_WAY.into()));
            continue;
        }
        // A CRD that was not generated with the overlay skips it, whatever the config says.
        if one.phase != Phase::Done && !is_laid && change.level == Level::Error && !is_overlay {
            let is_gone =
                |step: &Step| step.old_path().is_some_and(|it| context.new.at(it).is_none());
            skipping =
                skipping.or(steps.iter().position(|it| context.is_unprepared(it) || is_gone(it)));
        }
        settled.extend(change.path.clone());
        mark_settled(change, one);
    }
    let skipping = skipping.map(|step| skips_phases(new, one, step));
    closing::errors(old, new, one, &settled).into_iter().chain(skipping).collect()
}

/// Whether a list that server-side apply merged is now replaced whole. No step makes up for that.
fn stops_merging(change: &Change, old: &Schema, new: &Schema) -> bool {
    let merges = |root: &Schema, path: &Option<_>| {
        let list = path.as_ref().and_then(|path| root.at(path));
        list.is_some_and(Schema::merges_items)
    };
    change.rule == &LIST_TYPE_CHANGED && merges(old, &change.old_path) && !merges(new, &change.path)
}

fn mark_settled(change: &mut Change, Listed { migration, phase }: &Listed) {
    let file = migration.file.display().to_string();
    let phase = match phase {
        Phase::Expand => "expand",
        Phase::Tombstone => "tombstone",
        Phase::Done => "done",
    };
    change.mark_safe(format!("settled by {file}, in phase {phase}"));
    change.settled_by = Some(file);
}

fn skips_phases(crd: &Crd, Listed { migration, .. }: &Listed, step: usize) -> Finding {
    let message = "the migration is not `done`, but NEW does not keep the old form: this CRD \
                   erases or refuses stored values";
    let finding = Finding::new(&MIGRATION_SKIPS_PHASES, message)
        .crd(crd.name())
        .path(migration.steps[step].path().clone())
        .help("run `crdsmith generate`, and compare its output");
    migration.locate(finding, Some(step))
}
