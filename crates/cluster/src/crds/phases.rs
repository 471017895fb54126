//! The CRDs that a run installs, one after another.

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::overlay::record::Check;
use crdsmith_core::migration::overlay::{overlay, record as open_migrations, refuse_two_values};
use crdsmith_core::migration::{Direction, Migration, Phase, Step};
use crdsmith_core::model::Crd;

use super::contract_note::{ANNOTATION as NOTE, Note};
use super::layers::{finished, laid, tombstoned, without_tombstones};
use super::scale::{aim_scale, has_same_scale};
use super::{CrdMigration, CrdState, Tracked, served, state};
use crate::Result;
use crate::record;
use crate::rules::{CHECK_LIFTED, CRD_PHASE_MISSING};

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
        let (layers, mut warnings) = fitting(&new, crd_migration.layers());
        warnings.extend(crd_migration.same_version.iter().filter_map(|one| lifted(&new, one)));
        let migrations = migrations_of(layers.iter().copied());
        let at = |phase: fn(&Tracked) -> Phase| {
            let layers = layers.iter().map(|one| (&one.migration, phase(one)));
            let mut crd = laid(&new, layers.clone(), old.or(Some(live)))?;
            let expanding = layers.filter(|(_, phase)| *phase == Phase::Expand);
            let expanding: Vec<_> = expanding.map(|(migration, _)| migration).collect();
            crd = with_live_scale(without_tombstones(crd, &expanding)?, live, &expanding);
            refuse_two_values(&mut crd, &migrations);
            Result::<_>::Ok(crd)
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
        let others = migrations_of(others.into_iter());
        refuse_two_values(&mut crd, &others);
        let note = note_for(&done, &crd, &others)?.filter(|_| is_exact);
        crd.metadata.annotations.insert(NOTE.into(), note.unwrap_or_default());
        write_record(&mut crd, crd_migration, |_| Phase::Done);
        Ok(Self { crd, is_exact, warnings })
    }
}

/// What `new` has, and the CRD will lack for as long as it holds the old shape.
fn lifted(new: &Crd, migration: &Migration) -> Option<Finding> {
    let recorded = open_migrations::read(new).ok()?.into_iter();
    let recorded = recorded.filter(|open| state::is_same(&open.migration, migration));
    let laid = overlay(&mut new.clone(), migration, Phase::Tombstone, None).unwrap_or_default();
    let rules = recorded.flat_map(|open| open.lifted).chain(laid).filter_map(|it| match it.check {
        Check::Rule(rule) => Some(format!("the rule `{rule}`")),
        Check::Alternatives | Check::OneValue => None,
    });
    let new_paths = migration.steps.iter().filter_map(Step::destination);
    let defaults = new_paths.filter(|path| migration.defaults.contains_key(path));
    let all: Vec<_> = defaults.map(|path| format!("the default of {path}")).chain(rules).collect();
    let message =
        format!("until the old shape is dropped, the server does not apply {}", all.join(", or "));
    let help = "read through `migrating_client!`, which fills in defaults, and finish with \
                `crdsmith migrate contract`";
    (!all.is_empty()).then(|| Finding::new(&CHECK_LIFTED, message).crd(new.name()).help(help))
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

    // What `generate` has said of the open migrations has to stay true.
    let read = |crd: &Crd| open_migrations::read(crd).ok().filter(|open| !open.is_empty());
    let Some(mut open) = read(crd).or_else(|| read(&crd_migration.installed.crd)) else { return };
    for one in crd_migration.tracked.iter().filter(|one| one.is_selected) {
        let own = open.iter_mut().filter(|it| state::is_same(&it.migration, &one.migration));
        own.for_each(|open| open.phase = phase(one).max(present_phase(one)));
    }
    open.retain(|one| one.phase != Phase::Done);
    open_migrations::write(crd, &open);
    crd.metadata.annotations.entry(open_migrations::ANNOTATION.into()).or_default();
}

/// The cluster's CRD as it is, with a record that the selected migrations have begun there. A
/// rollback by whoever delivers the CRD leaves that record, and is then seen as one.
pub fn recorded(crd_migration: &CrdMigration) -> Crd {
    let mut crd = crd_migration.installed.crd.clone();
    let entries = crd_migration.tracked.iter().filter_map(|one| {
        let has_begun = one.is_selected && !one.is_cross_version() && one.is_under_way();
        Some((&one.migration, one.recorded.or(has_begun.then_some(Phase::Expand))?))
    });
    record::write(&mut crd, entries);
    crd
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
    for key in [NOTE, record::ANNOTATION, open_migrations::ANNOTATION, super::senders::ANNOTATION] {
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
