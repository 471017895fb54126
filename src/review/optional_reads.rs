//! CEL rules that newly read an optional field without `has()`.

use crdsmith_core::apiserver::lint::rules::CEL_READ_UNGUARDED;
use crdsmith_core::apiserver::lint::{UnguardedRead, unguarded_reads};
use crdsmith_core::model::Crd;
use crdsmith_diff::Change;
use crdsmith_diff::change::quote_text;

pub fn check(old: Option<&Crd>, new: &Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    for version in &new.spec.versions {
        let Some(root) = version.root() else { continue };
        // A new version is mostly a copy of the stored one.
        let earlier =
            old.and_then(|old| old.version(&version.name).or(old.storage_version())?.root());
        root.walk(&mut |path, node| {
            let before = || earlier?.at(path);
            if node.validations.is_empty() || before() == Some(node) {
                return;
            }
            let mut reads = unguarded_reads(node);
            if let Some(before) = before().filter(|_| !reads.is_empty()) {
                let known = unguarded_reads(before);
                reads.retain(|read| known.iter().all(|known| known.field != read.field));
            }
            for read in reads {
                let (rule, field) = (quote_text(&read.rule.rule), &read.field);
                let what = format!("CEL rule {rule} reads the optional `{field}`");
                let change = Change::new(&CEL_READ_UNGUARDED, what, UnguardedRead::EFFECT);
                let (crd, version) = (new.name().to_owned(), Some(version.name.clone()));
                changes.push(Change { crd, version, ..change.help(read.help()).at(path, path) });
            }
        });
    }
    changes
}
