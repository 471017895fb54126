//! The CRDs that a run installs, one after another.

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::overlay::overlay;
use crdsmith_core::migration::{Direction, Migration, Phase};
use crdsmith_core::model::Crd;

use super::contract_note::{ANNOTATION as NOTE, Note};
use super::layers::{finished, laid, tombstoned, without_tombstones};
use super::scale::{aim_scale, has_same_scale};
use super::{CrdMigration, CrdState, Tracked, record, served};
use crate::Result;
use crate::rules::CRD_PHASE_MISSING;

pub struct Phases {
    /// Holds both shapes, and stores the version that the cluster stores now.
    pub expanded: Crd,
    /// Also refuses new use of the old shape.
    pub tombstoned: Crd,
    /// Holds only the new shape.
    pub done: Crd,
    pub warnings: Vec<Finding>,
}

impl Phases {
    /// The phases on the way to `new`. Old paths take their schemas from `old`, or the cluster.
    /// Other migrations that are under way stay as they are.
    pub fn toward(crd_migration: &CrdMigration, new: &Crd, old: Option<&Crd>) -> Result<Self> {
        let (live, new) = (&crd_migration.installed.crd, with_live_webhook(crd_migration, new));
        let (layers, warnings) = fitting(&new, crd_migration.layers());
        let migrations = migrations_of(layers.iter().copied());
        let at = |phase: fn(&Tracked) -> Phase| {
            let layers = layers.iter().map(|one| (&one.migration, phase(one)));
            let crd = laid(&new, layers.clone(), old.or(Some(live)))?;
            let expanding = layers.filter(|(_, phase)| *phase == Phase::Expand);
            let expanding: Vec<_> = expanding.map(|(migration, _)| migration).collect();
            Result::<_>::Ok(with_live_scale(without_tombstones(crd, &expanding)?, live, &expanding))
        };
        let mut expanded = at(present_phase)?;
        let mut tombstoned =
            at(|one| if one.is_selected { Phase::Tombstone } else { present_phase(one) })?;
        let done = finished(&new, &migrations);
        // A CRD that arrives in an earlier phase has had its constraints lifted already.
        let note = note_for(&done, &tombstoned, &migrations)?.filter(|_| done == new);
        write_record(&mut expanded, crd_migration, |one| match one.recorded {
            Some(phase) if one.is_verified() && one.state == CrdState::Tombstone => phase,
            _ => Phase::Expand,
        });
        write_record(&mut tombstoned, crd_migration, |one| match one.is_cross_version() {
            true => Phase::Expand,
            false => Phase::Tombstone,
        });
        for crd in [&mut expanded, &mut tombstoned] {
            crd.metadata.annotations.extend(note.clone().map(|note| (NOTE.into(), note)));
            if let Some(storage) =
                live.storage_version().filter(|_| !crd_migration.cross_version.is_empty())
            {
                store(crd, &storage.name);
                // The conversion is checked by reading both versions.
                let mut stored =
                    crd.spec.versions.iter_mut().filter(|version| version.name == storage.name);
                stored.next().into_iter().for_each(|version| version.served |= storage.served);
            }
        }
        Ok(Self { expanded, tombstoned, done, warnings })
    }
}

/// The CRD without the old paths of the selected migrations.
pub struct Contracted {
    pub crd: Crd,
    /// Whether the defaults and constraints that were lifted are known to be back.
    pub is_exact: bool,
    pub warnings: Vec<Finding>,
}

impl Contracted {
    pub fn of(crd_migration: &CrdMigration) -> Result<Self> {
        let live = &crd_migration.installed.crd;
        let known = migrations_of(crd_migration.layers());
        let under_way = migrations_of(crd_migration.layers().filter(|one| one.is_under_way()));
        let (done, is_exact) = if let Some(new) = &crd_migration.new {
            let done = Phases::toward(crd_migration, new, None)?.done;
            let is_final = done.spec.versions == new.spec.versions;
            (done, is_final)
        } else {
            // This fails for a CRD that lacks a new path.
            tombstoned(
                live,
                &migrations_of(crd_migration.layers().filter(|it| it.state != CrdState::Done)),
            )?;
            let stripped = finished(&tombstoned(live, &under_way)?, &known);
            match Note::on(live)?.filter(|note| note.is_for(&under_way, &known)) {
                Some(note) if !under_way.is_empty() => (note.restore(&stripped)?, true),
                _ => (stripped, under_way.is_empty()),
            }
        };

        let (others, warnings) =
            fitting(&done, crd_migration.layers().filter(|one| !one.is_selected));
        let layers = others.iter().map(|one| (&one.migration, present_phase(one)));
        let expanding =
            migrations_of(others.iter().copied().filter(|it| it.state == CrdState::Expand));
        let mut crd = with_live_scale(laid(&done, layers, Some(live))?, live, &expanding);
        let note = note_for(&done, &crd, &migrations_of(others.into_iter()))?.filter(|_| is_exact);
        crd.metadata.annotations.insert(NOTE.into(), note.unwrap_or_default());
        write_record(&mut crd, crd_migration, |_| Phase::Done);
        Ok(Self { crd, is_exact, warnings })
    }
}

fn migrations_of<'a>(tracked: impl Iterator<Item = &'a Tracked>) -> Vec<&'a Migration> {
    tracked.map(|one| &one.migration).collect()
}

/// A run never takes a tombstone away to expand.
fn present_phase(one: &Tracked) -> Phase {
    if one.state == CrdState::Tombstone { Phase::Tombstone } else { Phase::Expand }
}

/// Leaves out, with a warning, other migrations whose new path `crd` no longer has.
fn fitting<'a>(
    crd: &Crd,
    layers: impl DoubleEndedIterator<Item = &'a Tracked>,
) -> (Vec<&'a Tracked>, Vec<Finding>) {
    let (mut trial, mut fitting, mut warnings) = (crd.clone(), Vec::new(), Vec::new());
    for one in layers.rev() {
        if overlay(&mut trial, &one.migration, Phase::Expand, None).is_ok() || one.is_selected {
            fitting.insert(0, one);
        } else if one.migration.old_paths().next().is_some() {
            let message = format!(
                "the old paths and tombstones of {} go too, since the CRD no longer has its new paths",
                one.name()
            );
            let finding = Finding::new(&CRD_PHASE_MISSING, message).level(Level::Warning);
            warnings.push(finding.crd(crd.name()).help("make sure that no client sends them"));
        }
    }
    (fitting, warnings)
}

/// The note that leads back to `done` from `crd`, which has `migrations` laid over it.
fn note_for(done: &Crd, crd: &Crd, migrations: &[&Migration]) -> Result<Option<String>> {
    let stripped = finished(&tombstoned(crd, migrations)?, migrations);
    Ok(Note::text(migrations, done, &stripped).filter(|_| !migrations.is_empty()))
}

/// Records the selected migrations in `phase`, and the others as they were.
fn write_record(crd: &mut Crd, crd_migration: &CrdMigration, phase: impl Fn(&Tracked) -> Phase) {
    let entries = crd_migration.tracked.iter().filter_map(|one| {
        Some((&one.migration, if one.is_selected { phase(one) } else { one.recorded? }))
    });
    record::write(crd, entries);
}

/// The webhook's address is often patched in when the CRD is deployed.
fn with_live_webhook(crd_migration: &CrdMigration, new: &Crd) -> Crd {
    let (live, mut new) = (&crd_migration.installed.crd, new.clone());
    if new.spec.conversion.is_none() && new.spec.versions.len() > 1 && live.has_webhook() {
        new.spec.conversion.clone_from(&live.spec.conversion);
    }
    new
}

/// Takes `/scale` back along these migrations, to where the cluster has it.
fn with_live_scale(mut crd: Crd, live: &Crd, expanding: &[&Migration]) -> Crd {
    for migration in expanding.iter().rev() {
        if !has_same_scale(&crd, live) {
            aim_scale(&mut crd, migration, Direction::ReverseLossy);
        }
    }
    crd
}

/// Makes `version` the storage version, if the CRD has it.
fn store(crd: &mut Crd, version: &str) {
    if crd.version(version).is_some() {
        crd.spec.versions.iter_mut().for_each(|one| one.storage = one.name == version);
    }
}

/// The cluster's CRD with the schemas and our annotations as they were `earlier`. The webhook's
/// address and the labels may have changed for good reason, and stay.
pub fn reverted(live: &Crd, mut earlier: Crd) -> Crd {
    let mut crd = live.clone();
    crd.spec.versions = earlier.spec.versions;
    for key in [NOTE, record::ANNOTATION] {
        let text = earlier.metadata.annotations.remove(key);
        crd.metadata.annotations.insert(key.into(), text.unwrap_or_default());
    }
    crd
}

/// Why the cluster's CRD does not hold both shapes.
pub fn not_expanded(crd_migration: &CrdMigration) -> Result<Option<Finding>> {
    Ok(crd_migration.collections()?.iter().find_map(|collection| {
        let schema = crd_migration.installed.crd.version(collection.version())?.root()?;
        let (path, fault) =
            served::unsupported(&crd_migration.same_version, collection.version(), schema)?;
        let message = format!("the cluster's CRD is not in phase `expand`: it {fault} {path}");
        let help = "pass --crds with the new CRD, or deliver the one that `crdsmith generate` \
                    writes with `phase: expand`";
        let finding = Finding::new(&CRD_PHASE_MISSING, message)
            .crd(crd_migration.name())
            .version(collection.version());
        Some(finding.path(path.clone()).help(help))
    }))
}
