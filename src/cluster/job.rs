//! What each stage of `migrate cluster` does to one CRD and its objects.

use anyhow::Result;
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::has_errors;
use crdsmith_core::migration::{Effect, Migration, Step, steps_of};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::api::admission;
use super::api::client::Client;
use super::api::collection::Collection;
use super::backup::Backup;
use super::crds::defaults::ChangedDefaults;
use super::crds::phases::{self, Phases};
use super::crds::progress::Stage;
use super::crds::{preflight, scale, served};
use super::migrate::Request;
use super::objects::across::Across;
use super::objects::goal::migrated;
use super::objects::object::{Difference, differences, generalized, is_in_status, is_same_state};
use super::objects::survey::{Standards, Survey, Verdict};
use super::objects::tally::Tally;
use super::objects::{pass, within};
use super::rules::VALUE_WOULD_BE_LOST;
use super::run::Run;
use super::subject::Subject;

/// A subject, and the way ahead of it.
pub struct Job {
    pub subject: Subject,
    phases: Option<Phases>,
    across: Option<Across>,
    /// Whether the schema that objects will be rewritten under is known.
    can_judge: bool,
}

impl Job {
    /// Checks the CRDs that the run needs.
    pub fn prepare(
        client: &Client,
        subject: Subject,
        request: &Request<'_>,
        run: &mut Run,
    ) -> Result<Self> {
        let old = request.old.iter().find(|old| old.name() == subject.name());
        let phases =
            subject.new.as_ref().map(|new| Phases::toward(&subject, new, old)).transpose()?;
        let last = phases.as_ref().map_or(&subject.installed.crd, |phases| &phases.done);
        let across =
            (!subject.across.is_empty()).then(|| Across::new(&subject, last)).transpose()?;
        let obstacle = across.as_ref().and_then(|across| across.obstacle(&subject));
        let across = across.filter(|_| obstacle.is_none());
        let mut findings = Vec::from_iter(obstacle);
        findings.extend(match &phases {
            Some(phases) => preflight::of_phases(client, &subject, phases, request.scope.apply)?,
            None => preflight::of_delivered(client, &subject)?,
        });
        let can_judge = !has_errors(&findings);
        if phases.is_none() && !request.scope.apply {
            findings = findings.into_iter().map(preflight::before_delivery).collect();
        }
        run.findings.extend(findings.into_iter().chain(subject.out_of_step()));
        Ok(Self { subject, phases, across, can_judge })
    }

    pub fn back_up_crd(&self, backup: &Backup) -> Result<()> {
        let found = &self.subject.installed.value;
        let expanded = self.phases.as_ref().map(|phases| phases.expanded.to_value());
        backup.add_crd(found, expanded.as_ref().unwrap_or(found))
    }

    /// The CRD under which objects are rewritten.
    fn during(&self) -> &Crd {
        self.phases.as_ref().map_or(&self.subject.installed.crd, |phases| &phases.expanded)
    }

    /// Judges every object. `seen` gets each, with what it becomes if that differs.
    pub fn survey(
        &self,
        client: &Client,
        request: &Request<'_>,
        doing: &str,
        mut seen: impl FnMut(&Collection, &Value, Option<&Value>) -> Result<()>,
    ) -> Result<Verdict> {
        let (subject, across) = (&self.subject, self.across.as_ref());
        let validator = |crd| Validator::new(crd, client.release.unwrap_or(request.release));
        let done = self.phases.as_ref().map(|phases| &phases.done);
        let standards = Standards {
            subject,
            across,
            during: self.can_judge.then(|| validator(self.during())),
            done: done.or(across.map(|across| &across.conversion.crd)).map(validator),
            defaults: ChangedDefaults::between(&subject.installed, self.during()),
            is_before_delivery: request.is_from_config && !request.scope.apply && done.is_some(),
        };
        let mut collections = subject.collections()?;
        let source = across.map(|across| across.source.clone());
        collections.extend(
            source.filter(|it| collections.iter().all(|own| own.version() != it.version())),
        );
        if collections.is_empty() {
            collections.push(subject.as_stored()?);
        }
        let mut survey = Survey::default();
        for collection in &collections {
            survey.tally.objects = pass::read(client, collection, doing, |object| {
                seen(collection, &object, survey.visit(&standards, collection, &object).as_ref())
            })?;
        }
        Ok(survey.verdict(&standards))
    }

    /// Asks the cluster what no schema says: what its webhooks do. That takes the expanded CRD.
    pub fn try_out(&self, client: &Client, may_write: bool) -> Result<Tally> {
        let (subject, mut tally) = (&self.subject, Tally::default());
        if let Some(across) = self.across.as_ref().filter(|_| self.can_judge) {
            tally.add(across.check_conversion(client, subject)?);
        }
        if may_write
            && !subject.within.is_empty()
            && phases::not_expanded(subject)?.is_none()
            && admission::may_intercept(client, &subject.installed.crd.spec.group)?
        {
            tally.add(within::try_out(client, subject)?);
        }
        Ok(Tally { objects: 0, ..tally })
    }

    /// Makes the CRD hold both shapes, and then shows that each object reads as it did in the
    /// backup. If one does not, the CRD is put back, and the verdict has that among its refusals.
    pub fn expand(
        &mut self,
        client: &Client,
        request: &Request<'_>,
        backup: &Backup,
        mut verdict: Verdict,
    ) -> Result<Verdict> {
        let found = self.subject.installed.crd.clone();
        if verdict.has_unstored_defaults {
            verdict.refusals = self.store_defaults(client)?.findings.into_vec();
        }
        if let Some(phases) = self.phases.as_ref().filter(|_| verdict.refusals.is_empty()) {
            let purpose = "installed the CRD that holds both shapes";
            self.subject.installed.install(client, &phases.expanded, purpose)?;
        }
        if verdict.refusals.is_empty() {
            self.wait_until_served(client)?;
        }
        if verdict.refusals.is_empty() && self.subject.installed.crd.spec != found.spec {
            let mut changed = Tally::default();
            verdict = self.survey(client, request, "comparing with the backup", |at, now, after| {
                let before = backup.recorded(now)?;
                let change = before.and_then(|it| changed_value(&self.subject.within, &it, now));
                if let Some(Difference { path, .. }) = change {
                    let message = format!("under the new CRD, {path} no longer reads as it did");
                    let help = "the earlier CRD is back; set the value in the object, and run this again";
                    changed.fail(at.finding(&VALUE_WOULD_BE_LOST, now, message).path(path).help(help));
                }
                backup.add_object(self.subject.name(), now, after).map(drop)
            })?;
            backup.sync()?;
            verdict.refusals.extend(changed.findings.into_vec());
        }
        if !verdict.refusals.is_empty() && self.subject.installed.crd.spec != found.spec {
            let earlier = phases::reverted(&self.subject.installed.crd, found);
            self.subject.installed.install(client, &earlier, "put the earlier CRD back")?;
        }
        Ok(verdict)
    }

    fn store_defaults(&mut self, client: &Client) -> Result<Tally> {
        let defaults = ChangedDefaults::between(&self.subject.installed, self.during());
        // These writes would erase what the CRD hides now, and not every such value leaves a trace.
        if self.subject.layers().any(|one| matches!(one.stage, Stage::Done | Stage::RolledBack)) {
            let showing = defaults.kept_in(self.during(), self.subject.as_stored()?.version());
            let purpose = "installed a CRD that shows hidden values";
            self.subject.installed.install(client, &showing, purpose)?;
            self.wait_until_served(client)?;
        }
        within::store_defaults(client, &self.subject, &defaults)
    }

    fn wait_until_served(&self, client: &Client) -> Result<()> {
        for collection in self.subject.collections()? {
            served::wait_for(client, &collection, &self.subject.within)?;
        }
        self.across.iter().try_for_each(|across| served::wait_for(client, &across.storage, &[]))
    }

    /// With `has_invalid_objects`, it stops short of the tombstone and the new storage version.
    pub fn rewrite(
        &mut self,
        client: &Client,
        backup: &Backup,
        has_invalid_objects: bool,
    ) -> Result<Tally> {
        let subject = &mut self.subject;
        let scaled = scale::scale_moved(&subject.installed.crd, &subject.within);
        if self.phases.is_some() && scaled != subject.installed.crd {
            subject.installed.install(client, &scaled, "pointed /scale at the new path")?;
        }
        let mut tally = within::rewrite(client, subject, backup, "rewriting")?;
        let may_go_on = |tally: &Tally| tally.failed == 0 && !has_invalid_objects;
        if let Some(phases) =
            self.phases.as_ref().filter(|_| may_go_on(&tally) && !subject.within.is_empty())
        {
            let purpose = "left a tombstone on the old shape";
            subject.installed.install(client, &phases.tombstoned, purpose)?;
            // An old manifest may have got in between the last list and the tombstone.
            tally.add(within::rewrite(client, subject, backup, "verifying")?);
        }
        if let Some(across) = self.across.as_ref().filter(|_| may_go_on(&tally)) {
            tally.add(across.run(client, subject)?);
        }
        Ok(tally)
    }

    pub fn steps(&self) -> Vec<String> {
        let (installs, within) = (self.phases.is_some(), &self.subject.within);
        let mut steps = vec![
            "back up every object".to_owned(),
            match installs {
                true => "install a CRD that holds the old and the new shape, and compare each object with its backup".into(),
                false => "check the installed CRD, and leave its schema alone".into(),
            },
        ];
        if !within.is_empty() {
            steps.push("stop, unless --controller-ready is given".into());
            steps
                .push("try each write as a dry run, which shows what admission webhooks do".into());
            steps.extend(steps_of(within).map(ToString::to_string));
            steps
                .push("hand each field back to its owner, and verify by listing everything".into());
            steps.extend(installs.then(|| "leave a tombstone that refuses the old shape".into()));
        }
        if let Some(across) = &self.across {
            let version = across.storage.version();
            steps.push("check that the cluster's conversion keeps every value".into());
            steps.push(format!(
                "store every object as {version}, and move its field managers there"
            ));
            steps.push(format!("verify, then trim storedVersions to {version}"));
        }
        steps
    }
}

/// A value that reads otherwise `now` than `before`, though nobody has written it.
fn changed_value(migrations: &[Migration], before: &Value, now: &Value) -> Option<Difference> {
    let is_edited = before["metadata"]["generation"] != now["metadata"]["generation"];
    let shows_more = |path: &FieldPath| path.select(now).len() > path.select(before).len();
    // A CRD that hid a migration's values showed its own defaults at that migration's paths, at
    // those to which later migrations take them, and at those from which earlier ones brought them.
    let is_replaced = |found: &Difference| {
        let overlaps = |path: &FieldPath| {
            path.covers(&found.path) || path.starts_with(&generalized(&found.path))
        };
        let is_refilled = || {
            migrated(migrations, now).is_ok_and(|goal| !found.path.select(&goal.object).is_empty())
        };
        let mut at = generalized(&found.path);
        let mut onward = steps_of(migrations).filter_map(|step| {
            let to = step.destination().filter(|_| step.path().covers(&at))?;
            let below = &at.segments()[step.path().segments().len()..];
            at = to.segments().iter().chain(below).cloned().collect();
            Some(at.clone())
        });
        onward.any(|path| shows_more(&path))
            || migrations.iter().any(|migration| {
                let paths = || migration.steps.iter().flat_map(Step::paths);
                paths().any(shows_more) && (paths().any(overlaps) || is_refilled())
            })
    };
    let is_removed = |found: &Difference| {
        steps_of(migrations).any(|it| it.effect() == Effect::Drops && it.path().covers(&found.path))
    };
    differences(before, now).into_iter().find(|found| {
        let is_written = is_edited || (is_in_status(&found.path) && !is_same_state(before, now));
        !is_written && !is_replaced(found) && !is_removed(found)
    })
}
