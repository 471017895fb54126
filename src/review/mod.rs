//! From two sides to the findings of a review, and to a migration that would settle them.

mod conventions;
mod embedded;
mod objects;
mod offer;
mod optional_reads;
mod policy;
mod release;
mod render;
mod settle;
mod sides;
mod waiver;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::apiserver::lint;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Listed;
use crdsmith_core::model::Crd;
use crdsmith_diff::rules::KUBERNETES_TYPE_UPDATED;
use crdsmith_diff::{Change, access, compare, new_api, witness};
use rayon::prelude::*;

use self::objects::Checked;
use self::release::History;
#[cfg(feature = "rehearse")]
pub use self::sides::Side;
pub use self::sides::{Checkout, Sides, Source};
use crate::config::{self, Policy, Project};
use crate::embedded::recognize;
use crate::migrate;

pub struct Review<'a> {
    pub sides: &'a Sides,
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    pub objects: Option<ObjectCounts>,
    /// The file that waivers go in.
    config_file: String,
}

#[derive(Default)]
pub struct Options<'a> {
    /// Files of objects to judge under both sides.
    pub objects: &'a [PathBuf],
    /// Applies the API conventions even if the config does not.
    pub conventions: bool,
    pub kube: KubeVersion,
}

/// A finding that is no change of a CRD: about an object, a convention, a migration or a waiver.
#[derive(serde::Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub finding: Finding,
    /// The reason of the waiver that accepts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<String>,
}

impl From<Finding> for Note {
    fn from(finding: Finding) -> Self {
        Self { finding, waived: None }
    }
}

/// Of the objects of `--objects` whose kind OLD defines.
#[derive(Clone, Copy, serde::Serialize)]
pub struct ObjectCounts {
    affected: usize,
    checked: usize,
}

impl Review<'_> {
    /// The level of the most severe finding.
    pub fn level(&self) -> Option<Level> {
        let notes = self.notes.iter().map(|note| note.finding.level);
        self.changes.iter().map(|change| change.level).chain(notes).max()
    }
}

/// Classifies the changes, compares them with the release, judges objects, and applies waivers.
pub fn review<'a>(
    sides: &'a Sides,
    project: Option<&Project>,
    options: &Options<'_>,
) -> Result<Review<'a>> {
    let config = project.map(|project| &project.config);
    let mut lint = config.map(|config| config.lint.clone()).unwrap_or_default();
    lint.conventions |= options.conventions;
    let assessor = Assessor {
        listed: &project.map(migrate::listed).transpose()?.unwrap_or_default(),
        policy: &config.map(|config| config.diff.clone()).unwrap_or_default(),
        lint: &lint,
        has_release: sides.released.is_some(),
        kube: options.kube,
    };
    let (old, new) = (sides.old.by_name(), sides.new.by_name());
    let released = sides.released.as_ref().map_or_else(|| old.clone(), |side| side.by_name());
    let names: BTreeSet<_> = old.keys().chain(new.keys()).copied().collect();
    let of_crd = |name: &str| {
        let [released, old, new] = [&released, &old, &new].map(|side| side.get(name).copied());
        assessor.review(History { released, old, new })
    };
    let (changes, findings): (Vec<_>, Vec<_>) = names.into_par_iter().map(of_crd).collect();
    let mut changes: Vec<_> = changes.into_iter().flatten().collect();
    let mut findings = findings.concat();
    sides.locate(&mut changes, &mut findings);
    if let (Some(old), Some(new)) = (&sides.old.access, &sides.new.access) {
        let mut found = access::compare(old, new);
        found.iter_mut().for_each(|change| assessor.policy.apply(change, None));
        changes.extend(found);
    }

    let checked = (!options.objects.is_empty())
        .then(|| objects::check(options.objects, sides, &changes, options.kube))
        .transpose()?;
    let objects = checked.map(|Checked { findings: found, objects, affected }| {
        findings.extend(found);
        ObjectCounts { affected, checked: objects }
    });
    let mut notes = findings.into_iter().map(Note::from).collect();
    let policy = assessor.policy;
    policy.apply_to_notes(&mut notes);
    if let Some(project) = project {
        let judged = notes.len();
        waiver::apply(project, sides, &mut changes, &mut notes);
        let mut unused = notes.split_off(judged);
        policy.apply_to_notes(&mut unused);
        notes.extend(unused);
    }
    let hides_updates = policy.is_off(&KUBERNETES_TYPE_UPDATED);
    changes
        .retain(|it| !(policy.is_off(it.rule) || (hides_updates && it.kubernetes_field.is_some())));
    changes.iter_mut().enumerate().for_each(|(index, change)| change.index = index);
    let config_file = project.map_or(config::FILE_NAME.into(), |it| it.file.display().to_string());
    Ok(Review { sides, changes, notes, objects, config_file })
}

/// What decides how much a change matters.
struct Assessor<'a> {
    listed: &'a [Listed],
    policy: &'a Policy,
    lint: &'a lint::Settings,
    has_release: bool,
    kube: KubeVersion,
}

impl Assessor<'_> {
    /// One CRD's changes, and the findings that come with them.
    fn review(&self, history: History<'_>) -> (Vec<Change>, Vec<Finding>) {
        let History { released, old, new } = history;
        let mut changes = compare(old, new);
        if changes.is_empty() {
            return Default::default();
        }
        let mut findings = self.settle(old, new, &mut changes);
        self.weigh(old, new, &mut changes);
        if self.has_release && released != old {
            findings = release::judge(self, history, &mut changes);
        }
        if let Some(released) = released {
            changes.extend(self.policy.skipped_deprecations(&changes, released));
        }
        if let Some(new) = new {
            list_new_fields(&mut changes, old, new);
            findings.extend(conventions::check(&changes, old, new, self.lint));
            let mut reads = optional_reads::check(old, new);
            reads.iter_mut().for_each(|read| self.policy.apply(read, old.or(Some(new))));
            changes.extend(reads);
        }
        (changes, findings)
    }

    /// Lowers what the project's migrations account for, and gives the warnings about those.
    fn settle(&self, old: Option<&Crd>, new: Option<&Crd>, changes: &mut [Change]) -> Vec<Finding> {
        let sides = old.zip(new);
        sides.map(|(old, new)| settle::settle(old, new, changes, self.listed)).unwrap_or_default()
    }

    /// Gives changes their witnesses, and with those and the policy their levels.
    fn weigh(&self, old: Option<&Crd>, new: Option<&Crd>, changes: &mut [Change]) {
        if let Some((old, new)) = old.zip(new) {
            witness::attach(old, new, changes, self.kube);
        }
        for change in changes {
            let root = || new?.version(change.version.as_ref()?)?.root();
            change.kubernetes_field = root().and_then(|root| embedded::updated_field(change, root));
            self.policy.apply(change, old.or(new));
        }
    }
}

fn list_new_fields(changes: &mut [Change], old: Option<&Crd>, new: &Crd) {
    let moves: Vec<_> = changes
        .iter()
        .filter_map(|it| Some((it.version.clone(), it.moved_to()?.clone())))
        .collect();
    for change in changes {
        let Some((version, path)) = new_api::root(change, old, new) else { continue };
        let inside = moves
            .iter()
            .filter(|(version, to)| *version == change.version && to.starts_with(&path));
        let moved_in: Vec<_> = inside.map(|(_, to)| to).collect();
        if let Some(root) = version.root() {
            change.fields = new_api::fields(root, &path, &moved_in, recognize);
        }
    }
}
