//! `migrate contract`: drops old paths and old versions that nothing needs any more.

use anyhow::Result;
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::wording::count;
use serde_json::Value;

use super::api::client::Client;
use super::api::collection::Collection;
use super::api::connection::Connection;
use super::api::permissions::{self, Writes};
use super::crds::defaults::ChangedDefaults;
use super::crds::phases::Contracted;
use super::crds::{guard, layers};
use super::objects::across::Across;
use super::objects::goal::has_new_shape;
use super::objects::hidden::Hidden;
use super::objects::pass;
use super::objects::tally::Tally;
use super::objects::validity::{final_fault, is_near};
use super::ownership::managers::Managers;
use super::ownership::relabel::Relabel;
use super::rules::{CRD_PHASE_MISSING, OBJECT_UNMIGRATED, VALUE_ONLY_IN_ANNOTATION};
use super::run::{Run, State, announce};
use super::subject::{Scope, Subject};
use crate::report::Report;

const MIGRATE_FIRST: &str = "run `crdsmith migrate cluster --apply` to the end first";

struct Job {
    subject: Subject,
    wanted: Crd,
    across: Option<Across>,
}

pub fn contract(connection: &Connection, scope: &Scope<'_>) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let writes = |_| Writes { crd: true, ..Writes::default() };
    let (subjects, findings) = Subject::find(client, scope, |_| true, writes)?;
    let mut run = Run { findings, ..Run::default() };
    let mut ready = Vec::new();
    for subject in subjects {
        let job = Job::prepare(subject, &mut run)?;
        let tally = job.check(client)?;
        if !scope.apply {
            let headline =
                format!("{}, {} in the way", count(tally.objects, "object"), tally.failed);
            run.plan(client, &job.subject.installed, &headline, &job.steps());
        } else if tally.failed == 0 {
            run.findings.extend(job.subject.installed.refusal(client, &job.wanted)?);
        }
        ready.push((job, tally.changed > 0));
        run.add(Tally { changed: 0, ..tally });
    }
    if run.is_blocked() {
        return run.report(client, State::Refused, "Nothing was written");
    }
    if !scope.apply {
        return run.report(client, State::Planned, "Nothing was written; add --apply to contract");
    }
    for (mut job, has_old_managers) in ready {
        run.add(Tally { objects: 0, ..job.close_old_shape(client, has_old_managers)? });
        if run.is_blocked() {
            return run.report(client, State::Refused, "The CRD keeps the old shape");
        }
        job.subject.installed.install(client, &job.wanted, "dropped the old shape")?;
    }
    run.report(client, State::Contracted, "The CRD has only the new shape")
}

impl Job {
    fn prepare(subject: Subject, run: &mut Run) -> Result<Self> {
        let Contracted { mut crd, is_exact, warnings } = Contracted::of(&subject)?;
        run.findings.extend(warnings.into_iter().chain(subject.out_of_step()));
        let finding =
            |message: String| Finding::new(&CRD_PHASE_MISSING, message).crd(subject.name());
        if !is_exact && !subject.within.is_empty() {
            let message = "nothing records the defaults and constraints that were lifted while the CRD held both shapes";
            run.findings.push(finding(message.into()).level(Level::Warning).help(
                "generate the CRD with `phase: done`, and pass it with --crds or apply it afterwards",
            ));
        }
        for old in subject.across.iter().filter_map(|migration| migration.target.version.as_ref()) {
            if subject.installed.stored_versions().contains(old) {
                let message = format!("objects may still be stored as {old}");
                run.findings.push(finding(message).help(MIGRATE_FIRST));
            }
            crd.spec.versions.retain(|version| version.name != *old);
        }
        let mut across = None;
        if !subject.across.is_empty() {
            crd.spec.conversion.take_if(|_| crd.spec.versions.len() == 1);
            across = Some(Across::new(&subject, &subject.installed.crd)?);
        }
        Ok(Self { subject, wanted: crd, across })
    }

    fn final_relabel(&self) -> Option<Relabel<'_>> {
        self.across.as_ref().map(|across| Relabel { is_final: true, ..across.relabel() })
    }

    /// Counts as failed the objects that stand in the way, and as changed those whose managers have
    /// been left in an old version until now.
    fn check(&self, client: &Client) -> Result<Tally> {
        let subject = &self.subject;
        let mut collections = subject.collections()?;
        let stored = subject.as_stored()?;
        if collections.is_empty()
            || (self.across.is_some()
                && collections.iter().all(|it| it.version() != stored.version()))
        {
            collections.push(stored);
        }
        let done = Validator::new(&self.wanted, client.release.unwrap_or_default());
        let defaults = ChangedDefaults::between(&subject.installed, &self.wanted);
        let mut total = Tally::default();
        for at in &collections {
            let mut tally = Tally::default();
            tally.objects = pass::read(client, at, "looking for the old shape", |object| {
                let is_cause = |error: &Finding| is_near(&subject.within, error);
                let obstacle = (self.only_in_annotation(at, &object))
                    .or_else(|| self.unmigrated(at, &object, &defaults))
                    .or_else(|| {
                        final_fault(&done, at, &object, is_cause).filter(Finding::is_error)
                    });
                obstacle.into_iter().for_each(|finding| tally.fail(finding));
                tally.changed +=
                    usize::from(self.final_relabel().is_some_and(|it| it.has_work(&object)));
                Ok(())
            })?;
            total.add(tally);
        }
        if total.failed == 0 {
            let hidden = guard::hidden_by(client, &subject.installed, &self.wanted)?;
            hidden.into_iter().for_each(|finding| total.findings.push(finding));
        }
        Ok(total)
    }

    fn unmigrated(
        &self,
        at: &Collection,
        object: &Value,
        defaults: &ChangedDefaults,
    ) -> Option<Finding> {
        let (subject, hidden) = (&self.subject, Hidden::of(&self.subject));
        let mut hidden_paths = hidden.under(&subject.installed.crd, object).into_iter();
        let managers = Managers::of(object).0;
        let outdated = managers.iter().find(|manager| {
            self.wanted.version(split_api_version(manager.api_version()).1).is_none()
                && self.across.as_ref().is_none_or(|it| it.relabel().moves(manager, object))
        });
        let obstacle = if let Some(path) = hidden_paths.find(|path| hidden.is_unmigrated(path)) {
            format!("the CRD lacks {path} already, and hides this object's value there")
        } else if !has_new_shape(&subject.within, object) {
            "it still has the old shape".to_owned()
        } else if Managers::are_unsettled(object) {
            "its fields have not been handed back to their owners".to_owned()
        } else if let Some(manager) = outdated {
            format!("`{}` last wrote it as {}", manager.name(), manager.api_version())
        } else {
            let path = defaults.unstored_in(object).pop()?;
            format!("it may have {path} only by a default, which the new CRD changes")
        };
        Some(at.finding(&OBJECT_UNMIGRATED, object, obstacle).help(MIGRATE_FIRST))
    }

    fn only_in_annotation(&self, at: &Collection, object: &Value) -> Option<Finding> {
        let (across, live) = (self.across.as_ref()?, &self.subject.installed.crd);
        let dropped =
            live.spec.versions.iter().filter(|it| self.wanted.version(&it.name).is_none());
        let mut kept =
            dropped.filter(|_| at.version() == across.storage.version()).flat_map(|old| {
                let paths =
                    across.conversion.only_in_annotation(object, &Collection::new(live, old));
                paths.into_iter().map(|path| (&old.name, path))
            });
        let (old, path) = kept.next()?;
        let message =
            format!("{path} lives only in its conversion annotation, and goes with {old}");
        let help = format!(
            "if it may go, add a `remove` step. Otherwise read the value as {old}, and set it \
             in a field that stays"
        );
        Some(at.finding(&VALUE_ONLY_IN_ANNOTATION, object, message).path(path).help(help))
    }

    /// The last writes before the old shape goes.
    fn close_old_shape(&mut self, client: &Client, has_old_managers: bool) -> Result<Tally> {
        let mut tally = Tally::default();
        // Only behind a tombstone can no old value arrive between the check and the change.
        let open = self.subject.layers().filter(|one| one.is_selected && one.is_under_way());
        let open: Vec<_> = open.map(|one| &one.migration).collect();
        let tombstoned = layers::tombstoned(&self.subject.installed.crd, &open)?;
        if tombstoned != self.subject.installed.crd {
            let purpose = "left a tombstone on the old shape";
            self.subject.installed.install(client, &tombstoned, purpose)?;
            tally = Tally { changed: 0, ..self.check(client)? };
        }
        if let Some((across, relabel)) = self.across.as_ref().zip(self.final_relabel())
            && has_old_managers
            && tally.failed == 0
        {
            let writes = Writes { objects: true, ..Writes::default() };
            let denied = permissions::missing(client, self.subject.name(), writes)?;
            if !denied.is_empty() {
                return Err(Failure(denied).into());
            }
            tally.add(across.rewrite(client, &self.subject, &relabel)?);
        }
        Ok(tally)
    }

    fn steps(&self) -> Vec<String> {
        let paths = self.subject.within.iter().flat_map(Migration::old_paths);
        let installed = self.subject.installed.crd.spec.versions.iter();
        let versions = installed.filter(|version| self.wanted.version(&version.name).is_none());
        (paths.map(|path| format!("drop {path}")))
            .chain(versions.map(|version| format!("drop version {}", version.name)))
            .chain(["install the CRD that has only the new shape".into()])
            .collect()
    }
}
