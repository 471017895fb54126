//! `migrate restore`: expand, put the objects back, then put the CRD back if it takes them all.

mod left;
mod options;
mod put_back;
mod runs;
mod saved;
mod undo;

use std::collections::BTreeMap;

use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, Version, split_api_version};
use crdsmith_core::wording::count;

pub use self::options::RestoreOptions;
use self::put_back::PutBack;
use self::runs::Runs;
use self::saved::Saved;
use crate::access::{Installed, Tally, Writer};
use crate::api::{Client, Collection, Writes, permissions};
use crate::backup::{Backup, History, Stage};
use crate::crds::{emptied, guard, phases};
use crate::levels::judged;
use crate::object::uid;
use crate::rules::{RESTORE_CONFLICT, RESTORE_INCOMPLETE};
use crate::{Error, Outcome, Result, State};

struct Job<'a> {
    installed: Installed,
    runs: Runs<'a>,
    /// By `apiVersion`.
    saved: BTreeMap<&'a str, Saved<'a>>,
    /// Nothing if the backup does not name it, or is itself of a restore.
    migration: Option<Migration>,
    /// Nothing if the CRD stays as it is.
    crds: Option<Crds>,
    /// Why the CRD cannot be what it was.
    shortfalls: Vec<Finding>,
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
    let beside = runs::beside(options.backups, history)?;
    let all = history.crds.iter().map(|record| Runs::of(history, record, &beside));
    let all: Vec<_> = all.collect();
    check_permissions(client, &all, options, &mut outcome)?;
    let prepare = |runs| Job::prepare(client, history, runs, options, &mut outcome);
    let mut jobs = all.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    if options.apply && outcome.is_blocked() {
        return Ok(outcome.ended(State::Refused));
    }
    let create = || Backup::create(options.backups, &client.options.url, Stage::Restore);
    let backup = options.apply.then(create).transpose()?;
    if let Some(backup) = &backup {
        outcome.backup = Some(backup.path.clone());
        for Job { installed, crds, migration, .. } in &jobs {
            let expanded = crds.as_ref().map_or(&installed.crd, |crds| &crds.expanded);
            backup.add_crd(&installed.value, &expanded.to_value(), migration.as_ref())?;
        }
        backup.complete()?;
    }
    for job in &mut jobs {
        job.restore(client, options, backup.as_ref(), &mut outcome)?;
    }
    outcome.findings = judged(options.levels, outcome.findings);
    let state = if outcome.is_blocked() { State::Incomplete } else { State::Restored };
    Ok(outcome.ended(if options.apply { state } else { State::Planned }))
}

/// The CRD before the runs, and the one that held both shapes.
fn recorded_crds(runs: &Runs<'_>, options: &RestoreOptions<'_>) -> Result<(Installed, Crd)> {
    let damaged = |why| Error::Invalid(format!("{} is damaged: {why}", options.backup.display()));
    Ok((
        Installed::of(runs.first().found.clone()).map_err(|it| damaged(it.to_string()))?,
        Crd::from_value(runs.expanded()).map_err(|it| damaged(it.to_string()))?,
    ))
}

fn check_permissions(
    client: &Client,
    all: &[Runs<'_>],
    options: &RestoreOptions<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut denied = Vec::new();
    for runs in all {
        let (found, expanded) = recorded_crds(runs, options)?;
        let has_status = Saved::of(runs, found.crd.name()).values().any(Saved::has_status);
        let writes = Writes {
            objects: true,
            status: (has_status || options.recreate)
                && expanded.spec.versions.iter().any(|version| version.has_status_subresource()),
            new_objects: options.recreate,
            // A run that left the CRD alone is undone in the same way.
            crd: runs.first().was_installed(),
            stored_versions: false,
        };
        denied.extend(permissions::missing(client, found.crd.name(), writes)?);
    }
    if options.apply && !denied.is_empty() {
        return Err(Failure(denied).into());
    }
    outcome.findings.extend(denied.into_iter().map(|finding| finding.level(Level::Warning)));
    Ok(())
}

impl<'a> Job<'a> {
    fn prepare(
        client: &Client,
        named: &History,
        runs: Runs<'a>,
        options: &RestoreOptions<'_>,
        outcome: &mut Outcome,
    ) -> Result<Self> {
        let (found, expanded) = recorded_crds(&runs, options)?;
        let name = found.crd.name().to_owned();
        let installed = Installed::read(client, &name)?;
        if !options.force && uid(&installed.value) != uid(&found.value) {
            let server = named.header.server.clone();
            return Err(Error::BackupOfOtherCrd { crd: name, server });
        }
        let incomplete = |message| Finding::new(&RESTORE_INCOMPLETE, message).crd(&name);
        let (mut installs, mut shortfalls) = (runs.first().was_installed(), Vec::new());
        if runs.0.iter().all(|(run, _)| !run.is_complete) {
            let message = "the backup is not complete; its run ended before it rewrote any object";
            shortfalls.push(incomplete(message).level(Level::Warning).file(options.backup));
        }
        let is_live = |crd: &Crd| crd.spec.versions == installed.crd.spec.versions;
        let shows_no_rewrite = installs && (is_live(&expanded) || is_live(&found.crd));
        if runs.have_only_waited() && !shows_no_rewrite && !options.force {
            let message = "this backup's run rewrote no object, so a later run may have saved \
                           newer values";
            let help = "put that run's backup beside this one; if there was none, pass --force";
            outcome.findings.push(Finding::new(&RESTORE_CONFLICT, message).crd(&name).help(help));
        }
        if installs && runs::was_expanded_before(&found.crd, &expanded) {
            let help = "put that run's backup beside this one, or apply the earlier CRD";
            let message = "an earlier run had expanded the CRD, so it keeps both shapes";
            shortfalls.push(incomplete(message).help(help));
        }
        let versions = |crd: &Crd| {
            Vec::from_iter(crd.spec.versions.iter().map(|one| (one.name.clone(), one.storage)))
        };
        if installs
            && [&found.crd, &expanded].iter().any(|crd| versions(crd) != versions(&installed.crd))
        {
            let help =
                "to go back, make the old version the storage version and run `migrate cluster`";
            let message = "the CRD's versions have changed, so it is left as it is";
            shortfalls.push(incomplete(message).help(help));
            installs = false;
        }
        if installs {
            outcome.findings.extend(guard::hidden_by(client, &installed, &expanded)?);
        }
        let crds = installs.then(|| Crds {
            expanded: phases::reverted(&installed.crd, expanded),
            earlier: phases::reverted(&installed.crd, found.crd),
        });
        let last = runs.0.last().filter(|_| !named.is_of_restore());
        let migration = last.and_then(|(_, record)| record.migration());
        Ok(Self { saved: Saved::of(&runs, &name), installed, runs, migration, crds, shortfalls })
    }

    fn restore(
        &mut self,
        client: &Client,
        options: &RestoreOptions<'_>,
        backup: Option<&Backup>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if let Some(Crds { expanded, .. }) = self.crds.as_ref().filter(|_| options.apply) {
            self.installed.install(client, expanded, "installed the CRD that holds both shapes")?;
        }
        if options.apply {
            emptied::forget(client, &mut self.installed)?;
        }
        let (crd, mut tally) = (&self.installed.crd, Tally::default());
        let schemas = self.crds.as_ref().map_or(crd, |crds| &crds.expanded);
        for (api_version, saved) in &self.saved {
            let (_, version) = split_api_version(api_version);
            let collection = Collection::served(crd, version).ok_or_else(|| {
                let fault = "which the cluster no longer serves";
                Error::Invalid(format!("the backup's objects are {api_version}, {fault}"))
            })?;
            let schema = schemas.version(version).and_then(Version::root);
            let writer = Writer { client, collection: &collection };
            tally.add(PutBack { writer, saved, schema, options, backup }.run(&self.installed)?);
        }
        let Tally { objects, changed, failed, .. } = tally;
        outcome.findings.append(&mut self.shortfalls);
        outcome.add(tally);
        if !options.apply {
            let (objects, backups) = (count(objects, "object"), count(self.runs.0.len(), "backup"));
            let since = &self.runs.0[0].0.header.created;
            let headline = format!("{objects}, {backups} since {since}, {changed} to restore");
            outcome.plan(client, &self.installed, &headline, &self.steps());
        } else if failed == 0 {
            let mut left = self.install_earlier(client)?;
            if let Some(migration) = self.migration.as_ref().filter(|_| left.is_empty()) {
                left = left::findings(client, &self.installed.crd, migration, &self.saved)?;
            }
            outcome.findings.extend(left);
        }
        Ok(())
    }

    fn steps(&self) -> Vec<String> {
        let steps = [
            (self.crds.is_some(), "install the CRD that holds the old and the new shape"),
            (true, "take back the migration's changes, and keep every other edit"),
            (self.crds.is_some(), "install the earlier CRD, if it takes every value"),
        ];
        steps.into_iter().filter(|(is_taken, _)| *is_taken).map(|(_, step)| step.into()).collect()
    }

    /// The findings say why it was not installed.
    fn install_earlier(&mut self, client: &Client) -> Result<Vec<Finding>> {
        let Some(Crds { earlier, .. }) = &mut self.crds else { return Ok(Vec::new()) };
        earlier.metadata.annotations.remove(emptied::ANNOTATION);
        let refused = guard::refused_by(client, &self.installed, earlier)?;
        if refused.is_empty() {
            self.installed.install(client, earlier, "installed the earlier CRD")?;
        }
        let reworded = |refused: Finding| {
            let message = format!("the CRD keeps both shapes, because {}", refused.message);
            let help = "put every backup of the migration beside this one, or move these values \
                        back by hand; then run this again";
            let finding = Finding::new(&RESTORE_INCOMPLETE, message).crd(earlier.name()).help(help);
            Finding { path: refused.path, ..finding }
        };
        Ok(refused.into_iter().map(reworded).collect())
    }
}
