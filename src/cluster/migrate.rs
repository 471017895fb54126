//! `migrate cluster`: the stages, in the one order that loses nothing.
//!
//! Every stage works from what the cluster holds, so a run can be stopped and repeated anywhere.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::count;

use super::api::client::Client;
use super::api::connection::Connection;
use super::backup::Backup;
use super::job::Job;
use super::run::{Run, announce};
use super::subject::Subject;
use crate::cluster::rules::CONTROLLER_NOT_READY;
use crate::report::{self, Report};

pub struct Request<'a> {
    pub migrations: &'a [Migration],
    /// Without these, the cluster's CRDs are left alone.
    pub new: Option<&'a [Crd]>,
    pub old: &'a [Crd],
    pub apply: bool,
    pub controller_ready: bool,
    pub backup_directory: &'a Path,
    pub release: KubeVersion,
}

pub fn migrate(connection: &Connection, request: &Request<'_>) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let (subjects, findings) =
        Subject::find(client, request.migrations, request.new, request.apply, |writes| writes)?;
    let mut run = Run { findings, ..Run::default() };
    let prepare = |subject| Job::prepare(client, subject, request, &mut run);
    let mut jobs = subjects.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    if !request.apply {
        for job in &jobs {
            let tally = job.survey(client, request, None, &mut run)?;
            let headline =
                format!("{}, {} to rewrite", count(tally.objects, "object"), tally.changed);
            run.add(tally);
            run.plan(client, &job.subject.installed, &headline, &job.steps());
        }
        return Ok(run.report(
            client,
            "planned",
            "to rewrite",
            "Nothing was written; add --apply to start",
        ));
    }
    if run.is_blocked() {
        return Ok(Report::new(run.findings, "Nothing was written").with("state", "refused"));
    }

    let backup = Backup::create(request.backup_directory, &client.url)?;
    report::note(format_args!("backing up to {}", backup.path.display()));
    run.backup = Some(backup.path.clone());
    jobs.iter().try_for_each(|job| job.back_up_crd(&backup))?;
    backup.sync()?;
    let mut surveyed = Vec::new();
    for job in &mut jobs {
        job.expand(client)?;
        surveyed.push(job.survey(client, request, Some(&backup), &mut run)?);
    }
    backup.complete()?;

    if !request.controller_ready && jobs.iter().any(|job| !job.subject.within.is_empty()) {
        surveyed.into_iter().for_each(|tally| run.add(tally));
        run.findings.push(waiting());
        return Ok(run.report(
            client,
            "waiting",
            "to rewrite",
            "No object was written; add --controller-ready to go on",
        ));
    }
    for job in &mut jobs {
        job.rewrite(client, &backup, &mut run)?;
    }
    let (state, next) = match (run.is_blocked(), request.new.is_some()) {
        (true, _) => ("incomplete", "Mend what is reported, and run the command again"),
        (false, true) => {
            ("migrated", "Once no client uses the old shape, `crdsmith migrate contract` drops it")
        }
        (false, false) => {
            ("migrated", "The CRD's schema was left alone; its next phase can be delivered now")
        }
    };
    Ok(run.report(client, state, "rewritten", next))
}

fn waiting() -> Finding {
    let message = "the CRD holds both shapes and the objects are backed up. Stopping here: an old \
                   controller would not see the new path, and its typed writes would erase it";
    let help = "roll out a controller that reads the new path and falls back to the old, then run \
                this again with --controller-ready";
    Finding::new(&CONTROLLER_NOT_READY, message).help(help)
}
