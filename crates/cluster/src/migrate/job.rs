//! What each stage of `migrate cluster` does to one CRD and its objects.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Finding, Level, has_errors};
use crdsmith_core::migration::steps_of;
use crdsmith_core::model::Crd;
use serde_json::Value;

use super::changed_value::changed_values;
use super::{MigrateOptions, defaults};
use crate::access::{Tally, pass};
use crate::api::{Client, Collection, Writes, permissions};
use crate::backup::Backup;
use crate::crds::phases::Phases;
use crate::crds::senders::Senders;
use crate::crds::{ChangedDefaults, CrdMigration, emptied, phases, preflight, scale, served};
use crate::objects::cross_version::CrossVersion;
use crate::objects::same_version;
use crate::objects::survey::{Standards, Survey, Verdict};
use crate::rules::VALUE_WOULD_BE_LOST;
use crate::{Outcome, Result};

/// One CRD's migration, with the CRDs that the run installs for it.
pub struct Job {
    pub crd_migration: CrdMigration,
    phases: Option<Phases>,
    cross_version: Option<CrossVersion>,
    /// Whether the schema that objects will be rewritten under is known.
    can_judge: bool,
}

impl Job {
    /// Checks the CRDs that the run needs.
    pub fn prepare(
        client: &Client,
        crd_migration: CrdMigration,
        options: &MigrateOptions<'_>,
        outcome: &mut Outcome,
    ) -> Result<Self> {
        let old = options.old.iter().find(|old| old.name() == crd_migration.name());
        let phases = crd_migration
            .new
            .as_ref()
            .map(|new| Phases::toward(&crd_migration, new, old))
            .transpose()?;
        let last = phases.as_ref().map_or(&crd_migration.installed.crd, |phases| &phases.done);
        let cross_version = (!crd_migration.cross_version.is_empty())
            .then(|| CrossVersion::new(&crd_migration, last))
            .transpose()?;
        let obstacle =
            cross_version.as_ref().and_then(|cross_version| cross_version.obstacle(&crd_migration));
        let cross_version = cross_version.filter(|_| obstacle.is_none());
        let mut findings = Vec::from_iter(obstacle);
        findings.extend(match &phases {
            Some(phases) => {
                preflight::of_phases(client, &crd_migration, phases, options.scope.apply)?
            }
            None => preflight::of_delivered(client, &crd_migration)?,
        });
        let can_judge = !has_errors(&findings);
        if phases.is_none() && !options.scope.apply {
            findings = findings.into_iter().map(preflight::before_delivery).collect();
        }
        outcome.findings.extend(findings.into_iter().chain(crd_migration.out_of_step()));
        Ok(Self { crd_migration, phases, cross_version, can_judge })
    }

    pub fn back_up_crd(&self, backup: &Backup) -> Result<()> {
        let found = &self.crd_migration.installed.value;
        let expanded = self.phases.as_ref().map(|phases| phases.expanded.to_value());
        let last = self.crd_migration.tracked.iter().rfind(|one| one.is_selected);
        backup.add_crd(found, expanded.as_ref().unwrap_or(found), last.map(|one| &one.migration))
    }

    /// The CRD under which objects are rewritten.
    fn during(&self) -> &Crd {
        self.phases.as_ref().map_or(&self.crd_migration.installed.crd, |phases| &phases.expanded)
    }

    /// Judges every object. `seen` gets each, with what it becomes if that differs.
    pub fn survey(
        &self,
        client: &Client,
        options: &MigrateOptions<'_>,
        doing: &str,
        mut seen: impl FnMut(&Collection, &Value, Option<&Value>) -> Result<()>,
    ) -> Result<Verdict> {
        let (crd_migration, cross_version) = (&self.crd_migration, self.cross_version.as_ref());
        let validator = |crd| Validator::new(crd, client.release.unwrap_or(options.release));
        let done = self.phases.as_ref().map(|phases| &phases.done);
        let standards = Standards {
            crd_migration,
            cross_version,
            during: self.can_judge.then(|| validator(self.during())),
            done: done
                .or(cross_version.map(|cross_version| &cross_version.conversion.crd))
                .map(validator),
            defaults: ChangedDefaults::between(&crd_migration.installed, self.during()),
            is_before_delivery: options.is_from_config && !options.scope.apply && done.is_some(),
        };
        let mut collections = crd_migration.collections()?;
        let source = cross_version.map(|cross_version| cross_version.source.clone());
        collections.extend(
            source.filter(|it| collections.iter().all(|own| own.version() != it.version())),
        );
        if collections.is_empty() {
            collections.push(crd_migration.as_stored()?);
        }
        let mut survey = Survey::default();
        for collection in &collections {
            survey.tally.objects = pass::read(client, collection, doing, |object| {
                let after = survey.visit(&standards, collection, &object);
                // A restore brings back what only the conversion annotation had.
                let is_source = |it: &&CrossVersion| it.source.version() == collection.version();
                let bare = cross_version
                    .filter(is_source)
                    .filter(|_| options.scope.apply)
                    .and_then(|it| {
                        it.conversion
                            .without_annotation(collection, after.as_ref().unwrap_or(&object))
                    });
                seen(collection, &object, bare.or(after).as_ref())
            })?;
        }
        Ok(survey.verdict(&standards).judged(options.levels))
    }

    /// Asks the cluster what no schema says: what conversion and admission do. That takes the expanded CRD.
    pub fn dry_run(&self, client: &Client, may_write: bool) -> Result<Tally> {
        let (crd_migration, mut tally) = (&self.crd_migration, Tally::default());
        if let Some(cross_version) = self.cross_version.as_ref().filter(|_| self.can_judge) {
            tally.add(cross_version.check_conversion(client, crd_migration)?);
            if may_write && tally.failed == 0 && crd_migration.same_version.is_empty() {
                tally.add(cross_version.dry_run(client, crd_migration)?);
            }
        }
        if may_write
            && !crd_migration.same_version.is_empty()
            && phases::not_expanded(crd_migration)?.is_none()
        {
            tally.add(same_version::dry_run(client, crd_migration)?);
        }
        Ok(Tally { objects: 0, ..tally })
    }

    /// Makes the CRD hold both shapes, and then shows that each object reads as it did in the
    /// backup. If one does not, the CRD is put back, and the verdict has that among its refusals.
    pub fn expand(
        &mut self,
        client: &Client,
        options: &MigrateOptions<'_>,
        backup: &Backup,
        mut verdict: Verdict,
    ) -> Result<Verdict> {
        let found = self.crd_migration.installed.crd.clone();
        let going = ChangedDefaults::between(&self.crd_migration.installed, self.during());
        if verdict.has_unstored_defaults {
            verdict.refusals = self.store_defaults(client, &going)?.findings.into_vec();
        }
        if let Some(phases) = self.phases.as_ref().filter(|_| verdict.refusals.is_empty()) {
            let purpose = "installed the CRD that holds both shapes";
            self.crd_migration.installed.install(client, &phases.expanded, purpose)?;
        }
        if verdict.refusals.is_empty() {
            self.wait_until_served(client)?;
        }
        if verdict.refusals.is_empty() && verdict.has_unstored_defaults {
            let tally = defaults::put_back(client, &self.crd_migration, &going, backup)?;
            verdict.refusals = tally.findings.into_vec();
        }
        if verdict.refusals.is_empty() && self.crd_migration.installed.crd.spec != found.spec {
            let mut changed = Tally::default();
            verdict = self.survey(client, options, "comparing with the backup", |at, now, after| {
                let before = backup.recorded(now)?;
                let change = before.and_then(|it| changed_values(&self.crd_migration.same_version, &it, now).pop());
                if let Some(path) = change {
                    let message = format!("under the new CRD, {path} no longer reads as it did");
                    let help = "the earlier CRD is back; set the value in the object, and run this again";
                    changed.fail(at.finding(&VALUE_WOULD_BE_LOST, now, message).path(path).help(help));
                }
                backup.add_object(self.crd_migration.name(), now, after).map(drop)
            })?;
            backup.sync()?;
            verdict.refusals.extend(changed.findings.into_vec());
        }
        if !verdict.refusals.is_empty() && self.crd_migration.installed.crd.spec != found.spec {
            let earlier = phases::reverted(&self.crd_migration.installed.crd, found);
            self.crd_migration.installed.install(client, &earlier, "put the earlier CRD back")?;
        }
        Ok(verdict)
    }

    fn store_defaults(&mut self, client: &Client, going: &ChangedDefaults) -> Result<Tally> {
        // These writes would erase what the CRD hides now, and not every such value leaves a trace.
        let showing = going.kept_in(self.during(), self.crd_migration.as_stored()?.version());
        let purpose = "installed a CRD that shows hidden values";
        self.crd_migration.installed.install(client, &showing, purpose)?;
        self.wait_until_served(client)?;
        defaults::store(client, &self.crd_migration, going)
    }

    fn wait_until_served(&self, client: &Client) -> Result<()> {
        for collection in self.crd_migration.collections()? {
            served::wait_for(client, &collection, &self.crd_migration.same_version)?;
        }
        self.cross_version
            .iter()
            .try_for_each(|cross_version| served::wait_for(client, &cross_version.storage, &[]))
    }

    /// Notes on the CRD what the rewrite is about to make invisible: that the migration has been
    /// here, and who sent the old shape.
    pub fn record_start(
        &mut self,
        client: &Client,
        seen: &[String],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let CrdMigration { installed, same_version, .. } = &self.crd_migration;
        let mut senders = Senders::on(&installed.crd)?;
        senders.add(same_version, seen);
        outcome.old_senders.extend(senders.of(same_version));
        let mut crd = phases::recorded(&self.crd_migration);
        senders.write(&mut crd);
        let present = &installed.crd.metadata.annotations;
        let is_there =
            |(key, text): (&String, &String)| present.get(key).map_or("", |it| it) == text;
        if crd.metadata.annotations.iter().all(is_there) {
            return Ok(());
        }
        let writes = Writes { crd: true, ..Writes::default() };
        match permissions::missing(client, crd.name(), writes)?.pop() {
            None => self.crd_migration.installed.install(client, &crd, "recorded the run")?,
            Some(denied) => {
                let message = format!(
                    "{}, so nothing records this run: `migrate contract` will not know who sent \
                     the old shape",
                    denied.message
                );
                outcome.findings.push(Finding { message, ..denied }.level(Level::Warning));
            }
        }
        Ok(())
    }

    /// With `has_invalid_objects`, it stops short of the tombstone and the new storage version.
    pub fn rewrite(
        &mut self,
        client: &Client,
        backup: &Backup,
        has_invalid_objects: bool,
    ) -> Result<Tally> {
        let crd_migration = &mut self.crd_migration;
        let scaled = scale::scale_moved(&crd_migration.installed.crd, &crd_migration.same_version);
        if self.phases.is_some() && scaled != crd_migration.installed.crd {
            crd_migration.installed.install(client, &scaled, "pointed /scale at the new path")?;
        }
        let mut tally = same_version::rewrite(client, crd_migration, backup, "rewriting")?;
        let may_go_on = |tally: &Tally| tally.failed == 0 && !has_invalid_objects;
        if let Some(phases) = self
            .phases
            .as_ref()
            .filter(|_| may_go_on(&tally) && !crd_migration.same_version.is_empty())
        {
            let purpose = "left a tombstone on the old shape";
            crd_migration.installed.install(client, &phases.tombstoned, purpose)?;
            // An old manifest may have got in between the last list and the tombstone.
            tally.add(same_version::rewrite(client, crd_migration, backup, "verifying")?);
        }
        if may_go_on(&tally) {
            emptied::note(client, crd_migration)?;
        }
        if let Some(cross_version) = self.cross_version.as_ref().filter(|_| may_go_on(&tally)) {
            tally.add(cross_version.run(client, crd_migration)?);
        }
        Ok(tally)
    }

    pub fn steps(&self) -> Vec<String> {
        let (installs, same_version) = (self.phases.is_some(), &self.crd_migration.same_version);
        let mut steps = vec![
            "back up every object".to_owned(),
            match installs {
                true => "install a CRD that holds the old and the new shape, and compare each object with its backup".into(),
                false => "check the installed CRD, and leave its schema alone".into(),
            },
        ];
        if !same_version.is_empty() {
            steps.push("stop, unless --controller-ready is given".into());
            steps.push("try each write as a dry run, which shows what admission does".into());
            steps.extend(steps_of(same_version).map(ToString::to_string));
            steps
                .push("hand each field back to its owner, and verify by listing everything".into());
            steps.extend(installs.then(|| "leave a tombstone that refuses the old shape".into()));
        }
        if let Some(cross_version) = &self.cross_version {
            let version = cross_version.storage.version();
            steps.push("check that the cluster's conversion keeps every value".into());
            steps.push(format!(
                "store every object as {version}, and move its field managers there"
            ));
            steps.push(format!("verify, then trim storedVersions to {version}"));
        }
        steps
    }
}
