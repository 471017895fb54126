//! From two sides to the findings of a review, and to a migration that would settle them.

mod objects;
pub mod plan;
mod render;
mod settle;
mod sides;
mod waiver;

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use rayon::prelude::*;

use self::objects::Checked;
pub use self::sides::{Sides, Source};
use crate::config::Project;
use crate::diff::change::{Change, Kind};
use crate::diff::part::Part;
use crate::diff::witness::{self, Witness};
use crate::migrate;

pub struct Review {
    pub findings: Vec<Finding>,
    /// The labels of OLD and NEW.
    pub sides: [String; 2],
    pub crds: usize,
    /// With `--objects`, how many are affected, and of how many.
    pub objects: Option<(usize, usize)>,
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
    let locate = sides.locator();
    let mut changes = sides.changes();
    let of_crd = |changes: &mut [Change]| -> Vec<Finding> {
        let name = changes[0].crd.as_str();
        let Some((old, new)) = old.get(name).zip(new.get(name)) else {
            return changes.iter().map(|change| locate(change.finding())).collect();
        };
        let warnings = settle::settle(old, new, changes, &listed);
        let witnesses = witness::for_changes(old, new, changes, kube);
        let finding = |(change, witness): (&Change, _)| {
            let mut finding = with_witness(change, witness);
            // A moved field's lines are at its new path.
            if let Kind::Moved { to, .. } = &change.kind {
                finding.path = Some(to.clone());
            }
            Finding { path: change.path.clone(), ..locate(finding) }
        };
        changes.iter().zip(witnesses).map(finding).chain(warnings).collect()
    };
    let mut findings: Vec<_> =
        changes.par_chunk_by_mut(|a, b| a.crd == b.crd).flat_map_iter(of_crd).collect();

    let checked = (!objects.is_empty())
        .then(|| objects::check(objects, sides, &changes, kube))
        .transpose()?;
    let objects = checked.map(|Checked { findings: found, objects, affected }| {
        findings.extend(found);
        (affected, objects)
    });
    if let Some(project) = project {
        waiver::apply(project, sides, &mut findings);
    }
    let crds = new.len() + old.keys().filter(|name| !new.contains_key(*name)).count();
    Ok(Review {
        findings,
        sides: [sides.old.label.clone(), sides.new.label.clone()],
        crds,
        objects,
    })
}

/// A witness turns a suspicion into a certainty.
fn with_witness(change: &Change, witness: Option<Witness>) -> Finding {
    let Some(Witness { object, before }) = witness else { return change.finding() };
    let mut change = change.clone();
    if change.is_suspicion {
        let part = change.path.as_ref().map_or(Part::Spec, Part::of);
        let (writes, were) =
            if before.is_some() { ("updates", "allowed") } else { (part.writes(), "valid") };
        change.effect = format!("validation tightened, and {writes} that were {were} are refused");
        change.level = part.level_of_refusal();
    }
    let finding = change.finding();
    match before {
        Some(before) => {
            finding.with("witnessUpdate", serde_json::json!({"from": before, "to": object}))
        }
        None => finding.with("witness", object),
    }
}
