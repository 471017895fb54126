//! Switches the storage version, migrates the objects, and drops the versions that are left over.

use crdsmith_cluster::Installed;
use crdsmith_cluster::upkeep::{self, Storage};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;

use super::keeper::Keeper;
use super::kind::{Kind, storage_of};
use super::order::{Age, applier};
use super::upgrade::storing;
use super::{Problem, Result};

impl Keeper {
    /// Goes as far as the objects allow, and says whether that is the end.
    pub fn finish_upgrade(&self, kind: &Kind, installed: &mut Installed) -> Result<bool> {
        let is_own = self.age(kind, installed)? == Age::Own && applier(installed).is_none();
        let goal = if is_own { storing(&installed.crd, kind) } else { installed.crd.clone() };
        // First, because migrating moves the managers to the new version.
        for writer in upkeep::old_writers(&self.client, &goal, &kind.migrations)? {
            let message =
                format!("{}; update its manifests before a release drops that", writer.message);
            self.reporter.warn(&self.client, installed, "OldShapeWritten", &message);
        }
        if storage_of(&goal) != kind.storage() {
            return Ok(true);
        }
        let links = upkeep::links(&installed.crd, &self.links(kind, &installed.crd)?, &[]);
        if installed.stored_versions() != [kind.storage()]
            && !self.migrate(kind, installed, &links)?
        {
            return Ok(false);
        }
        let has_old =
            installed.crd.spec.versions.iter().any(|it| kind.crd.version(&it.name).is_none());
        if is_own && has_old { self.drop_old_versions(kind, installed, &links) } else { Ok(true) }
    }

    fn migrate(&self, kind: &Kind, installed: &mut Installed, links: &[Migration]) -> Result<bool> {
        let (client, version) = (&self.client, kind.storage());
        if links.is_empty() && installed.crd.has_webhook() {
            let message = "storage is not migrated, as no migration says how the webhook converts";
            self.reporter.warn(client, installed, "StorageMigrationBlocked", message);
            return Ok(true);
        }
        let is_clear = |installed: &Installed, findings| {
            self.is_clear(installed, "StorageMigrationBlocked", "storage is not migrated", findings)
        };
        let is_switched = storage_of(&installed.crd) == version;
        let goal = if is_switched { installed.crd.clone() } else { storing(&installed.crd, kind) };
        if !is_clear(installed, Storage::new(installed, &goal, links)?.survey(client)?) {
            return Ok(false);
        }
        if !is_switched {
            self.install(kind, installed, goal)?;
        }
        let message = format!("storing every object as {version}");
        self.reporter.did(client, installed, "StorageMigrationStarted", &message);
        if !is_clear(installed, Storage::new(installed, &installed.crd, links)?.migrate(client)?) {
            return Ok(false);
        }
        let before = std::mem::replace(installed, self.read(kind)?);
        before.ensure_current(client)?;
        let message = format!("every object is stored as {version}, and storedVersions says so");
        self.reporter.did(client, installed, "StorageMigrated", &message);
        Ok(true)
    }

    fn drop_old_versions(
        &self,
        kind: &Kind,
        installed: &mut Installed,
        links: &[Migration],
    ) -> Result<bool> {
        let client = &self.client;
        let is_clear = |installed: &Installed, findings| {
            self.is_clear(installed, "VersionKept", "an old version is not dropped", findings)
        };
        let lost = |installed: &Installed| {
            Storage::of_old_versions(installed, links)?.lost_with(client, &kind.crd)
        };
        if !is_clear(installed, lost(installed)?) {
            return Ok(false);
        }
        // Only once it is not served can no write in an old version arrive before the drop.
        let (mut closed, mut dropped) = (installed.crd.clone(), Vec::new());
        for old in closed.spec.versions.iter_mut().filter(|it| kind.crd.version(&it.name).is_none())
        {
            old.served = false;
            dropped.push(old.name.clone());
        }
        let open = installed.crd.clone();
        self.install(kind, installed, closed)?;
        if !is_clear(installed, lost(installed)?) {
            self.install(kind, installed, open)?;
            return Ok(false);
        }
        if !is_clear(
            installed,
            Storage::of_old_versions(installed, links)?.relabel_managers(client)?,
        ) {
            return Ok(false);
        }
        let mut rest = installed.crd.clone();
        rest.spec.versions.retain(|version| !dropped.contains(&version.name));
        let wanted = self.wanted(kind, &rest)?;
        self.install(kind, installed, wanted)?;
        self.reporter.did(
            client,
            installed,
            "VersionDropped",
            &format!("dropped {}", dropped.join(", ")),
        );
        Ok(true)
    }

    fn install(&self, kind: &Kind, installed: &mut Installed, crd: Crd) -> Result<()> {
        let crd = self.stamped(kind, installed, crd)?;
        Ok(installed.replace(&self.client, &crd)?)
    }

    /// Reports the findings, and says whether none is an error.
    fn is_clear(
        &self,
        installed: &Installed,
        reason: &str,
        outcome: &str,
        findings: Vec<Finding>,
    ) -> bool {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(Finding::is_error);
        for warning in warnings.into_iter().map(Problem::of_finding) {
            tracing::warn!(crd = installed.crd.name(), "{warning}");
        }
        let errors: Vec<_> = errors.into_iter().map(Problem::of_finding).collect();
        if !errors.is_empty() {
            self.reporter.objects(&self.client, installed, reason, outcome, &errors);
        }
        errors.is_empty()
    }
}
