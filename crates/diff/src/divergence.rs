//! Versions of one CRD that disagree, with no webhook to convert between them.

use std::collections::BTreeSet;

use crdsmith_core::finding::Level;
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::wording::count;

use super::change::{Change, listed};
use super::rules::{UNKNOWN_FIELDS_PRUNED, VERSIONS_DIVERGE};
use super::{Kind, tree};

/// What objects written as `from` meet when they are taken as `to`.
pub fn breaks(from: &Version, to: &Version) -> Vec<Change> {
    let (Some(from), Some(to)) = (from.root(), to.root()) else { return Vec::new() };
    let mut changes = tree::compare(from, to);
    changes.retain(|change| change.level == Level::Error);
    changes
}

/// The breaks that erase a value or make it unreadable.
pub fn losses(from: &Version, to: &Version) -> Vec<Change> {
    use Kind::{AmbiguousMove, Moved, Removed, Retyped};
    let mut lost = breaks(from, to);
    lost.retain(|change| {
        matches!(change.kind, Removed | Moved { .. } | AmbiguousMove { .. } | Retyped(_))
            || change.rule == &UNKNOWN_FIELDS_PRUNED
    });
    lost
}

/// A version of NEW that is not served, in which objects may be stored that need converting.
pub fn stranded<'a>(old: &Crd, new: &'a Crd) -> Option<&'a Version> {
    let stored = old.status.as_ref().map(|it| &it.stored_versions).filter(|it| !it.is_empty());
    let storage = new.storage_version()?;
    new.spec.versions.iter().filter(|version| !version.served).find(|version| {
        let mut readers = new.spec.versions.iter().filter(|it| it.served).chain([storage]);
        stored.is_none_or(|stored| stored.contains(&version.name))
            && readers.any(|reader| !losses(version, reader).is_empty())
    })
}

/// One line for each change.
pub fn lines(changes: &[Change]) -> String {
    let line =
        |change: &Change| format!("{}: {}\n", change.path.clone().unwrap_or_default(), change.what);
    changes.iter().map(line).collect()
}

/// Each ordered pair of versions in use that disagree, and where.
pub fn all(crd: &Crd) -> Vec<(&Version, &Version, Vec<Change>)> {
    let in_use = || crd.spec.versions.iter().filter(|version| version.served || version.storage);
    let pairs = in_use().flat_map(|from| in_use().map(move |to| (from, to)));
    (pairs.filter(|(from, to)| from.served && from.name != to.name))
        .map(|(from, to)| (from, to, breaks(from, to)))
        .filter(|(.., changes)| !changes.is_empty())
        .collect()
}

/// The disagreements that NEW brings. `reported` are the CRD's other changes.
pub fn compare(old: &Crd, new: &Crd, reported: &[Change]) -> Vec<Change> {
    // Without the webhook, `conversion-changed` is the cause.
    if new.has_webhook() || old.has_webhook() || old.spec.versions == new.spec.versions {
        return Vec::new();
    }
    let now = all(new);
    let known = if now.is_empty() { Vec::new() } else { all(old) };
    let mut broken = BTreeSet::new();
    for change in reported.iter().filter(|change| change.level == Level::Error) {
        broken.insert(change.path.as_ref());
        if let Kind::Moved { to, .. } = &change.kind {
            broken.insert(Some(to));
        }
    }
    let mut changes = Vec::new();
    for (from, to, mut found) in now {
        let before = known.iter().filter(|(a, b, _)| a.name == from.name && b.name == to.name);
        let before = before.flat_map(|(.., changes)| changes);
        let before: BTreeSet<_> = before.map(|change| (&change.path, change.rule.id)).collect();
        found.retain(|change| {
            !before.contains(&(&change.path, change.rule.id))
                && !broken.contains(&change.path.as_ref())
        });
        let mut paths: Vec<_> =
            found.iter().flat_map(|change| &change.path).map(|it| format!("`{it}`")).collect();
        paths.dedup();
        let places = match paths.len() {
            0 => continue,
            1..=3 => listed(paths),
            many => count(many, "field"),
        };
        let (from, to) = (&from.name, &to.name);
        let what = format!("disagrees with {to} at {places}, and no webhook converts");
        let effect = format!("objects written as {from} lose data or are refused as {to}");
        let change = Change::new(&VERSIONS_DIVERGE, what, effect).help(
            "give both versions the same fields, or serve a migration with `crdsmith webhook`",
        );
        changes.push(Change { version: Some(from.clone()), detail: Some(lines(&found)), ..change });
    }
    changes
}
