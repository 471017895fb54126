//! `migrate restore`: expand, put the objects back, then put the CRD back if that hides nothing.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::model::{Crd, Version, split_api_version};
use crdsmith_core::wording::count;

use super::api::client::Client;
use super::api::collection::Collection;
use super::api::connection::Connection;
use super::api::permissions::{self, Writes};
use super::backup::history::History;
use super::backup::put_back::PutBack;
use super::backup::{Backup, earlier};
use super::crds::install::Installed;
use super::crds::{guard, phases};
use super::objects::object::uid;
use super::objects::rewrite::Writer;
use super::run::{Run, State, announce};
use crate::cluster::rules::RESTORE_INCOMPLETE;
use crate::report::Report;

pub struct Request<'a> {
    pub backup: &'a Path,
    pub apply: bool,
    pub force: bool,
    pub recreate: bool,
    pub backup_directory: &'a Path,
}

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

pub fn restore(connection: &Connection, request: &Request<'_>) -> Result<Report> {
    let history = &History::read(request.backup)?;
    ensure!(
        !history.crds.is_empty(),
        "{} holds nothing: its run ended before it changed anything",
        request.backup.display()
    );
    let client = &Client::connect(connection)?;
    announce(client);
    let mut run = Run::default();
    if !history.is_complete {
        let message = "the backup is not complete; its run ended before it rewrote any object";
        run.findings.push(Finding::new(&RESTORE_INCOMPLETE, message).file(request.backup));
    }
    let mut jobs = prepare(client, history, request, &mut run)?;
    if request.apply && run.is_blocked() {
        return run.report(client, State::Refused, "Nothing was written");
    }
    let backup =
        request.apply.then(|| Backup::create(request.backup_directory, &client.url)).transpose()?;
    if let Some(backup) = &backup {
        run.backup = Some(backup.path.clone());
        for Job { installed, crds } in &jobs {
            let expanded = crds.as_ref().map_or(&installed.crd, |crds| &crds.expanded);
            backup.add_crd(&installed.value, &expanded.to_value())?;
        }
        backup.complete()?;
    }
    for job in &mut jobs {
        job.restore(client, history, request, backup.as_ref(), &mut run)?;
    }
    let (verb, state, next) = match (request.apply, run.is_blocked()) {
        (false, _) => ("to restore", State::Planned, "Nothing was written; add --apply to restore"),
        (true, true) => ("restored", State::Incomplete, "The CRD still holds both shapes"),
        (true, false) => ("restored", State::Restored, ""),
    };
    run.counting(verb).report(client, state, next)
}

fn prepare(
    client: &Client,
    history: &History,
    request: &Request<'_>,
    run: &mut Run,
) -> Result<Vec<Job>> {
    let (mut denied, mut records) = (Vec::new(), Vec::new());
    for record in &history.crds {
        let damaged = || format!("{} is damaged", request.backup.display());
        let mut found = Installed::of(record.found.clone()).with_context(damaged)?;
        let expanded = Crd::from_value(&record.expanded).with_context(damaged)?;
        if record.found != record.expanded && earlier::was_expanded_before(&found.crd, &expanded) {
            match earlier::crd_before(request.backup, record) {
                Some(crd) => found.crd = crd,
                None => {
                    let message = "an earlier run had expanded the CRD, so it keeps both shapes";
                    let help = "put that run's backup beside this one, or apply the earlier CRD";
                    let finding = Finding::new(&RESTORE_INCOMPLETE, message);
                    run.findings.push(finding.crd(found.crd.name()).help(help));
                }
            }
        }
        let own = history.objects.iter().filter(|((crd, _), _)| crd == found.crd.name());
        let has_status =
            own.flat_map(|(_, objects)| objects.values()).any(|positions| positions.has_status());
        let writes = Writes {
            objects: true,
            status: (has_status || request.recreate)
                && expanded.spec.versions.iter().any(|version| version.has_status_subresource()),
            new_objects: request.recreate,
            // A run that left the CRD alone is undone in the same way.
            crd: record.found != record.expanded,
            stored_versions: false,
        };
        denied.extend(permissions::missing(client, found.crd.name(), writes)?);
        records.push((found, expanded, writes.crd));
    }
    if request.apply && !denied.is_empty() {
        return Err(Failure(denied).into());
    }
    run.findings.extend(denied.into_iter().map(|finding| finding.level(Level::Warning)));

    let mut jobs = Vec::new();
    for (found, expanded, mut installs) in records {
        let name = found.crd.name();
        let installed = Installed::read(client, name)?;
        ensure!(
            request.force || uid(&installed.value) == uid(&found.value),
            "this backup is of another {name}, at {}; check the context, or pass --force if the \
             CRD has been deleted and installed again",
            history.header.server
        );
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
            run.findings.push(finding.crd(name).help(help));
            installs = false;
        }
        if installs {
            run.findings.extend(guard::hidden_by(client, &installed, &expanded)?);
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
        request: &Request<'_>,
        backup: Option<&Backup>,
        run: &mut Run,
    ) -> Result<()> {
        if let Some(Crds { expanded, .. }) = self.crds.as_ref().filter(|_| request.apply) {
            self.installed.install(client, expanded, "installed the CRD that holds both shapes")?;
        }
        let (crd, mut own) = (&self.installed.crd, Run::default());
        let schemas = self.crds.as_ref().map_or(crd, |crds| &crds.expanded);
        for ((_, api_version), objects) in
            history.objects.iter().filter(|((name, _), _)| name == crd.name())
        {
            let (_, version) = split_api_version(api_version);
            let collection = Collection::served(crd, version).with_context(|| {
                format!(
                    "the backup's objects are {api_version}, which the cluster no longer serves"
                )
            })?;
            let schema = schemas.version(version).and_then(Version::root);
            let writer = Writer { client, collection: &collection };
            let put_back = PutBack { writer, history, objects, schema, request, backup };
            own.add(put_back.run(&self.installed)?);
        }
        if !request.apply {
            let (objects, created) = (count(own.objects, "object"), &history.header.created);
            let headline = format!("{objects} from {created}, {} to restore", own.changed);
            own.plan(client, &self.installed, &headline, &self.steps());
        } else if own.failed == 0 {
            own.findings.extend(self.install_earlier(client)?);
        }
        run.absorb(own);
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
