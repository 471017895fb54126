//! One CRD of the cluster, with the migrations that are for it.

use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::migration::{Listed, Migration, Phase, Step, learn_defaults, steps_of};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;

use super::emptied::Emptied;
use super::{CrdState, Tracked, discover, state};
use crate::access::Installed;
use crate::api::{Client, Collection, Writes, permissions};
use crate::object::is_in_status;
use crate::rules::{CLUSTER_BEHIND, CRD_ROLLED_BACK};
use crate::{Error, Result};

/// What a command was asked to work on.
pub struct Scope<'a> {
    pub migrations: &'a [Listed],
    /// The CRDs that they lead to.
    pub new: Option<&'a [Crd]>,
    /// Hidden values at these paths are given up.
    pub erasable: &'a [FieldPath],
    pub apply: bool,
}

pub struct CrdMigration {
    pub installed: Installed,
    /// Every migration that the user or the cluster names, oldest first.
    pub tracked: Vec<Tracked>,
    /// The selected migrations within one version.
    pub same_version: Vec<Migration>,
    /// The selected migrations from one version to another.
    pub cross_version: Vec<Migration>,
    /// The CRD that the migrations lead to, if the run was given one.
    pub new: Option<Crd>,
    pub erasable: Vec<FieldPath>,
    pub emptied: Emptied,
}

impl CrdMigration {
    pub fn of(installed: Installed, migrations: &[Listed], scope: &Scope<'_>) -> Result<Self> {
        let name = installed.crd.name();
        let find = |crds: &[Crd]| {
            let crd = crds.iter().find(|crd| crd.name() == name).cloned();
            crd.ok_or_else(|| Error::NewCrdMissing(name.to_owned()))
        };
        let new = scope.new.map(find).transpose()?;
        let mut tracked = state::track(&installed.crd, migrations)?;
        let all = tracked.iter_mut().map(|one| &mut one.migration);
        learn_defaults(all, new.as_ref().unwrap_or(&installed.crd), Some(&installed.crd));
        let is_erasable = |path: &FieldPath| scope.erasable.iter().any(|given| given.covers(path));
        tracked.retain(|one| {
            let mut new_paths = one.migration.steps.iter().filter_map(Step::new_path).peekable();
            let is_given_up = new_paths.peek().is_some() && new_paths.all(is_erasable);
            one.is_selected || one.state != CrdState::RolledBack || !is_given_up
        });
        let (same_version, cross_version, erasable) =
            (Vec::new(), Vec::new(), scope.erasable.to_vec());
        let emptied = Emptied::on(&installed.crd)?;
        let mut crd_migration =
            Self { installed, tracked, same_version, cross_version, new, erasable, emptied };
        // Nothing is left to do for a version that is gone.
        let live = crd_migration.installed.crd.clone();
        crd_migration.select(|one| {
            let mut version = one.migration.target.version.iter();
            one.is_cross_version()
                || one.state != CrdState::Done
                || version.all(|it| live.version(it).is_some())
        });
        Ok(crd_migration)
    }

    /// Narrows the migrations that the command works on.
    pub fn select(&mut self, keep: impl Fn(&Tracked) -> bool) {
        self.tracked.iter_mut().for_each(|one| one.is_selected &= keep(one));
        let selected = self.tracked.iter().filter(|one| one.is_selected);
        (self.cross_version, self.same_version) = (selected.map(|one| one.migration.clone()))
            .partition(|migration| migration.target.to_version.is_some());
    }

    /// The CRDs in `scope`, and the permissions that are missing for them. Those end a run that would
    /// apply, and are warnings in a plan. `select` narrows a CRD's migrations, or drops the CRD.
    pub fn find(
        client: &Client,
        scope: &Scope<'_>,
        select: impl Fn(&mut Self) -> bool,
        writes: impl Fn(Writes) -> Writes,
    ) -> Result<(Vec<Self>, Vec<Finding>)> {
        let (mut crd_migrations, mut denied, mut unread) = (Vec::new(), Vec::new(), None);
        let is_done = |all: &[Listed]| all.iter().all(|listed| listed.phase == Phase::Done);
        for (name, migrations) in discover::crd_names(client, scope.migrations)? {
            let mut needed =
                Writes { objects: true, crd: scope.new.is_some(), ..Writes::default() };
            match Installed::read(client, &name) {
                Ok(installed) => {
                    let mut crd_migration = Self::of(installed, &migrations, scope)?;
                    if !select(&mut crd_migration) {
                        continue;
                    }
                    let mut versions = crd_migration.installed.crd.spec.versions.iter();
                    needed.status = versions.any(|version| version.has_status_subresource())
                        && steps_of(&crd_migration.same_version)
                            .flat_map(Step::paths)
                            .any(is_in_status);
                    needed.stored_versions = !crd_migration.cross_version.is_empty();
                    crd_migrations.push(crd_migration);
                }
                // An account need not see a kind that this release does not migrate.
                Err(_) if is_done(&migrations) && !is_done(scope.migrations) && !needed.crd => {
                    continue;
                }
                Err(error) => unread = Some(error),
            }
            denied.extend(permissions::missing(client, &name, writes(needed))?);
        }
        if !denied.is_empty() && (scope.apply || unread.is_some()) {
            return Err(Failure(denied).into());
        }
        let warnings = denied.into_iter().map(|finding| finding.level(Level::Warning)).collect();
        unread.map_or(Ok((crd_migrations, warnings)), Err)
    }

    pub fn name(&self) -> &str {
        self.installed.crd.name()
    }

    /// The migrations that shape the CRDs of a run: its own, and others that are under way.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Tracked> {
        self.tracked
            .iter()
            .filter(|one| !one.is_cross_version() && (one.is_selected || one.is_under_way()))
    }

    /// The versions in which objects are rewritten.
    pub fn collections(&self) -> Result<Vec<Collection>> {
        let crd = &self.installed.crd;
        let mut collections: Vec<Collection> = Vec::new();
        for migration in &self.same_version {
            let version = migration.target.version.as_deref();
            let found = version
                .map_or_else(|| Collection::as_stored(crd), |name| Collection::served(crd, name));
            let mut found = found.ok_or_else(|| {
                let (version, file) = (version.unwrap_or("at all"), migration.file.display());
                Error::Invalid(format!(
                    "the cluster's {} serves no version {version}, which {file} is for; if an \
                     earlier migration leads there, run that one alone first, with -m and its \
                     release's --crds",
                    self.name()
                ))
            })?;
            let next = self.new.as_ref().and_then(|new| new.version(found.version()));
            found.has_status =
                next.map_or(found.has_status, |version| version.has_status_subresource());
            if collections.iter().all(|known| known.version() != found.version()) {
                collections.push(found);
            }
        }
        Ok(collections)
    }

    pub fn as_stored(&self) -> Result<Collection> {
        Collection::as_stored(&self.installed.crd).ok_or_else(|| {
            let fault = "serves no version, so nothing can read its objects";
            Error::Invalid(format!("the cluster's {} {fault}", self.name()))
        })
    }

    /// Migrations that the CRD has gone back on, or has missed although the config calls them done.
    pub fn out_of_step(&self) -> Vec<Finding> {
        let help = "stop the controller if the CRD hides values, and run `crdsmith migrate cluster \
                    --crds PATH --apply` with this migration and the newest CRD";
        let finding = |one: &Tracked| {
            let (name, is_repaired) = (one.name(), one.is_selected && self.new.is_some());
            let finding = if one.state == CrdState::RolledBack {
                let message = format!(
                    "the CRD has been rolled back to before {name}, so it hides migrated values, \
                     and the next write to an object erases them"
                );
                let finding = Finding::new(&CRD_ROLLED_BACK, message);
                finding.level(if is_repaired { Level::Warning } else { Level::Error })
            } else if one.state == CrdState::Pending
                && one.listed == Some(Phase::Done)
                && !is_repaired
            {
                let message = format!("the cluster has not been through {name}, which is `done`");
                Finding::new(&CLUSTER_BEHIND, message)
            } else {
                return None;
            };
            Some(finding.crd(self.name()).help(help))
        };
        self.tracked.iter().filter_map(finding).collect()
    }
}
