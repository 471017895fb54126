//! Rewrites objects within one version, until a whole list shows nothing left to do.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Change, Migration};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde_json::Value;

use super::goal::{has_new_shape, migrated_under};
use super::hidden::Hidden;
use crate::Result;
use crate::access::{Goal, Ownership, Stop, Tally, Writer, pass};
use crate::api::{Client, Collection};
use crate::backup::Backup;
use crate::crds::CrdMigration;
use crate::object::{differences, is_in_metadata, is_same_state};
use crate::ownership::Managers;
use crate::rules::{OBJECT_UNMIGRATED, VALUE_WOULD_BE_LOST};

/// Objects can return to the old shape behind a pass; a writer that keeps doing it has to change.
const PASSES: usize = 6;

fn has_work(migrations: &[Migration], object: &Value) -> bool {
    Managers::need_restoring(object) || !has_new_shape(migrations, object)
}

/// The failures are those of the last pass, which changed nothing and so verified the others.
pub fn rewrite(
    client: &Client,
    crd_migration: &CrdMigration,
    backup: &Backup,
    first: &str,
) -> Result<Tally> {
    let (mut total, hidden, crd) =
        (Tally::default(), Hidden::of(crd_migration), &crd_migration.installed.crd);
    let collections = crd_migration.collections()?;
    let validator = Validator::new(crd, client.release.unwrap_or_default());
    // Only the webhook knows what becomes of an object in these.
    let mut converted: Vec<_> = Collection::all_served(crd).filter(|_| crd.has_webhook()).collect();
    converted.retain(|other| collections.iter().all(|own| own.version() != other.version()));
    for collection in &collections {
        let writer = Writer { client, collection };
        let attempt = |now: &Value| {
            hidden.check(crd, collection, now)?;
            let now = &without_erased(now, &crd_migration.erasable);
            let goal =
                migrated_under(Some(&validator), collection, &crd_migration.same_version, now)?
                    .goal;
            if goal.object != *now {
                backup.secure(crd_migration.name(), now, &goal.object)?;
            }
            update_in_all_versions(writer, &converted, now, &goal)
        };
        for number in 1..=PASSES {
            let doing = if number == 1 { first } else { "verifying" };
            let has_work = |object: &Value| has_work(&crd_migration.same_version, object);
            let mut tally =
                pass::write(writer, &crd_migration.installed, doing, has_work, attempt)?;
            if tally.changed > 0 && number < PASSES {
                total.changed += tally.changed;
                let warnings = tally.findings.into_vec().into_iter().filter(|it| !it.is_error());
                warnings.for_each(|warning| total.findings.push(warning));
                continue;
            }
            if tally.changed > 0 {
                let message = format!(
                    "{} had the old shape again after {PASSES} passes",
                    count(tally.changed, "object")
                );
                let help =
                    "migrate or pause whatever writes the old shape, and run the command again";
                tally.findings.push(
                    Finding::new(&OBJECT_UNMIGRATED, message).crd(crd_migration.name()).help(help),
                );
                tally.failed += tally.changed;
            }
            total.add(tally);
            break;
        }
    }
    Ok(total)
}

/// The server would go on naming an erased value in managedFields, which would stop the next run.
fn without_erased(object: &Value, erasable: &[FieldPath]) -> Value {
    let mut object = object.clone();
    if !erasable.is_empty() {
        let mut managers = Managers::of(&object);
        let own = managers.0.iter_mut().filter(|one| object["apiVersion"] == one.api_version());
        own.for_each(|manager| manager.fields.forget_absent(erasable, &object));
        managers.write_to(&mut object);
    }
    object
}

/// A dry run answers in its own version only. So the `others` are read around the write, and the
/// write is taken back if one of them no longer shows a value.
fn update_in_all_versions(
    writer: Writer<'_>,
    others: &[Collection],
    now: &Value,
    goal: &Goal,
) -> Result<bool, Stop> {
    let Ownership::Follows(changes) = &goal.ownership else { return writer.update(now, goal) };
    let may_differ = |it: &Change| matches!(it, Change::Removed { .. } | Change::Replaced { .. });
    let changes_values = changes.iter().any(may_differ);
    let moves_values =
        changes.iter().any(|it| matches!(it, Change::Moved { .. } | Change::Reshaped { .. }));
    let read = |collection| Writer { collection, ..writer }.get(now);
    let views: Vec<_> =
        others.iter().filter(|_| moves_values).map(read).collect::<Result<_, _>>()?;
    let Some(written) = writer.write(now, goal)? else { return Ok(false) };
    for (other, before) in others.iter().zip(views) {
        let after = read(other)?;
        // All versions share the metadata, which the write itself has been checked for.
        let differences = differences(&before, &after).into_iter();
        let mut differences = differences.filter(|it| !is_in_metadata(&it.path));
        let is_meant = |path: &FieldPath| {
            let values = path.select(&before);
            changes.iter().any(|change| {
                matches!(change, Change::Removed { value, .. } if values.iter().any(|it| it.1 == value))
            })
        };
        let lost = differences.find(|it| (it.is_lost || !changes_values) && !is_meant(&it.path));
        if let Some(lost) = lost.filter(|_| is_same_state(&after, &written)) {
            let mut object = now.clone();
            for key in ["resourceVersion", "generation", "managedFields"] {
                object["metadata"][key] = written["metadata"][key].clone();
            }
            writer.update(
                &written,
                &Goal { object, ownership: Ownership::AsBefore(Managers::of(now)) },
            )?;
            let message =
                format!("once rewritten, reading it as {} loses {}", other.version(), lost.path);
            let help = "it was put back; teach the conversion webhook the new shape first";
            let finding = other.finding(&VALUE_WOULD_BE_LOST, now, message);
            return Err(finding.path(lost.path).help(help).into());
        }
    }
    Ok(true)
}

/// Tries each write as a dry run, and counts those that fail.
pub fn dry_run(client: &Client, crd_migration: &CrdMigration) -> Result<Tally> {
    let mut total = Tally::default();
    for collection in &crd_migration.collections()? {
        let writer = Writer { client, collection };
        let attempt = |now: &Value| {
            let goal = migrated_under(None, collection, &crd_migration.same_version, now)?.goal;
            writer.previews(now, &goal).map(|_| false)
        };
        let has_work = |object: &Value| !has_new_shape(&crd_migration.same_version, object);
        total.add(pass::write(
            writer,
            &crd_migration.installed,
            "trying each write",
            has_work,
            attempt,
        )?);
    }
    Ok(Tally { changed: 0, ..total })
}
