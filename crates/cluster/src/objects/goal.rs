//! What migrations within one version make of an object, and whether every version can hold that.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Conflict, Direction, Migration};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::access::{Goal, Ownership};
use crate::api::Collection;
use crate::object::pruned;
use crate::ownership::last_applied;
use crate::rules::VALUE_WOULD_BE_LOST;

pub fn migrated(migrations: &[Migration], stored: &Value) -> Result<Goal, Conflict> {
    let apply = |value: &mut Value| {
        let mut changes = Vec::new();
        for migration in migrations {
            changes.extend(migration.apply(value, Direction::Forward)?.changes);
        }
        Ok::<_, Conflict>(changes)
    };
    let mut object = stored.clone();
    let changes = apply(&mut object)?;
    keeps_identity(stored, &object)?;
    // A manifest that cannot be migrated has been overtaken by the object, which can.
    if let Some(mut manifest) = last_applied::read(&object)
        && apply(&mut manifest).is_ok_and(|changes| !changes.is_empty())
    {
        last_applied::write(&mut object, &manifest);
    }
    Ok(Goal { object, ownership: Ownership::Follows(changes) })
}

pub fn has_new_shape(migrations: &[Migration], object: &Value) -> bool {
    migrated(migrations, object).is_ok_and(|goal| goal.object == *object)
}

/// Like `migrated`, but also fails if a version of `crd` would prune what the steps write. Without
/// a webhook, that version's clients would not see the value, and would erase it with any write.
pub fn migrated_under(
    crd: &Crd,
    collection: &Collection,
    migrations: &[Migration],
    stored: &Value,
) -> Result<Goal, Box<Finding>> {
    let goal = migrated(migrations, stored)
        .map_err(|conflict| collection.about(conflict.finding(stored), stored))?;
    if crd.has_webhook() || goal.object == *stored {
        return Ok(goal);
    }
    let others = crd.spec.versions.iter().filter(|one| one.name != collection.version());
    for version in others.filter(|version| version.served || version.storage) {
        let Some(schema) = version.root() else { continue };
        let before = pruned(stored, schema);
        if let Some(path) = pruned(&goal.object, schema).into_iter().find(|it| !before.contains(it))
        {
            let message = format!("version {} would not keep {path}", version.name);
            let help =
                "give that version the field too, stop serving it, or convert with a webhook";
            let finding = collection.finding(&VALUE_WOULD_BE_LOST, stored, message);
            return Err(finding.path(path).help(help).into());
        }
    }
    Ok(goal)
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
