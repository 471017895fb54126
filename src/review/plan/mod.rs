//! The migration file that a diff implies.

mod moves;
mod proposal;
mod steps;

use std::collections::BTreeMap;

use crdsmith_core::finding::Level;
use crdsmith_core::migration::format::FORMAT_VERSION;
use crdsmith_core::model::{Crd, Version};

use self::proposal::{Proposal, comment, scalar};
use crate::diff::{self, Change};

/// A migration file, with one document for each kind and version that needs one.
#[derive(Debug, Default)]
pub struct Plan {
    documents: Vec<String>,
    /// Breaking changes that no step can follow, in versions that need no migration.
    remarks: String,
    pub steps: usize,
    pub undecided: usize,
}

/// The versions between which to migrate, where the user names them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Versions<'a> {
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

impl Plan {
    /// `changes` lead from `old` to `new`, which are by name.
    pub fn new(
        old: &BTreeMap<&str, &Crd>,
        new: &BTreeMap<&str, &Crd>,
        changes: &[Change],
        versions: Versions<'_>,
    ) -> Self {
        let mut plan = Self::default();
        for (name, new) in new {
            let Some(old) = old.get(name) else { continue };
            for version in &new.spec.versions {
                let is_here = |change: &&Change| {
                    change.crd == *name && change.version.as_ref() == Some(&version.name)
                };
                plan.add(
                    new,
                    version,
                    version,
                    &changes.iter().filter(is_here).collect::<Vec<_>>(),
                );
            }
            if let Some((from, to)) = version_pair(old, new, versions) {
                let changes = diff::compare_versions(name, from, to);
                plan.add(new, from, to, &changes.iter().collect::<Vec<_>>());
            }
        }
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    pub fn text(&self) -> String {
        if self.is_empty() {
            return format!("# No object needs a migration.\n{}", self.remarks);
        }
        self.documents.join("---\n") + &self.remarks
    }

    fn add(&mut self, crd: &Crd, from: &Version, to: &Version, changes: &[&Change]) {
        let Some(root) = to.root() else { return };
        let mut proposals = moves::propose(changes, root);
        proposals.extend(steps::propose(changes, root));
        let mut remarks = String::new();
        for change in changes.iter().filter(|change| is_left_over(change)) {
            if remarks.is_empty() {
                let subject = format!("{} {}", crd.spec.names.kind, from.name);
                remarks = comment("", &format!("No step follows these changes to {subject}."));
                remarks += "# `crdsmith validate` finds the objects that they break:\n";
            }
            let path = change.path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
            remarks += &comment("", &format!("- {path}{}", change.what));
        }
        if proposals.is_empty() && from.name == to.name {
            return self.remarks.push_str(&remarks);
        }
        self.steps += proposals.len();
        self.undecided += proposals.iter().filter(|proposal| proposal.is_undecided()).count();
        let mut text = format!(
            "version: {FORMAT_VERSION}\ntarget:\n  group: {}\n  kind: {}\n  version: {}\n",
            scalar(&crd.spec.group),
            scalar(&crd.spec.names.kind),
            scalar(&from.name)
        );
        if from.name != to.name {
            text += &format!("  toVersion: {}\n", scalar(&to.name));
        }
        text += if proposals.is_empty() { "steps: []\n" } else { "steps:\n" };
        text.extend(proposals.iter().map(Proposal::text));
        self.documents.push(text + &remarks);
    }
}

fn is_left_over(change: &Change) -> bool {
    change.level == Level::Error && change.kind == diff::Kind::Other
}

/// From the version that OLD stores to the one that NEW adds, unless the user says otherwise.
fn version_pair<'a>(
    old: &'a Crd,
    new: &'a Crd,
    versions: Versions<'_>,
) -> Option<(&'a Version, &'a Version)> {
    let from = versions.from.or_else(|| Some(&old.storage_version()?.name))?;
    let added = new.spec.versions.iter().filter(|version| old.version(&version.name).is_none());
    let to = match versions {
        Versions { to: Some(name), .. } => new.version(name),
        Versions { from: Some(_), .. } => new.storage_version(),
        _ => added.max_by_key(|version| version.storage).or_else(|| new.storage_version()),
    };
    // Changes within `from` have a document of their own, which runs first.
    let from = new.version(from).or_else(|| old.version(from))?;
    Some((from, to?)).filter(|(from, to)| from.name != to.name)
}
