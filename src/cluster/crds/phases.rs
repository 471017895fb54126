//! The CRDs that a run installs, one after another.

use anyhow::Result;
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::migration::{Direction, Migration, Phase, steps_of};
use crdsmith_core::model::{Crd, Version};

use super::contract_note::{ANNOTATION as NOTE, Note};
use super::scale::aim_scale;
use super::served;
use crate::cluster::rules::CRD_PHASE_MISSING;
use crate::cluster::subject::Subject;
use crate::migrate::overlay;

pub struct Phases {
    /// Holds both shapes, and stores the version that the cluster stores now.
    pub expanded: Crd,
    /// Also refuses new use of the old shape.
    pub tombstoned: Crd,
    /// Holds only the new shape.
    pub done: Crd,
}

impl Phases {
    /// The phases on the way to `new`. Old paths take their schemas from `old`, or the cluster.
    pub fn toward(subject: &Subject, new: &Crd, old: Option<&Crd>) -> Result<Self> {
        let live = &subject.installed.crd;
        let mut new = new.clone();
        // The webhook's address is often patched in when the CRD is deployed.
        if new.spec.conversion.is_none() && new.spec.versions.len() > 1 && live.has_webhook() {
            new.spec.conversion.clone_from(&live.spec.conversion);
        }
        let at = |phase| laid(&new, &subject.within, phase, old.or(Some(live)));
        let mut expanded = without_tombstones(at(Phase::Expand)?, &subject.within)?;
        let (mut tombstoned, done) = (at(Phase::Tombstone)?, at(Phase::Done)?);
        // Once `/scale` has left the old path, objects may have too.
        if not_expanded(subject)?.is_none() && scale_moved(live, &subject.within) == *live {
            expanded = scale_moved(&expanded, &subject.within);
        }
        // A CRD that arrives in an earlier phase has had its constraints lifted already.
        let is_final = done == new;
        let stripped = laid(&tombstoned, &subject.within, Phase::Done, None)?;
        let note = Note::text(&subject.within, &done, &stripped)
            .filter(|_| is_final && !subject.within.is_empty());
        for crd in [&mut expanded, &mut tombstoned] {
            crd.metadata.annotations.extend(note.clone().map(|note| (NOTE.into(), note)));
            if let Some(storage) = live.storage_version().filter(|_| !subject.across.is_empty()) {
                store(crd, &storage.name);
                // The conversion is checked by reading both versions.
                let mut stored =
                    crd.spec.versions.iter_mut().filter(|version| version.name == storage.name);
                stored.next().into_iter().for_each(|version| version.served |= storage.served);
            }
        }
        Ok(Self { expanded, tombstoned, done })
    }
}

/// A CRD that was generated in phase `tombstone` would refuse the old controller's writes too early.
/// Tombstones are whatever that phase adds to nodes that have no checks.
fn without_tombstones(mut crd: Crd, migrations: &[Migration]) -> Result<Crd, Failure> {
    let places: Vec<_> = steps_of(migrations)
        .flat_map(|step| [Some(step.path().clone()), step.path().parent()])
        .flatten()
        .collect();
    let mut bare = crd.clone();
    for root in bare.spec.versions.iter_mut().filter_map(Version::root_mut) {
        root.for_each_mut(&mut |node| {
            (node.validations, node.not, node.enum_values) = Default::default()
        });
    }
    let added = laid(&bare, migrations, Phase::Tombstone, None)?;
    for (version, added) in crd.spec.versions.iter_mut().zip(&added.spec.versions) {
        for place in &places {
            let node = version.root_mut().and_then(|root| root.at_mut(place));
            let Some((node, added)) = node.zip(added.root().and_then(|root| root.at(place))) else {
                continue;
            };
            node.validations.retain(|rule| !added.validations.contains(rule));
            node.enum_values.retain(|value| !added.enum_values.contains(value));
            node.not.take_if(|not| Some(&*not) == added.not.as_ref());
        }
    }
    Ok(crd)
}

/// Makes `version` the storage version, if the CRD has it.
fn store(crd: &mut Crd, version: &str) {
    if crd.version(version).is_some() {
        crd.spec.versions.iter_mut().for_each(|one| one.storage = one.name == version);
    }
}

pub fn laid(
    crd: &Crd,
    migrations: &[Migration],
    phase: Phase,
    old: Option<&Crd>,
) -> Result<Crd, Failure> {
    let mut crd = crd.clone();
    let mut lay = |migration| overlay(&mut crd, migration, phase, old);
    match phase {
        Phase::Done => migrations.iter().try_for_each(&mut lay)?,
        _ => migrations.iter().rev().try_for_each(&mut lay)?,
    }
    let mut crd = scale_moved(&crd, migrations);
    for migration in migrations.iter().rev().filter(|_| phase == Phase::Expand) {
        aim_scale(&mut crd, migration, Direction::ReverseLossy);
    }
    Ok(crd)
}

/// The CRD with `/scale` at the place where migrated objects have their replicas.
pub fn scale_moved(crd: &Crd, migrations: &[Migration]) -> Crd {
    let mut crd = crd.clone();
    migrations.iter().for_each(|migration| aim_scale(&mut crd, migration, Direction::Forward));
    crd
}

/// The CRD without its old paths, and whether what they lifted is known to be back.
pub fn contracted(subject: &Subject) -> Result<(Crd, bool)> {
    let live = &subject.installed.crd;
    let note = Note::on(live, &subject.within)?;
    let mut crd = match &subject.new {
        Some(new) => Phases::toward(subject, new, None)?.done,
        None => {
            let tombstoned = laid(live, &subject.within, Phase::Tombstone, None)?;
            let stripped = laid(&tombstoned, &subject.within, Phase::Done, None)?;
            match &note {
                Some(note) => note.restore(&stripped)?,
                None => stripped,
            }
        }
    };
    if note.is_some() {
        crd.metadata.annotations.insert(NOTE.into(), String::new());
    }
    let is_final = |new: &Crd| new.spec.versions == crd.spec.versions;
    let is_exact = subject.new.as_ref().map_or(note.is_some(), is_final);
    Ok((crd, is_exact))
}

/// The cluster's CRD with the schemas that it had `earlier`. The webhook's address and the labels
/// may have changed for good reason, and stay.
pub fn reverted(live: &Crd, earlier: Crd) -> Crd {
    let mut crd = live.clone();
    crd.spec.versions = earlier.spec.versions;
    let note = earlier.metadata.annotations.get(NOTE).cloned();
    crd.metadata.annotations.insert(NOTE.into(), note.unwrap_or_default());
    crd
}

/// Why the cluster's CRD does not hold both shapes.
pub fn not_expanded(subject: &Subject) -> Result<Option<Finding>> {
    Ok(subject.collections()?.iter().find_map(|collection| {
        let schema = subject.installed.crd.version(&collection.version)?.root()?;
        let (path, lack) = served::lack(&subject.within, &collection.version, schema)?;
        let message = format!("the cluster's CRD is not in phase `expand`: it {lack} {path}");
        let help = "pass --crds with the new CRD, or deliver the one that `crdsmith generate` \
                    writes with `phase: expand`";
        let finding = Finding::new(&CRD_PHASE_MISSING, message)
            .crd(subject.name())
            .version(&collection.version);
        Some(finding.path(path.clone()).help(help))
    }))
}

pub fn is_tombstoned(subject: &Subject) -> Result<bool> {
    let live = &subject.installed.crd;
    let has_all = laid(live, &subject.within, Phase::Tombstone, None).is_ok_and(|crd| crd == *live);
    Ok(has_all && not_expanded(subject)?.is_none())
}
