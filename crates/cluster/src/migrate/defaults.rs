//! Keeps the values that objects have only by a default which the run takes out of the CRD.

use crdsmith_core::migration::Change;
use crdsmith_core::migration::engine::tree;
use serde_json::Value;

use super::changed_value::{changed_values, is_set_elsewhere, leaves};
use crate::Result;
use crate::access::{Goal, Ownership, Tally, Writer, pass};
use crate::api::{Client, Part};
use crate::backup::Backup;
use crate::crds::{ChangedDefaults, CrdMigration};
use crate::objects::hidden::Hidden;

/// Writes objects back as they are read, while the CRD still has the defaults. The server would
/// store all of an object's defaults, so one with a default in place of a moved value has to wait
/// for [`put_back`].
pub fn store(
    client: &Client,
    crd_migration: &CrdMigration,
    defaults: &ChangedDefaults,
) -> Result<Tally> {
    let (collection, hidden) = (&crd_migration.as_stored()?, Hidden::of(crd_migration));
    let writer = Writer { client, collection };
    let has_work = |object: &Value| {
        let unstored = defaults.unstored_in(object);
        let mut parts = unstored.iter().flat_map(|path| leaves(object, path));
        !unstored.is_empty()
            && !parts.any(|path| is_set_elsewhere(&crd_migration.same_version, object, &path))
    };
    let attempt = |now: &Value| {
        if has_work(now) {
            hidden.check(&crd_migration.installed.crd, collection, now)?;
            writer.put(Part::Main, now, true)?;
            writer.put(Part::Main, now, false)?;
        }
        Ok(false)
    };
    pass::write(writer, &crd_migration.installed, "storing defaults", has_work, attempt)
}

/// Once the CRD lacks the defaults, sets from the backup those that [`store`] has passed over.
pub fn put_back(
    client: &Client,
    crd_migration: &CrdMigration,
    defaults: &ChangedDefaults,
    backup: &Backup,
) -> Result<Tally> {
    // The comparison with the backup comes next, and reports whatever this cannot mend.
    let goal = |now: &Value| {
        let before = backup.recorded(now).ok()??;
        let unstored = defaults.unstored_in(&before);
        let (mut object, mut changes) = (now.clone(), Vec::new());
        for path in changed_values(&crd_migration.same_version, &before, now) {
            unstored.iter().find(|default| path.starts_with(default))?;
            let value = tree::get(&before, path.segments())?.clone();
            let created = tree::put(&mut object, path.segments(), value).ok()?.created;
            changes.push(Change::Added { path, created });
        }
        (!changes.is_empty()).then_some(Goal { object, ownership: Ownership::Follows(changes) })
    };
    let (mut tally, hidden) = (Tally::default(), Hidden::of(crd_migration));
    for collection in &crd_migration.collections()? {
        let (writer, installed) = (Writer { client, collection }, &crd_migration.installed);
        let attempt = |now: &Value| {
            let Some(goal) = goal(now) else { return Ok(false) };
            hidden.check(&installed.crd, collection, now)?;
            writer.update(now, &goal)
        };
        let has_work = |object: &Value| goal(object).is_some();
        tally.add(pass::write(writer, installed, "putting defaults back", has_work, attempt)?);
    }
    Ok(tally)
}
