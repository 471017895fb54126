//! From two sides to the findings of a review, and to a migration that would settle them.

mod objects;
pub mod plan;
mod render;
mod settle;
mod sides;
mod waiver;

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use rayon::prelude::*;

use self::objects::Checked;
pub use self::sides::{Sides, Source};
use crate::config::Project;
use crate::diff::{Change, witness};
use crate::migrate;

pub struct Review {
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    /// The labels of OLD and NEW.
    pub sides: [String; 2],
    pub crds: usize,
    pub objects: Option<ObjectCounts>,
}

/// A finding that is no change of a CRD: about an object, a migration, a waiver or a file.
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

impl Review {
    /// The level of the gravest finding.
    pub fn level(&self) -> Option<Level> {
        let notes = self.notes.iter().map(|note| note.finding.level);
        self.changes.iter().map(|change| change.level).chain(notes).max()
    }
}

/// Classifies the changes, settles them by the project's migrations, looks for witnesses, judges
/// `objects`, and applies the project's waivers.
pub fn review(
    sides: &Sides,
    project: Option<&Project>,
    objects: &[PathBuf],
    kube: KubeVersion,
) -> Result<Review> {
    let listed = project.map(migrate::listed).transpose()?.unwrap_or_default();
    let (old, new) = (sides.old.by_name(), sides.new.by_name());
    let mut changes = sides.changes();
    let of_crd = |changes: &mut [Change]| -> Vec<Finding> {
        let name = changes[0].crd.as_str();
        let Some((old, new)) = old.get(name).zip(new.get(name)) else { return Vec::new() };
        let warnings = settle::settle(old, new, changes, &listed);
        witness::attach(old, new, changes, kube);
        warnings
    };
    let mut findings: Vec<_> =
        changes.par_chunk_by_mut(|a, b| a.crd == b.crd).flat_map_iter(of_crd).collect();
    sides.locate(&mut changes);

    let checked = (!objects.is_empty())
        .then(|| objects::check(objects, sides, &changes, kube))
        .transpose()?;
    let objects = checked.map(|Checked { findings: found, objects, affected }| {
        findings.extend(found);
        ObjectCounts { affected, checked: objects }
    });
    let mut notes = findings.into_iter().map(Note::from).collect();
    if let Some(project) = project {
        waiver::apply(project, sides, &mut changes, &mut notes);
    }
    let crds = new.len() + old.keys().filter(|name| !new.contains_key(*name)).count();
    let sides = [sides.old.label.clone(), sides.new.label.clone()];
    Ok(Review { changes, notes, sides, crds, objects })
}
