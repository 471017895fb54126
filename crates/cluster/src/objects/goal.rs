//! What migrations within one version make of an object, and whether every version can hold that.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::Entry;
use crdsmith_core::migration::{Account, Conflict, Direction, Migration};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::access::{Goal, Ownership};
use crate::api::Collection;
use crate::object::pruned;
use crate::ownership::last_applied;
use crate::rules::VALUE_WOULD_BE_LOST;
use crate::validity::{errors, errors_as, not_among, sharing_versions};

pub struct Migrated {
    pub goal: Goal,
    /// The values that the steps drop or leave.
    pub entries: Vec<Entry>,
}

pub fn migrated(migrations: &[Migration], stored: &Value) -> Result<Migrated, Conflict> {
    let apply = |value: &mut Value| {
        let mut account = Account::default();
        for migration in migrations {
            account.append(migration.apply(value, Direction::Forward)?);
        }
        Ok::<_, Conflict>(account)
    };
    let mut object = stored.clone();
    let Account { changes, entries, .. } = apply(&mut object)?;
    keeps_identity(stored, &object)?;
    // A manifest that cannot be migrated has been overtaken by the object, which can.
    if let Some(mut manifest) = last_applied::read(&object)
        && apply(&mut manifest).is_ok_and(|account| !account.changes.is_empty())
    {
        last_applied::write(&mut object, &manifest);
    }
    Ok(Migrated { goal: Goal { object, ownership: Ownership::Follows(changes) }, entries })
}

/// Whether a rewrite would change nothing.
pub fn has_new_shape(migrations: &[Migration], object: &Value) -> bool {
    migrated(migrations, object).is_ok_and(|it| it.goal.object == *object)
}

/// Like `migrated`, but also fails if another version would prune or refuse what the steps write.
/// Without a webhook, that version's clients would erase the value with any write, or fail on it.
pub fn migrated_under(
    validator: Option<&Validator<'_>>,
    collection: &Collection,
    migrations: &[Migration],
    stored: &Value,
) -> Result<Migrated, Box<Finding>> {
    let migrated = migrated(migrations, stored)
        .map_err(|conflict| collection.about(conflict.finding(stored), stored))?;
    let after = &migrated.goal.object;
    let Some(validator) = validator.filter(|_| after != stored) else { return Ok(migrated) };
    for version in sharing_versions(validator.crd(), stored) {
        let Some(schema) = version.root() else { continue };
        let before = pruned(stored, schema);
        let lost = pruned(after, schema).into_iter().find(|path| !before.contains(path));
        let refused = || {
            let there = |object| errors_as(validator, &version.name, object);
            let known = || [there(stored), errors(validator, after, None)].concat();
            not_among(there(after), known).into_iter().find_map(|error| error.path)
        };
        let fault = lost.map(|path| ("keep", path)).or_else(|| Some(("take", refused()?)));
        if let Some((verb, path)) = fault {
            let message = format!("version {} would not {verb} {path}", version.name);
            let help =
                "give that version the new shape too, stop serving it, or convert with a webhook";
            let finding = collection.finding(&VALUE_WOULD_BE_LOST, stored, message);
            return Err(finding.path(path).help(help).into());
        }
    }
    Ok(migrated)
}

/// A write under another name or uid would miss its object, which looks like a deletion.
fn keeps_identity(before: &Value, after: &Value) -> Result<(), Conflict> {
    let changed = |keys: &[&str], at: FieldPath, before: &Value, after: &Value| {
        keys.iter().find(|key| before[**key] != after[**key]).map(|key| at.key(*key))
    };
    let root = FieldPath::root();
    let metadata = ["name", "namespace", "uid", "resourceVersion", "managedFields"];
    let changed = changed(&metadata, root.key("metadata"), &before["metadata"], &after["metadata"])
        .or_else(|| changed(&["apiVersion", "kind"], root, before, after));
    let Some(path) = changed else { return Ok(()) };
    Err(Conflict {
        message: format!("a step changes {path}, which a stored object cannot do"),
        help: "run that step on manifests alone, with `crdsmith migrate files`",
        path,
    })
}
