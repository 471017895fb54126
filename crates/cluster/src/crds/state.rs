//! How far a CRD is with each migration. The schema says where it is, and the record where it was.

use std::fmt;

use crdsmith_core::migration::overlay::{overlay, record as open_migrations};
use crdsmith_core::migration::{Container, Effect, Listed, Migration, Phase, Step};
use crdsmith_core::model::{Crd, Schema, SchemaType, version_order};
use crdsmith_core::path::{FieldPath, Segment};
use serde::Serialize;

use super::{served, unrecorded};
use crate::api::Collection;
use crate::object::is_in_metadata;
use crate::record;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrdState {
    /// The CRD cannot hold the new shape yet.
    Pending,
    /// It could, and no longer does.
    RolledBack,
    /// It holds both shapes.
    Expand,
    /// It refuses new use of the old shape, or across versions, no longer stores it.
    Tombstone,
    /// It has only the new shape.
    Done,
}

impl fmt::Display for CrdState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A migration that the user named, or that the cluster knows of.
#[derive(Clone, Debug)]
pub struct Tracked {
    pub migration: Migration,
    pub state: CrdState,
    /// Its phase in the config; `expand` if it came with `-m`.
    pub listed: Option<Phase>,
    pub recorded: Option<Phase>,
    /// Whether this command works on it.
    pub is_selected: bool,
}

impl Tracked {
    pub fn is_cross_version(&self) -> bool {
        self.migration.target.to_version.is_some()
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, CrdState::Expand | CrdState::Tombstone)
    }

    /// Whether a run has seen that no object is left in the old shape.
    pub fn is_verified(&self) -> bool {
        self.recorded >= Some(Phase::Tombstone)
            && matches!(self.state, CrdState::Tombstone | CrdState::Done)
    }

    pub fn is_finished(&self) -> bool {
        self.state == CrdState::Done && self.is_verified()
    }

    pub fn name(&self) -> std::path::Display<'_> {
        self.migration.file.display()
    }
}

/// The `given` migrations among those that the CRD knows of, oldest first.
pub fn track(live: &Crd, given: &[Listed]) -> Result<Vec<Tracked>> {
    let tracked = |migration, listed: Option<Phase>, recorded| Tracked {
        migration,
        state: CrdState::Pending,
        listed,
        recorded,
        is_selected: listed.is_some(),
    };
    let recorded = record::read(live)?;
    let position = |one: &Migration| recorded.iter().position(|old| is_same(&old.migration, one));
    let mut all: Vec<_> = (given.iter())
        .map(|Listed { migration, phase }| {
            tracked(
                migration.clone(),
                Some(*phase),
                position(migration).map(|at| recorded[at].phase),
            )
        })
        .collect();
    let open = open_migrations::read(live).map_err(Error::Invalid)?;
    let delivered = open.iter().map(|one| one.migration.clone());
    let unrecorded =
        delivered.chain(unrecorded::migrations(live)?).map(|migration| (migration, None));
    let others = recorded.iter().map(|one| (one.migration.clone(), Some(one.phase)));
    for (migration, phase) in others.chain(unrecorded) {
        // An edited file takes the place of its earlier text, and a move back that of the move.
        let takes_its_place = |one: &Tracked| {
            let is_new = one.recorded.is_none() && one.listed.is_some();
            let written =
                one.migration.steps.iter().filter_map(Step::destination).filter(|_| is_new);
            let mut paths = one.migration.old_paths().chain(written);
            is_same(&one.migration, &migration)
                || (!one.is_cross_version()
                    && migration.target.to_version.is_none()
                    && migration
                        .target
                        .version
                        .iter()
                        .all(|it| one.migration.target.has_version(it))
                    && paths.any(|path| migration.old_paths().any(|old| old == path)))
        };
        if !all.iter().any(takes_its_place) {
            let own = position(&migration);
            let is_later = |one: &Tracked| {
                one.listed.is_some() && position(&one.migration).is_none_or(|at| Some(at) > own)
            };
            let at = all.iter().position(is_later).unwrap_or(all.len());
            all.insert(at, tracked(migration, None, phase));
        }
    }

    for one in &mut all {
        // A run has seen an old path's default in the cluster, where `generate` may have guessed it.
        let known =
            recorded.iter().map(|it| &it.migration).chain(open.iter().map(|it| &it.migration));
        let own: Vec<_> = known.filter(|it| is_same(it, &one.migration)).collect();
        for (path, default) in own.into_iter().flat_map(|it| it.defaults.clone()) {
            one.migration.defaults.entry(path).or_insert(default);
        }
    }

    let states: Vec<_> = (0..all.len()).map(|at| state(live, &all[at], &all[at + 1..])).collect();
    for (index, one) in all.iter_mut().enumerate() {
        // In a chain, neither end of a step need be left in the schema.
        let is_behind = |state: &Option<CrdState>| {
            matches!(state, Some(CrdState::Pending | CrdState::RolledBack))
        };
        let is_passed = is_called_done(one)
            || one.recorded == Some(Phase::Tombstone)
            || states[index..].iter().any(|it| it.is_some() && !is_behind(it));
        let is_done = is_passed && !states[..index].iter().any(is_behind);
        one.state =
            states[index].unwrap_or(if is_done { CrdState::Done } else { CrdState::Pending });
    }
    Ok(all)
}

pub fn is_same(a: &Migration, b: &Migration) -> bool {
    (&a.target.version, &a.target.to_version) == (&b.target.version, &b.target.to_version)
        && (a.target.to_version.is_some() || a.steps == b.steps)
}

fn is_called_done(one: &Tracked) -> bool {
    [one.listed, one.recorded].contains(&Some(Phase::Done))
}

/// Nothing if the schema has neither the old shape nor the new one.
fn state(live: &Crd, one: &Tracked, later: &[Tracked]) -> Option<CrdState> {
    let (migration, target) = (&one.migration, &one.migration.target);
    // The server lets no CRD drop a version that it stores, so such a rollback hides nothing.
    let was_further = one.recorded.is_some() && !one.is_cross_version();
    let behind = if was_further { CrdState::RolledBack } else { CrdState::Pending };
    let stored = Collection::as_stored(live);
    let own = target.version.as_deref().or(stored.as_ref().map(Collection::version))?;
    let newest = target.to_version.as_deref().unwrap_or(own);
    if live.version(newest).is_none() {
        let is_past =
            live.spec.versions.iter().any(|it| version_order(&it.name) > version_order(newest));
        return Some(if is_past && live.version(own).is_none() { CrdState::Done } else { behind });
    }
    if one.is_cross_version() {
        let is_stored = live.status.iter().flat_map(|it| &it.stored_versions).any(|it| it == own);
        return Some(match live.version(own) {
            None => CrdState::Done,
            Some(_) if is_stored => CrdState::Expand,
            Some(_) => CrdState::Tombstone,
        });
    }

    let root = live.version(own)?.root()?;
    let is_laid = |phase| {
        let mut laid = live.clone();
        overlay(&mut laid, migration, phase, None).is_ok() && laid == *live
    };
    let is_field = |path: &&FieldPath| {
        !path.segments().iter().any(|it| matches!(it, Segment::Index(_) | Segment::Match { .. }))
    };
    let has_old_path = migration.old_paths().filter(is_field).any(|path| root.at(path).is_some());
    let own_steps = || migration.steps.iter().filter(|step| !migration.is_fed(step));
    let takes_two_shapes =
        own_steps().any(|step| step.needs_two_shapes() || step.computes_in_place());
    // A path that a later migration is vacating keeps its oldest schema.
    let is_vacated = |step: &Step| {
        let later = later.iter().flat_map(|it| &it.migration.steps);
        let mut vacating =
            later.filter(|it| it.old_path().is_some_and(|old| old.covers(step.path())));
        vacating.any(|it| match it.destination().filter(|to| !is_in_metadata(to)) {
            Some(to) => root.at(to).is_some(),
            None => one.recorded.is_some(),
        })
    };
    if migration.steps.iter().any(|step| refuses_result(step, root) && !is_vacated(step)) {
        return Some(behind);
    }
    // Expanding takes the type away. With one, the schema may be from before or from after.
    let is_typed = |step: &Step| root.at(step.path()).is_some_and(|it| it.schema_type.is_some());
    if own_steps().any(|step| step.computes_in_place() && is_typed(step)) {
        return has_old_path.then_some(behind);
    }
    if served::unsupported(std::slice::from_ref(migration), own, root).is_some() {
        let mut new_paths = migration.steps.iter().filter_map(Step::new_path);
        let has_new_paths = new_paths.all(|path| root.at(path).is_some());
        return if has_old_path { Some(behind) } else { has_new_paths.then_some(CrdState::Done) };
    }
    Some(match has_old_path || takes_two_shapes {
        false if is_called_done(one) || !is_laid(Phase::Expand) => CrdState::Done,
        _ if is_laid(Phase::Tombstone) => CrdState::Tombstone,
        _ => CrdState::Expand,
    })
}

/// Whether the schema still has the type or the values from before a step that stays in place.
fn refuses_result(step: &Step, root: &Schema) -> bool {
    let Some(node) = root.at(step.path()) else { return false };
    let is_not = |wanted| node.schema_type.is_some() && !node.is(wanted);
    match step.effect() {
        Effect::Reshapes(Container::List) => is_not(SchemaType::Array),
        Effect::Reshapes(Container::Object | Container::Map) => is_not(SchemaType::Object),
        Effect::Replaces(values) => values
            .changes()
            .any(|one| node.enum_values.contains(&one.old) && !node.enum_values.contains(&one.new)),
        Effect::Computes(_) => node.schema_type.as_ref().is_some_and(|it| step.changes_type(it)),
        Effect::Moves { .. } | Effect::Drops | Effect::SetsField | Effect::AddsItem => false,
    }
}
