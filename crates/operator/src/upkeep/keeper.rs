//! What every step shares: the client, this release's kinds, and the questions about a CRD.
//!
//! Every step works from what the cluster holds, and fails if another writer came first. So any
//! number of replicas may take them, and be stopped anywhere.

use std::time::Duration;

use crdsmith_cluster::upkeep::{self, Right};
use crdsmith_cluster::{Client, Installed};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;

use super::check::check;
use super::conversion::Conversion;
use super::error::list;
use super::kind::Kind;
use super::order::{Age, age};
use super::report::Reporter;
use super::{Error, Problem, Result};

const ATTEMPTS: u32 = 20;

pub struct Keeper {
    pub client: Client,
    pub release: semver::Version,
    pub kinds: Vec<Kind>,
    pub conversion: Conversion,
    pub reporter: Reporter,
}

impl Keeper {
    /// Only reads the CRD.
    pub fn check(&self, kind: &Kind) -> Result<Vec<Problem>> {
        let installed = self.read(kind)?;
        check(kind, &installed, self.age(kind, &installed)?)
    }

    /// Runs `attempt` again for as long as other writers come first.
    pub fn retrying<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        for round in 1..ATTEMPTS {
            match attempt() {
                Err(Error::Contended(_)) => self.client.sleep(Duration::from_millis(50) * round)?,
                outcome => return outcome,
            }
        }
        attempt()
    }

    pub fn read(&self, kind: &Kind) -> Result<Installed> {
        let (crd, answer) =
            (kind.name().to_owned(), Installed::request(&self.client, kind.name())?);
        if answer.status == 404 {
            return Err(Error::CrdMissing { crd });
        }
        Ok(Installed::of(answer.accepted(format!("read the CRD {crd}"))?)?)
    }

    pub fn age(&self, kind: &Kind, installed: &Installed) -> Result<Age> {
        age(&installed.crd, kind, &self.release)
    }

    pub fn may(&self, verb: &str, kind: &Kind) -> Result<bool> {
        let right = Right::new(verb, "apiextensions.k8s.io", "customresourcedefinitions");
        Ok(upkeep::may(&self.client, Right { name: kind.name(), ..right })?)
    }

    pub fn warn_of_misfits(&self, kind: &Kind, installed: &Installed, age: Age) -> Result<()> {
        let warnings = if age == Age::Own { Vec::new() } else { check(kind, installed, age)? };
        if !warnings.is_empty() {
            self.reporter.warn(&self.client, installed, "CrdDiffers", &list(&warnings));
        }
        Ok(())
    }

    /// The migrations between the versions of the installed CRD.
    pub fn links(&self, kind: &Kind, live: &Crd) -> Result<Vec<Migration>> {
        let is_newer = age(live, kind, &self.release)? == Age::Newer;
        self.known_links(kind, live, is_newer)
    }

    /// None if someone else converts.
    pub fn known_links(&self, kind: &Kind, live: &Crd, is_newer: bool) -> Result<Vec<Migration>> {
        if live.has_webhook() && !kind.converts() && !self.conversion.is_named_by(live) {
            return Ok(Vec::new());
        }
        let recorded = if live.name().is_empty() { Vec::new() } else { upkeep::recorded(live)? };
        let mut all = live.clone();
        all.spec.versions.extend(kind.crd.spec.versions.iter().cloned());
        (all.spec.group, all.spec.names) =
            (kind.crd.spec.group.clone(), kind.crd.spec.names.clone());
        Ok(match is_newer {
            true => upkeep::links(&all, &recorded, &kind.migrations),
            false => upkeep::links(&all, &kind.migrations, &recorded),
        })
    }

    pub fn report(&self, installed: &Installed, error: &Error) {
        let (reporter, client) = (&self.reporter, &self.client);
        let reason = match error {
            Error::Contended(_) | Error::Stopped => return,
            Error::UpgradeRefused { problems, .. } => {
                return reporter.objects(
                    client,
                    installed,
                    "UpgradeRefused",
                    "the CRD is not upgraded",
                    problems,
                );
            }
            Error::CrdMismatch { .. } => "CrdMismatch",
            Error::ReleaseSkipped { .. } => "ReleaseSkipped",
            _ => "UpkeepFailed",
        };
        reporter.warn(client, installed, reason, &error.to_string());
    }
}
