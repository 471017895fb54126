//! Takes objects to a new storage version, and clears the way to drop an old one.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Failure, Finding, Rule};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, Version, version_order};
use crdsmith_core::path::FieldPath;

use super::migrations::listed;
use crate::access::{ByPath, Findings, Installed, pass};
use crate::api::{Client, Collection, Writes, permissions};
use crate::crds::{ChangedDefaults, CrdMigration, Scope};
use crate::objects::cross_version::CrossVersion;
use crate::objects::relabel::Relabel;
use crate::objects::survey::{Standards, Survey};
use crate::record;
use crate::rules::{MANAGER_OUTDATED, VALUE_ONLY_IN_ANNOTATION, VALUE_WOULD_BE_LOST};
use crate::{Error, Result};

/// The objects of an installed CRD, on their way to the storage version of a goal.
pub struct Storage {
    crd_migration: CrdMigration,
    cross_version: CrossVersion,
}

impl Storage {
    /// Without `links`, the versions are taken to be alike.
    pub fn new(installed: &Installed, goal: &Crd, links: &[Migration]) -> Result<Self> {
        let mut links = links.to_vec();
        if let Some(storage) = goal.storage_version()
            && links.is_empty()
        {
            let others = goal.spec.versions.iter().filter(|version| !version.storage);
            links.extend(others.filter_map(|old| alike(goal, old, storage)));
        }
        let scope = Scope { migrations: &[], new: None, erasable: &[], apply: true };
        let crd_migration = CrdMigration::of(installed.clone(), &listed(links.iter()), &scope)?;
        Ok(Self { cross_version: CrossVersion::new(&crd_migration, goal)?, crd_migration })
    }

    /// For dropping old versions. Who writes a version that is newer than the stored one stays there.
    pub fn of_old_versions(installed: &Installed, links: &[Migration]) -> Result<Self> {
        let stored = installed.crd.storage_version().and_then(|it| version_order(&it.name));
        let mut links = links.to_vec();
        links.retain(|link| link.target.version.as_deref().and_then(version_order) != stored);
        Self::new(installed, &installed.crd, &links)
    }

    /// The objects that would fail every list once the goal is installed. With `is_final`, also the
    /// values for which the storage version has no field.
    pub fn unconvertible(&self, client: &Client, is_final: bool) -> Result<Vec<Finding>> {
        let CrossVersion { conversion, source, storage, .. } = &self.cross_version;
        let (mut findings, mut homeless) = (Findings::default(), ByPath::default());
        pass::read(client, source, "checking that each object converts", |object| {
            match conversion.to_storage(source, &object) {
                Ok(_) if is_final => homeless.add(&object, conversion.without_field(&object)),
                Ok(_) => {}
                Err(finding) => findings.push(*finding),
            }
            Ok(())
        })?;
        let fault = format!("and {} has no place for it", storage.version());
        Ok([findings.into_vec(), self.each(homeless, &VALUE_WOULD_BE_LOST, &fault)].concat())
    }

    /// What `migrate cluster` finds before it stores a new version. An error rules that out.
    pub fn survey(&self, client: &Client) -> Result<Vec<Finding>> {
        let (crd_migration, cross_version) = (&self.crd_migration, &self.cross_version);
        self.require(client, Writes { objects: true, stored_versions: true, ..Writes::default() })?;
        if let Some(obstacle) = cross_version.obstacle(crd_migration) {
            return Ok(vec![obstacle]);
        }
        let (live, goal) = (&crd_migration.installed.crd, &cross_version.conversion.crd);
        let validator = |crd| Some(Validator::new(crd, client.release.unwrap_or_default()));
        let standards = Standards {
            crd_migration,
            cross_version: Some(cross_version),
            during: validator(live),
            done: validator(goal),
            defaults: ChangedDefaults::default(),
            is_before_delivery: false,
        };
        let mut survey = Survey::default();
        pass::read(client, &cross_version.source, "reading", |object| {
            survey.visit(&standards, &cross_version.source, &object);
            Ok(())
        })?;
        let verdict = survey.verdict(&standards);
        let mut findings = [verdict.refusals, verdict.remarks].concat();
        findings.retain(|finding| finding.rule != &MANAGER_OUTDATED);
        // `migrate` checks this too, but only after the switch.
        if live.storage_version() != goal.storage_version() {
            findings
                .extend(cross_version.check_conversion(client, crd_migration)?.findings.into_vec());
        }
        Ok(findings)
    }

    /// Stores every object anew, and trims `storedVersions` unless one fails.
    pub fn migrate(mut self, client: &Client) -> Result<Vec<Finding>> {
        self.cross_version.resume_after = resource_version(&self.crd_migration.installed);
        Ok(self.cross_version.run(client, &mut self.crd_migration)?.findings.into_vec())
    }

    /// The values that only the versions which `wanted` lacks still show.
    pub fn lost_with(&self, client: &Client, wanted: &Crd) -> Result<Vec<Finding>> {
        let (live, storage) = (&self.crd_migration.installed.crd, &self.cross_version.storage);
        let dropped = live.spec.versions.iter().filter(|it| wanted.version(&it.name).is_none());
        let dropped: Vec<_> = dropped.map(|version| Collection::new(live, version)).collect();
        let mut lost = ByPath::default();
        pass::read(client, storage, "looking for values that only an old version has", |object| {
            let in_old = |old| self.cross_version.conversion.only_in_annotation(&object, old);
            lost.add(&object, dropped.iter().flat_map(in_old));
            Ok(())
        })?;
        Ok(self.each(lost, &VALUE_ONLY_IN_ANNOTATION, "and only the old version has that field"))
    }

    /// Moves the last field managers out of the old versions, without which no apply would work.
    pub fn relabel_managers(&self, client: &Client) -> Result<Vec<Finding>> {
        self.require(client, Writes { objects: true, ..Writes::default() })?;
        let relabel = Relabel { is_final: true, ..self.cross_version.relabel() };
        Ok(self.cross_version.rewrite(client, &self.crd_migration, &relabel)?.findings.into_vec())
    }

    fn require(&self, client: &Client, writes: Writes) -> Result<()> {
        let missing = permissions::missing(client, self.crd_migration.name(), writes)?;
        if missing.is_empty() { Ok(()) } else { Err(Error::Blocked(Failure(missing))) }
    }

    fn each(&self, paths: ByPath, rule: &'static Rule, fault: &str) -> Vec<Finding> {
        let finding = |(path, objects): (FieldPath, String)| {
            let message = format!("{path} is set in {objects}, {fault}");
            Finding::new(rule, message).crd(self.crd_migration.name()).path(path)
        };
        paths.described().map(finding).collect()
    }
}

/// A migration without steps.
fn alike(crd: &Crd, from: &Version, to: &Version) -> Option<Migration> {
    let target = serde_json::json!({
        "group": crd.spec.group, "kind": crd.spec.names.kind,
        "version": from.name, "toVersion": to.name,
    });
    record::parse("alike.yaml", format!("version: 1\ntarget: {target}\nsteps: []\n"))
}

fn resource_version(installed: &Installed) -> Option<u64> {
    installed.value["metadata"]["resourceVersion"].as_str()?.parse().ok()
}
