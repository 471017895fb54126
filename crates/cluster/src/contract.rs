//! `migrate contract`: drops old paths and old versions that nothing needs any more.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::wording::count;
use serde_json::Value;

use crate::access::{Tally, pass};
use crate::api::{Client, Collection, Writes, permissions};
use crate::crds::phases::Contracted;
use crate::crds::senders::Senders;
use crate::crds::{ChangedDefaults, CrdMigration, Scope, emptied, guard, layers};
use crate::objects::cross_version::CrossVersion;
use crate::objects::goal::has_new_shape;
use crate::objects::hidden::Hidden;
use crate::objects::relabel::Relabel;
use crate::objects::unfinished::{Untraced, untraced};
use crate::ownership::Managers;
use crate::rules::{
    CRD_PHASE_MISSING, MANAGER_OUTDATED, OBJECT_UNMIGRATED, VALUE_ONLY_IN_ANNOTATION,
};
use crate::validity::{final_fault, is_near};
use crate::{Outcome, Result, State};

const MIGRATE_FIRST: &str = "run `crdsmith migrate cluster --apply` to the end first";

struct Job {
    crd_migration: CrdMigration,
    wanted: Crd,
    cross_version: Option<CrossVersion>,
}

/// `manifests_ready` is the user's word that no client still sends the old shape.
pub fn contract(client: &Client, scope: &Scope<'_>, manifests_ready: bool) -> Result<Outcome> {
    let writes = |_| Writes { crd: true, ..Writes::default() };
    let (crd_migrations, findings) = CrdMigration::find(client, scope, |_| true, writes)?;
    let mut outcome = Outcome { findings, ..Outcome::default() };
    let mut ready = Vec::new();
    for crd_migration in crd_migrations {
        let job = Job::prepare(crd_migration, scope.apply, &mut outcome)?;
        outcome.findings.extend(job.old_senders()?.filter(|_| !manifests_ready));
        let tally = job.check(client)?;
        if !scope.apply {
            let headline =
                format!("{}, {} in the way", count(tally.objects, "object"), tally.failed);
            outcome.plan(client, &job.crd_migration.installed, &headline, &job.steps());
        } else if tally.failed == 0 {
            outcome.findings.extend(job.crd_migration.installed.refusal(client, &job.wanted)?);
        }
        ready.push((job, tally.changed > 0));
        outcome.add(Tally { changed: 0, ..tally });
    }
    if outcome.is_blocked() {
        return Ok(outcome.ended(State::Refused));
    }
    if !scope.apply {
        return Ok(outcome.ended(State::Planned));
    }
    for (mut job, has_old_managers) in ready {
        outcome.add(Tally { objects: 0, ..job.close_old_shape(client, has_old_managers)? });
        if outcome.is_blocked() {
            return Ok(outcome.ended(State::Stopped));
        }
        emptied::note(client, &mut job.crd_migration)?;
        job.wanted.metadata.annotations.remove(emptied::ANNOTATION);
        job.crd_migration.installed.install(client, &job.wanted, "dropped the old shape")?;
    }
    Ok(outcome.ended(State::Contracted))
}

impl Job {
    fn prepare(crd_migration: CrdMigration, apply: bool, outcome: &mut Outcome) -> Result<Self> {
        let Contracted { mut crd, is_exact, warnings } = Contracted::of(&crd_migration)?;
        outcome.findings.extend(warnings.into_iter().chain(crd_migration.out_of_step()));
        let finding =
            |message: String| Finding::new(&CRD_PHASE_MISSING, message).crd(crd_migration.name());
        if !is_exact && !crd_migration.same_version.is_empty() {
            let message = "nothing records the defaults and constraints that were lifted while the CRD held both shapes";
            // Without `--apply`, the question is only whether Git may deliver the final CRD.
            let level = if apply { Level::Error } else { Level::Warning };
            let help = "generate the CRD with `phase: done`, and deliver it or pass it with --crds";
            outcome.findings.push(finding(message.into()).level(level).help(help));
        }
        for old in crd_migration
            .cross_version
            .iter()
            .filter_map(|migration| migration.target.version.as_ref())
        {
            if crd_migration.installed.stored_versions().contains(old) {
                let message = format!("objects may still be stored as {old}");
                outcome.findings.push(finding(message).help(MIGRATE_FIRST));
            }
            crd.spec.versions.retain(|version| version.name != *old);
        }
        let mut senders = Senders::on(&crd_migration.installed.crd)?;
        senders.forget(&crd_migration.same_version);
        senders.write(&mut crd);
        let mut cross_version = None;
        if !crd_migration.cross_version.is_empty() {
            crd.spec.conversion.take_if(|_| crd.spec.versions.len() == 1);
            cross_version = Some(CrossVersion::new(&crd_migration, &crd_migration.installed.crd)?);
        }
        Ok(Self { crd_migration, wanted: crd, cross_version })
    }

    fn old_senders(&self) -> Result<Option<Finding>> {
        let CrdMigration { installed, same_version, .. } = &self.crd_migration;
        let senders = Senders::on(&installed.crd)?.of(same_version);
        let names: Vec<_> = senders.iter().map(|name| format!("`{name}`")).collect();
        let message = format!(
            "a run has seen {} send the old shape; without the old path, such a write fails or \
             erases the migrated value",
            names.join(" and ")
        );
        let help = "run `crdsmith migrate files` on those manifests and deliver them, then pass \
                    --manifests-ready";
        let finding = Finding::new(&MANAGER_OUTDATED, message).level(Level::Error).help(help);
        Ok((!names.is_empty()).then(|| finding.crd(installed.crd.name())))
    }

    fn final_relabel(&self) -> Option<Relabel<'_>> {
        self.cross_version
            .as_ref()
            .map(|cross_version| Relabel { is_final: true, ..cross_version.relabel() })
    }

    /// Counts as failed the objects that stand in the way, and as changed those whose managers have
    /// been left in an old version until now.
    fn check(&self, client: &Client) -> Result<Tally> {
        let crd_migration = &self.crd_migration;
        let mut collections = crd_migration.collections()?;
        let stored = crd_migration.as_stored()?;
        if collections.is_empty()
            || (self.cross_version.is_some()
                && collections.iter().all(|it| it.version() != stored.version()))
        {
            collections.push(stored);
        }
        let done = Validator::new(&self.wanted, client.release.unwrap_or_default());
        let defaults = ChangedDefaults::between(&crd_migration.installed, &self.wanted);
        let mut total = Tally::default();
        for at in &collections {
            let mut tally = Tally::default();
            tally.objects = pass::read(client, at, "looking for the old shape", |object| {
                let is_cause = |error: &Finding| is_near(&crd_migration.same_version, error);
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
            let hidden = guard::hidden_by(client, &crd_migration.installed, &self.wanted)?;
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
        let (crd_migration, hidden) = (&self.crd_migration, Hidden::of(&self.crd_migration));
        let mut hidden_paths = hidden.under(&crd_migration.installed.crd, object).into_iter();
        let mut untraced =
            untraced(crd_migration, &crd_migration.installed.crd, object).into_iter();
        let managers = Managers::of(object).0;
        let outdated = managers.iter().find(|manager| {
            self.wanted.version(split_api_version(manager.api_version()).1).is_none()
                && self.cross_version.as_ref().is_none_or(|it| it.relabel().moves(manager, object))
        });
        let obstacle = if let Some(path) = hidden_paths.find(|path| hidden.is_unmigrated(path)) {
            format!("the CRD lacks {path} already, and hides this object's value there")
        } else if let Some(Untraced { path, .. }) = untraced.find(|one| !one.was_emptied) {
            format!("the CRD lacks {path} already, and may hide a value there")
        } else if !has_new_shape(&crd_migration.same_version, object) {
            "it still has the old shape".to_owned()
        } else if Managers::need_restoring(object) {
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
        let (cross_version, live) =
            (self.cross_version.as_ref()?, &self.crd_migration.installed.crd);
        let dropped =
            live.spec.versions.iter().filter(|it| self.wanted.version(&it.name).is_none());
        let mut kept =
            dropped.filter(|_| at.version() == cross_version.storage.version()).flat_map(|old| {
                let paths = cross_version
                    .conversion
                    .only_in_annotation(object, &Collection::new(live, old));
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
        let open = self.crd_migration.layers().filter(|one| one.is_selected && one.is_under_way());
        let open: Vec<_> = open.map(|one| &one.migration).collect();
        let tombstoned = layers::tombstoned(&self.crd_migration.installed.crd, &open)?;
        if tombstoned != self.crd_migration.installed.crd {
            let purpose = "left a tombstone on the old shape";
            self.crd_migration.installed.install(client, &tombstoned, purpose)?;
            tally = Tally { changed: 0, ..self.check(client)? };
        }
        if let Some((cross_version, relabel)) =
            self.cross_version.as_ref().zip(self.final_relabel())
            && has_old_managers
            && tally.failed == 0
        {
            let writes = Writes { objects: true, ..Writes::default() };
            let denied = permissions::missing(client, self.crd_migration.name(), writes)?;
            if !denied.is_empty() {
                return Err(Failure(denied).into());
            }
            tally.add(cross_version.rewrite(client, &self.crd_migration, &relabel)?);
        }
        Ok(tally)
    }

    fn steps(&self) -> Vec<String> {
        let paths = self.crd_migration.same_version.iter().flat_map(Migration::old_paths);
        let installed = self.crd_migration.installed.crd.spec.versions.iter();
        let versions = installed.filter(|version| self.wanted.version(&version.name).is_none());
        (paths.map(|path| format!("drop {path}")))
            .chain(versions.map(|version| format!("drop version {}", version.name)))
            .chain(["install the CRD that has only the new shape".into()])
            .collect()
    }
}
