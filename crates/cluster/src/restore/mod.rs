//! `migrate restore`: expand, put the objects back, then put the CRD back if that hides nothing.

mod earlier;
mod options;
mod put_back;
mod undo;

use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::model::{Crd, Version, split_api_version};
use crdsmith_core::wording::count;

pub use self::options::RestoreOptions;
use self::put_back::PutBack;
use crate::access::{Installed, Writer};
use crate::api::{Client, Collection, Writes, permissions};
use crate::backup::{Backup, History};
use crate::crds::{guard, phases};
use crate::object::uid;
use crate::rules::RESTORE_INCOMPLETE;
use crate::{Error, Outcome, Result, State};

struct Job {
    installed: Installed,
    /// Nothing if the CRD stays as it is.
    crds: Option<Crds>,
}

struct Crds {
    /// Holds both shapes.
    expanded: Crd,
    /// The one to end with.
    earlier: Crd,
}

/// `history` is what `options.backup` holds.
pub fn restore(
    client: &Client,
    history: &History,
    options: &RestoreOptions<'_>,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    if !history.is_complete {
        let message = "the backup is not complete; its run ended before it rewrote any object";
        outcome.findings.push(Finding::new(&RESTORE_INCOMPLETE, message).file(options.backup));
    }
    let mut jobs = prepare(client, history, options, &mut outcome)?;
    if options.apply && outcome.is_blocked() {
        return Ok(outcome.ended(State::Refused));
    }
    let backup =
        options.apply.then(|| Backup::create(options.backups, &client.options.url)).transpose()?;
    if let Some(backup) = &backup {
        outcome.backup = Some(backup.path.clone());
        for Job { installed, crds } in &jobs {
            let expanded = crds.as_ref().map_or(&installed.crd, |crds| &crds.expanded);
            backup.add_crd(&installed.value, &expanded.to_value())?;
        }
        backup.complete()?;
    }
    for job in &mut jobs {
        job.restore(client, history, options, backup.as_ref(), &mut outcome)?;
    }
    let state = if outcome.is_blocked() { State::Incomplete } else { State::Restored };
    Ok(outcome.ended(if options.apply { state } else { State::Planned }))
}

fn prepare(
    client: &Client,
    history: &History,
    options: &RestoreOptions<'_>,
    outcome: &mut Outcome,
) -> Result<Vec<Job>> {
    let (mut denied, mut records) = (Vec::new(), Vec::new());
    for record in &history.crds {
        let damaged =
            |why| Error::Invalid(format!("{} is damaged: {why}", options.backup.display()));
        let mut found =
            Installed::of(record.found.clone()).map_err(|it| damaged(it.to_string()))?;
        let expanded = Crd::from_value(&record.expanded).map_err(|it| damaged(it.to_string()))?;
        if record.found != record.expanded && earlier::was_expanded_before(&found.crd, &expanded) {
            match earlier::crd_before(options.backups, options.backup, record) {
                Some(crd) => found.crd = crd,
                None => {
                    let message = "an earlier run had expanded the CRD, so it keeps both shapes";
                    let help = "put that run's backup beside this one, or apply the earlier CRD";
                    let finding = Finding::new(&RESTORE_INCOMPLETE, message);
                    outcome.findings.push(finding.crd(found.crd.name()).help(help));
                }
            }
        }
        let own = history.objects.iter().filter(|((crd, _), _)| crd == found.crd.name());
        let has_status =
            own.flat_map(|(_, objects)| objects.values()).any(|positions| positions.has_status());
        let writes = Writes {
            objects: true,
            status: (has_status || options.recreate)
                && expanded.spec.versions.iter().any(|version| version.has_status_subresource()),
            new_objects: options.recreate,
            // A run that left the CRD alone is undone in the same way.
            crd: record.found != record.expanded,
            stored_versions: false,
        };
        denied.extend(permissions::missing(client, found.crd.name(), writes)?);
        records.push((found, expanded, writes.crd));
    }
    if options.apply && !denied.is_empty() {
        return Err(Failure(denied).into());
    }
    outcome.findings.extend(denied.into_iter().map(|finding| finding.level(Level::Warning)));

    let mut jobs = Vec::new();
    for (found, expanded, mut installs) in records {
        let name = found.crd.name();
        let installed = Installed::read(client, name)?;
        if !options.force && uid(&installed.value) != uid(&found.value) {
            let server = history.header.server.clone();
            return Err(Error::BackupOfOtherCrd { crd: name.to_owned(), server });
        }
        let versions = |crd: &Crd| {
            Vec::from_iter(crd.spec.versions.iter().map(|one| (one.name.clone(), one.storage)))
        };
        if installs
            && [&found.crd, &expanded].iter().any(|crd| versions(crd) != versions(&installed.crd))
        {
            let help =
                "to go back, make the old version the storage version and run `migrate cluster`";
            let finding = Finding::new(
                &RESTORE_INCOMPLETE,
                "the CRD's versions have changed, so it is left as it is",
            );
            outcome.findings.push(finding.crd(name).help(help));
            installs = false;
        }
        if installs {
            outcome.findings.extend(guard::hidden_by(client, &installed, &expanded)?);
        }
        let crds = installs.then(|| Crds {
            expanded: phases::reverted(&installed.crd, expanded),
            earlier: phases::reverted(&installed.crd, found.crd),
        });
        jobs.push(Job { installed, crds });
    }
    Ok(jobs)
}

impl Job {
    fn restore(
        &mut self,
        client: &Client,
        history: &History,
        options: &RestoreOptions<'_>,
        backup: Option<&Backup>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if let Some(Crds { expanded, .. }) = self.crds.as_ref().filter(|_| options.apply) {
            self.installed.install(client, expanded, "installed the CRD that holds both shapes")?;
        }
        let crd = &self.installed.crd;
        let Outcome {
            objects: earlier_objects,
            changed: earlier_changed,
            failed: earlier_failed,
            ..
        } = *outcome;
        let schemas = self.crds.as_ref().map_or(crd, |crds| &crds.expanded);
        for ((_, api_version), objects) in
            history.objects.iter().filter(|((name, _), _)| name == crd.name())
        {
            let (_, version) = split_api_version(api_version);
            let collection = Collection::served(crd, version).ok_or_else(|| {
                let fault = "which the cluster no longer serves";
                Error::Invalid(format!("the backup's objects are {api_version}, {fault}"))
            })?;
            let schema = schemas.version(version).and_then(Version::root);
            let writer = Writer { client, collection: &collection };
            let put_back = PutBack { writer, history, objects, schema, options, backup };
            outcome.add(put_back.run(&self.installed)?);
        }
        if !options.apply {
            let (objects, created) =
                (count(outcome.objects - earlier_objects, "object"), &history.header.created);
            let headline = format!(
                "{objects} from {created}, {} to restore",
                outcome.changed - earlier_changed
            );
            outcome.plan(client, &self.installed, &headline, &self.steps());
        } else if outcome.failed == earlier_failed {
            outcome.findings.extend(self.install_earlier(client)?);
        }

        Ok(())
    }

    fn steps(&self) -> Vec<String> {
        let steps = [
            (self.crds.is_some(), "install the CRD that holds the old and the new shape"),
            (true, "take back the migration's changes, and keep every other edit"),
            (self.crds.is_some(), "install the earlier CRD, unless it would hide a value"),
        ];
        steps.into_iter().filter(|(is_taken, _)| *is_taken).map(|(_, step)| step.into()).collect()
    }

    /// The findings say why it was not installed.
    fn install_earlier(&mut self, client: &Client) -> Result<Vec<Finding>> {
        let Some(Crds { earlier, .. }) = &self.crds else { return Ok(Vec::new()) };
        let hidden = guard::hidden_by(client, &self.installed, earlier)?;
        if hidden.is_empty() {
            self.installed.install(client, earlier, "installed the earlier CRD")?;
        }
        let reworded = |hidden: Finding| {
            let message = format!("the CRD keeps both shapes, because {}", hidden.message);
            let help = "restore the migration's first backup, or move these values back by hand \
                        and run this again";
            let finding = Finding::new(&RESTORE_INCOMPLETE, message).crd(earlier.name()).help(help);
            Finding { path: hidden.path, ..finding }
        };
        Ok(hidden.into_iter().map(reworded).collect())
    }
}
