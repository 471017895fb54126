//! Versions that were added or removed, and the flags of those that stayed.

use crdsmith_core::finding::Level;
use crdsmith_core::model::{Crd, Schema, SchemaType, Version};
use crdsmith_core::wording::count;

use super::change::{Change, Trigger, unclassified_keys};
use super::rules::*;
use super::{divergence, endpoints, tree};

pub fn compare(old: &Crd, new: &Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |version: &Version, found: Vec<Change>| {
        let place = |change| Change { version: Some(version.name.clone()), ..change };
        changes.extend(found.into_iter().map(place));
    };
    for version in old.spec.versions.iter().filter(|version| new.version(&version.name).is_none()) {
        add(version, vec![removed(old, version, new)]);
    }
    // A CRD in the middle of an edit may repeat a version's name, or store two.
    for version in new.spec.versions.iter().filter(|it| !old.spec.versions.contains(it)) {
        match old.version(&version.name) {
            Some(before) => add(version, stayed(before, version)),
            None => add(
                version,
                vec![Change::new(&VERSION_ADDED, "version added", "clients may use it")],
            ),
        }
        // Where the old storage version is gone altogether, that finding covers it.
        if let Some(before) = old.storage_version().filter(|it| new.version(&it.name).is_some())
            && version.storage
            && !old.version(&version.name).is_some_and(|it| it.storage)
        {
            add(version, stored_instead(old, before, version, new));
        }
    }
    changes
}

fn stored_instead(old: &Crd, before: &Version, version: &Version, new: &Crd) -> Vec<Change> {
    let (from, to) = (&before.name, &version.name);
    let what = format!("now the storage version, in place of {from}");
    let effect = format!("objects stay stored as {from} until written, and a rollback needs {to}");
    let help = match old.version(to).is_some_and(|it| it.served) {
        true => format!("keep {from} in the CRD until every object is rewritten"),
        false => format!(
            "serve {to} in this release and store it in the next, or the server refuses a rollback"
        ),
    };
    let mut changes = vec![Change::new(&STORAGE_VERSION_CHANGED, what, effect).help(help)];

    let lost = if new.has_webhook() { Vec::new() } else { divergence::losses(before, version) };
    if !lost.is_empty() {
        let what = format!(
            "cannot hold {} of {from}, and no webhook converts",
            count(lost.len(), "field")
        );
        let change =
            Change::new(&STORAGE_VERSION_LOSSY, what, "the next write of an object erases them");
        let help =
            "give the CRD a conversion webhook; if a kustomization adds one, compare with -k";
        changes.push(Change { detail: Some(divergence::lines(&lost)), ..change.help(help) });
    }
    changes
}

fn removed(old: &Crd, version: &Version, new: &Crd) -> Change {
    let stored =
        old.status.as_ref().map(|status| &status.stored_versions).filter(|it| !it.is_empty());
    let help = "keep it with `served: false` until storage is migrated and it has left \
                `status.storedVersions`";
    let mut change = if version.storage || stored.is_some_and(|it| it.contains(&version.name)) {
        let effect = "a fresh install works, but every existing cluster refuses the upgrade";
        Change::new(&STORED_VERSION_REMOVED, "stored version removed", effect).help(help)
    } else if version.served {
        let effect = "manifests and clients that use it fail";
        let change = Change::new(&VERSION_REMOVED, "served version removed", effect);
        if stored.is_some() {
            change
        } else {
            change.help(format!("if it was ever stored, {help}"))
        }
    } else {
        let change = |effect| Change::new(&VERSION_REMOVED, "unserved version removed", effect);
        return match stored {
            Some(_) => change("nothing is stored in it, so nobody is affected").level(Level::Info),
            None => change("clusters that ever stored it refuse the upgrade").level(Level::Warning),
        };
    };
    if let Some(successor) = new.storage_version().filter(|_| version.served) {
        change.trigger = Some(Trigger::Present);
        let breaks = divergence::breaks(version, successor);
        let name = &successor.name;
        change.detail = Some(match breaks.len() {
            0 => format!("its manifests fit {name} once their apiVersion says so\n"),
            many => {
                let lines: String =
                    divergence::lines(&breaks).lines().map(|it| format!("  {it}\n")).collect();
                format!("manifests that switch to {name} meet {}:\n{lines}", count(many, "break"))
            }
        });
    }
    change
}

fn stayed(old: &Version, new: &Version) -> Vec<Change> {
    let mut changes = Vec::new();
    match (old.served, new.served) {
        (true, false) => changes.push(
            Change::new(
                &VERSION_UNSERVED,
                "no longer served",
                "manifests and clients that use it fail",
            )
            .trigger(Trigger::Present),
        ),
        (false, true) => {
            changes.push(Change::new(&VERSION_SERVED, "now served", "clients may use it"))
        }
        _ => {}
    }
    let deprecation = |what, effect| Change::new(&DEPRECATION_CHANGED, what, effect);
    match (old.deprecated, new.deprecated) {
        (false, true) => {
            changes.push(deprecation("now deprecated", "clients that use it get a warning"))
        }
        (true, false) => {
            changes.push(deprecation("no longer deprecated", "clients get no more warnings"))
        }
        _ if old.deprecation_warning != new.deprecation_warning => {
            changes.push(deprecation(
                "deprecation warning changed",
                "clients that use it get another text",
            ));
        }
        _ => {}
    }
    changes.extend(unclassified_keys(&old.extra, &new.extra));
    let wrapper =
        |version: &Version| version.schema.as_ref().map(|it| it.extra.clone()).unwrap_or_default();
    changes.extend(unclassified_keys(&wrapper(old), &wrapper(new)));

    let mut inner = endpoints::compare(old, new);
    inner.extend(schemas(old, new));
    if !(old.storage || new.storage || (old.served && new.served)) {
        for change in inner.iter_mut().filter(|change| change.level > Level::Info) {
            change.mark_safe("nobody writes this version both before and after".into());
        }
    }
    changes.extend(inner);
    changes
}

/// The changes between two versions' schemas. A version without one keeps anything.
pub fn schemas(old: &Version, new: &Version) -> Vec<Change> {
    let anything =
        Schema { preserve_unknown_fields: Some(true), ..Schema::of_type(SchemaType::Object) };
    tree::compare(old.root().unwrap_or(&anything), new.root().unwrap_or(&anything))
}
