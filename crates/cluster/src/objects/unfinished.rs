//! What objects show of migrations that count as done. That goes before the CRD's record, which
//! outlives a rollback.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Change, Direction, Phase, Step};
use crdsmith_core::model::{Crd, Schema, Version, version_of};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::hidden::{Hidden, overlap};
use crate::Result;
use crate::access::{ByPath, pass};
use crate::api::Client;
use crate::crds::emptied::is_atomic;
use crate::crds::{CrdMigration, CrdState, Tracked};
use crate::object::keeps;
use crate::ownership::{Manager, Managers};
use crate::rules::VALUE_MAY_BE_HIDDEN;

/// Takes back the record's word for each migration that some object speaks against.
pub fn check_record(client: &Client, crd_migration: &mut CrdMigration) -> Result<()> {
    let is_trusted =
        |one: &Tracked| one.is_selected && one.is_finished() && !one.is_cross_version();
    if !crd_migration.tracked.iter().any(is_trusted) {
        return Ok(());
    }
    let (hidden, live) = (Hidden::of(crd_migration), &crd_migration.installed.crd);
    let mut doubted = vec![false; crd_migration.tracked.len()];
    pass::read(client, &crd_migration.as_stored()?, "checking what is done", |object| {
        let mut paths = hidden.under(live, &object);
        paths.extend(untraced(crd_migration, live, &object).into_iter().map(|one| one.path));
        for (one, is_doubted) in crd_migration.tracked.iter().zip(&mut doubted) {
            let mut old_paths = one.migration.old_paths();
            *is_doubted |= is_trusted(one)
                && (old_paths.any(|old| paths.iter().any(|path| overlap(old, path)))
                    || !in_old_form(one, &object).is_empty());
        }
        Ok(())
    })?;
    for (one, _) in crd_migration.tracked.iter_mut().zip(doubted).filter(|(_, is)| *is) {
        one.recorded = Some(Phase::Expand);
    }
    Ok(())
}

/// Where a migration that counts as done would still change `object`.
pub fn in_old_form(one: &Tracked, object: &Value) -> Vec<FieldPath> {
    let account = match one.migration.apply(&mut object.clone(), Direction::Forward) {
        Ok(account) => account,
        Err(conflict) => return vec![conflict.path],
    };
    // Anyone may since have deleted what a step adds, or set what it drops.
    let is_later_edit = |change: &Change| {
        matches!(change, Change::Added { .. })
            || (one.is_verified() && account.fate_of(change.origin()).is_gone())
    };
    let changes = account.changes.iter().filter(|change| !is_later_edit(change));
    changes.map(|change| change.origin().clone()).collect()
}

/// An old path at which an object may hold a value that nothing names.
pub struct Untraced {
    pub path: FieldPath,
    /// Whether a run has once seen that path empty.
    pub was_emptied: bool,
}

/// The paths that `crd` lacks, and at which nothing rules out a value of `object`.
pub fn untraced(crd_migration: &CrdMigration, crd: &Crd, object: &Value) -> Vec<Untraced> {
    let is_done = |one: &&Tracked| one.state == CrdState::Done && !one.is_cross_version();
    let mut done = crd_migration.tracked.iter().filter(is_done).peekable();
    let root = crd.version(version_of(object)).and_then(Version::root);
    let Some(root) = root.filter(|_| done.peek().is_some()) else { return Vec::new() };
    let (hidden, managers) = (Hidden::of(crd_migration), Managers::of(object).0);
    if is_stored_under_this_schema(&crd_migration.installed.value, &managers) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for one in done.filter(|one| one.migration.target.matches(object, Direction::Forward)) {
        for step in one.migration.steps.iter().filter(|step| step.destination().is_some()) {
            let path = step.path();
            let emptied = crd_migration.emptied.paths.get(path);
            let was_emptied = emptied.is_some() || one.is_verified();
            let may_have_value = |holder: &FieldPath| {
                let mut owners = managers.iter().filter(|it| it.claims(object).touches(holder));
                let is_edited = |emptied: &String| owners.any(|owner| owner.time() > &**emptied);
                match managers.is_empty() {
                    true => !was_emptied,
                    false => is_atomic(root, holder) && emptied.is_none_or(is_edited),
                }
            };
            if !keeps(root, path)
                && !hidden.is_ignored(path)
                && empty_holders(&hidden, step, root, object).iter().any(may_have_value)
            {
                found.push(Untraced { path: path.clone(), was_emptied });
            }
        }
    }
    found
}

/// Then nothing lies hidden in the object.
fn is_stored_under_this_schema(crd: &Value, writers: &[Manager]) -> bool {
    let versions = FieldPath::root().key("spec").key("versions");
    let deployers = Managers::of(crd).0;
    let deployers = deployers.iter().filter(|one| one.fields.reaches(&versions));
    let written = writers.iter().map(Manager::time).max();
    crd["metadata"]["generation"] == 1
        || deployers.map(Manager::time).max().is_some_and(|changed| written > Some(changed))
}

/// The places that would hold the value which `step` moves, and that show none at its new path.
fn empty_holders(
    hidden: &Hidden<'_>,
    step: &Step,
    root: &Schema,
    object: &Value,
) -> Vec<FieldPath> {
    let holder = step.path().ancestors().filter(|above| root.at(above).is_some()).last();
    let holders = holder.unwrap_or_default().select(object).into_iter().map(|(path, _)| path);
    holders.filter(|at| hidden.has_successor(step, at, root, object) == Some(false)).collect()
}

pub fn untraced_findings(crd: &str, paths: ByPath) -> impl Iterator<Item = Finding> {
    paths.described().map(move |(path, objects)| {
        let message = format!(
            "the CRD may hide a value at {path} in {objects}; nothing shows that they were \
             migrated before it dropped that path"
        );
        let help = "run `crdsmith migrate cluster --apply` with that migration and --crds, which \
                    looks there before any write";
        Finding::new(&VALUE_MAY_BE_HIDDEN, message).crd(crd).path(path).help(help)
    })
}
