//! `tombstone` and `done`, which are safe only in a cluster that has been migrated.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Effect, Listed, Phase, Step};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::rules::{OLD_SHAPE_DROPPED, OLD_SHAPE_REFUSED};

use super::phases::phase_of;

const HELP: &str = "stay in `expand`, and be rid of the old shape in a new API version. If you run \
    every cluster and have run `crdsmith migrate cluster` in each, accept this with a waiver";

/// An error for each step whose old shape NEW is the first to refuse or drop. `settled` are the
/// paths of the breaks that the migration accounts for.
pub fn errors(old: &Crd, new: &Crd, one: &Listed, settled: &[FieldPath]) -> Vec<Finding> {
    let migration = &one.migration;
    let is_dropped = match (one.phase, phase_of(new, migration)) {
        (Phase::Done, None) => true,
        (Phase::Tombstone | Phase::Done, Some(Phase::Tombstone))
            if phase_of(old, migration) != Some(Phase::Tombstone) =>
        {
            false
        }
        _ => return Vec::new(),
    };
    let is_closed = |(_, step): &(usize, &Step)| {
        let is_near = |path: &FieldPath| step.paths().any(|it| it.covers(path) || path.covers(it));
        let only_adds = matches!(step.effect(), Effect::SetsField | Effect::AddsItem);
        !migration.is_fed(step) && (is_dropped || !only_adds) && settled.iter().any(is_near)
    };
    let error = |(index, step): (usize, &Step)| {
        let path = step.path();
        let finding = match (is_dropped, step.old_path()) {
            (false, _) => Finding::new(
                &OLD_SHAPE_REFUSED,
                format!(
                    "`tombstone` refuses the old shape of {path}: in a cluster that was not \
                     migrated it can no longer be edited, old manifests fail to create objects, \
                     and before Kubernetes 1.33 status writes fail"
                ),
            ),
            (true, Some(_)) => Finding::new(
                &OLD_SHAPE_DROPPED,
                format!(
                    "`done` drops {path}: in a cluster that was not migrated its values are \
                     hidden at once and erased by the next write, and old manifests fail or lose \
                     the value"
                ),
            ),
            (true, None) => Finding::new(
                &OLD_SHAPE_DROPPED,
                format!(
                    "`done` accepts only the new shape of {path}: in a cluster that was not \
                     migrated, stored objects become invalid or unreadable, and old manifests fail"
                ),
            ),
        };
        let finding = finding.crd(new.name()).path(path.clone()).help(HELP);
        migration
            .locate(Finding { version: migration.target.version.clone(), ..finding }, Some(index))
    };
    migration.steps.iter().enumerate().filter(is_closed).map(error).collect()
}
