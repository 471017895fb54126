//! Takes one installed CRD to where this release can run with it.

use crdsmith_cluster::Installed;
use crdsmith_cluster::upkeep::{self, Storage};
use crdsmith_core::conversion::{Converter, ErrorKind};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::migration::overlay::record::ANNOTATION as OPEN_MIGRATIONS;
use crdsmith_core::model::{Crd, Version};

use super::check::{fix, no_webhook};
use super::keeper::Keeper;
use super::kind::{Kind, storage_of};
use super::order::{Age, applier, tool};
use super::stamp::{self, Stamp};
use super::{Error, Problem, Result};

impl Keeper {
    /// All that has to happen before the first reconcile.
    pub fn prepare(&self, kind: &Kind) -> Result<()> {
        self.retrying(|| {
            let mut installed = match self.read(kind) {
                Err(Error::CrdMissing { .. }) if self.may("create", kind)? => self.create(kind)?,
                found => found?,
            };
            // The proof reads objects, which may take conversion.
            let outcome = (self.convert_for(kind, &mut installed, true))
                .and_then(|()| self.bring_up(kind, &mut installed, true));
            outcome.inspect_err(|error| self.report(&installed, error))
        })
    }

    fn create(&self, kind: &Kind) -> Result<Installed> {
        upkeep::create(&self.client, &self.wanted(kind, &Crd::default())?)?;
        let installed = self.read(kind)?;
        self.reporter.did(&self.client, &installed, "CrdInstalled", "installed the CRD");
        Ok(installed)
    }

    /// Upgrades a CRD that is older or has lost its webhook, and checks any other.
    pub fn bring_up(
        &self,
        kind: &Kind,
        installed: &mut Installed,
        is_starting: bool,
    ) -> Result<()> {
        let age = self.age(kind, installed)?;
        let lacks_webhook = !installed.crd.has_webhook() && {
            let links = upkeep::links(&installed.crd, &self.links(kind, &installed.crd)?, &[]);
            links.iter().any(|link| !link.steps.is_empty())
        };
        // Later, a half-written CRD is a write under way.
        let is_damaged = (is_starting && installed.is_half_written()) || lacks_webhook;
        let is_behind = age == Age::Older || (age == Age::Own && is_damaged);
        // A tool that undoes an upgrade in spite of a hand-over would do so again at once.
        let rival = if is_starting { applier(installed) } else { tool(installed) };
        if is_behind && rival.is_none() && self.may("update", kind)? {
            return self.upgrade(kind, installed);
        }
        match age {
            Age::Own if is_starting && !is_established(installed) => {
                upkeep::wait_until_served(&self.client, &installed.crd)?
            }
            Age::Newer if is_starting => {
                tracing::info!(crd = kind.name(), "the installed CRD is newer, and stays")
            }
            _ => {}
        }
        self.warn_of_misfits(kind, installed, age)?;
        if lacks_webhook {
            let (crd, fix) = (kind.name().to_owned(), fix(installed, age));
            return Err(Error::CrdMismatch { problems: vec![no_webhook(&crd)], crd, fix });
        }
        Ok(())
    }

    fn upgrade(&self, kind: &Kind, installed: &mut Installed) -> Result<()> {
        let (client, before) = (&self.client, installed.crd.clone());
        let wanted = self.wanted(kind, &before)?;
        let (wanted, links) = (self.stamped(kind, installed, wanted)?, self.links(kind, &before)?);
        let mut findings = upkeep::endangered_by(client, installed, &wanted, &kind.migrations)?;
        let links = upkeep::links(&wanted, &links, &[]);
        let mut stored = installed.stored_versions().iter();
        let is_catching_up = stored.any(|version| kind.crd.version(version).is_none());
        let has_new_version =
            wanted.spec.versions.iter().any(|it| before.version(&it.name).is_none());
        if wanted.has_webhook() && !links.is_empty() {
            if has_new_version || is_catching_up {
                let storage = Storage::new(installed, &storing(&wanted, kind), &links)?;
                findings.extend(storage.unconvertible(client, is_catching_up)?);
            }
            refuse(kind, &findings)?;
            self.conversion.serve(client, &wanted, &links)?;
        }
        refuse(kind, &findings)?;
        installed.replace(client, &wanted)?;
        upkeep::wait_until_served(client, &installed.crd)?;
        if installed.crd.spec != before.spec {
            let message = format!("upgraded the CRD to that of release {}", self.release);
            self.reporter.did(client, installed, "CrdUpgraded", &message);
        }
        Ok(())
    }

    /// This release's CRD as it can take the place of `live`. Old versions stay, and so does the
    /// storage version behind a webhook, until the objects are ready.
    pub fn wanted(&self, kind: &Kind, live: &Crd) -> Result<Crd> {
        let mut crd = kind.crd.clone();
        let dropped = live.spec.versions.iter().filter(|it| kind.crd.version(&it.name).is_none());
        crd.spec.versions.extend(dropped.map(|old| Version { storage: false, ..old.clone() }));
        let links = upkeep::links(&crd, &self.known_links(kind, live, false)?, &[]);
        keep_old_versions(&mut crd, kind, live, &links)?;
        let has_steps = links.iter().any(|link| !link.steps.is_empty());
        if !links.is_empty() && (has_steps || crd.has_webhook() || live.has_webhook()) {
            // That makes the certificate. A running converter waits for the proof.
            if !self.conversion.serves(kind.name()) {
                self.conversion.serve(&self.client, &crd, &links)?;
            }
            crd.spec.conversion = Some(self.conversion.stanza(self.conversion.bundle(&crd)));
            if let Some(stored) = live.storage_version() {
                for version in &mut crd.spec.versions {
                    version.storage = version.name == stored.name;
                    version.served |= version.storage && stored.served;
                }
            }
        } else if crd.spec.versions.len() == 1 {
            crd.spec.conversion = None;
        } else if live.has_webhook() && (crd.has_webhook() || crd.spec.conversion.is_none()) {
            // Someone else's webhook, whose address is often patched in.
            crd.spec.conversion.clone_from(&live.spec.conversion);
        }
        if !live.name().is_empty() {
            upkeep::record_links(&mut crd, live, &links)?;
            // An empty annotation of ours is taken off.
            crd.metadata.annotations.entry(OPEN_MIGRATIONS.into()).or_default();
        }
        Ok(crd)
    }

    /// Also has the server try the CRD.
    pub fn stamped(&self, kind: &Kind, installed: &Installed, mut crd: Crd) -> Result<Crd> {
        let written = installed.preview(&self.client, &crd)?.crd;
        let stamp = Stamp::after(&installed.crd, &self.release, &kind.digest, &written)?;
        crd.metadata.annotations.insert(stamp::ANNOTATION.into(), stamp);
        Ok(crd)
    }
}

/// Fails unless the release can convert each stored version that `crd` has only from `live`.
fn keep_old_versions(crd: &mut Crd, kind: &Kind, live: &Crd, links: &[Migration]) -> Result<()> {
    let is_old = |version: &Version| kind.crd.version(&version.name).is_none();
    if !crd.spec.versions.iter().any(is_old) {
        return Ok(());
    }
    // A release may gain fields, as in the status, that cannot travel through a version it lacks.
    let checked = Converter::of(links.to_vec(), vec![crd.clone()]).and_then(|it| it.check());
    let is_unsafe = checked.is_err_and(|error| error.kind() == ErrorKind::UnsafeLayout);
    for old in crd.spec.versions.iter_mut().filter(|version| is_old(version)) {
        let is_stored = live.status.iter().any(|status| status.stored_versions.contains(&old.name));
        let is_linked = links.iter().any(|link| link.target.version.as_ref() == Some(&old.name));
        if is_stored && (is_unsafe || !is_linked) {
            let (crd, version) = (kind.name().to_owned(), old.name.clone());
            return Err(Error::ReleaseSkipped { crd, version });
        }
        old.served &= !is_unsafe;
    }
    Ok(())
}

/// `crd`, storing and serving what this release's does.
pub fn storing(crd: &Crd, kind: &Kind) -> Crd {
    let mut crd = crd.clone();
    for version in &mut crd.spec.versions {
        version.storage = version.name == storage_of(&kind.crd);
        version.served = kind.crd.version(&version.name).map_or(version.served, |own| own.served);
    }
    crd
}

fn refuse(kind: &Kind, findings: &[Finding]) -> Result<()> {
    let errors = findings.iter().filter(|finding| finding.is_error());
    let problems: Vec<_> = errors.cloned().map(Problem::of_finding).collect();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::UpgradeRefused { crd: kind.name().to_owned(), problems })
    }
}

fn is_established(installed: &Installed) -> bool {
    let mut conditions = installed.value["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}
