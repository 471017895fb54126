//! `migrate cluster`: the stages, in the one order that loses nothing.
//!
//! Every stage works from what the cluster holds, so a run can be stopped and repeated anywhere.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::{Phase, Step};
use crdsmith_core::model::Crd;
use crdsmith_core::wording::count;

use super::api::client::Client;
use super::api::connection::Connection;
use super::backup::Backup;
use super::crds::progress::{Stage, Tracked};
use super::job::Job;
use super::objects::survey::Verdict;
use super::rules::{CONTROLLER_NOT_READY, PERMISSION_MISSING};
use super::run::{Run, State, announce};
use super::subject::{Scope, Subject};
use crate::report::{self, Report};

pub struct Request<'a> {
    /// Without new CRDs, the cluster's are left alone.
    pub scope: Scope<'a>,
    /// Whether the migrations are the config's, which also says in which phase each is released.
    pub is_from_config: bool,
    pub old: &'a [Crd],
    pub controller_ready: bool,
    pub backup_directory: &'a Path,
    /// For a server that does not say its own.
    pub release: KubeVersion,
}

pub fn migrate(connection: &Connection, request: &Request<'_>) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let select = |subject: &mut Subject| select(subject, &request.scope);
    let (subjects, findings) = Subject::find(client, &request.scope, select, |writes| writes)?;
    let mut run = Run { findings, ..Run::default() };
    let prepare = |subject| Job::prepare(client, subject, request, &mut run);
    let jobs = subjects.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    match request.scope.apply {
        false => plan(client, request, &jobs, run),
        true if run.is_blocked() => run.report(client, State::Refused, "Nothing was written"),
        true => apply(client, request, jobs, run),
    }
}

/// Passes over the config's `done` migrations, unless the cluster may be behind with them.
fn select(subject: &mut Subject, scope: &Scope<'_>) -> bool {
    let is_all_done = scope.migrations.iter().all(|listed| listed.phase == Phase::Done);
    let is_finished = |one: &Tracked| one.stage == Stage::Done && one.is_verified();
    // A migration that runs needs the later ones, which may have moved its new paths on.
    let within = subject.tracked.iter().filter(|one| one.is_selected && !one.is_across());
    let needed: Vec<_> =
        within.skip_while(|one| is_finished(one)).map(|one| one.migration.steps.clone()).collect();
    subject.select(|one| match scope.new {
        _ if one.listed != Some(Phase::Done) => true,
        // Values may lie hidden under its old paths, and this run can bring them back.
        Some(_) => !is_finished(one) || (!one.is_across() && needed.contains(&one.migration.steps)),
        None if one.is_across() => {
            one.stage == Stage::Expand || (is_all_done && one.is_under_way())
        }
        None => {
            let is_in_place = |it: &Step| it.old_path().is_none() && !it.needs_two_shapes();
            one.is_under_way() || (is_all_done && one.migration.steps.iter().all(is_in_place))
        }
    });
    let is_idle = subject.within.is_empty() && subject.across.is_empty();
    is_all_done || scope.new.is_some() || !is_idle || !subject.out_of_step().is_empty()
}

fn plan(client: &Client, request: &Request<'_>, jobs: &[Job], mut run: Run) -> Result<Report> {
    let may_write = run.findings.iter().all(|finding| finding.rule != &PERMISSION_MISSING);
    for job in jobs {
        let mut verdict = job.survey(client, request, "reading", |_, _, _| Ok(()))?;
        if verdict.tally.failed == 0 {
            verdict.tally.add(job.try_out(client, may_write)?);
        }
        let (objects, changed) = (count(verdict.tally.objects, "object"), verdict.tally.changed);
        run.add_verdict(verdict);
        let headline = format!("{objects}, {changed} to rewrite");
        run.plan(client, &job.subject.installed, &headline, &job.steps());
    }
    run.counting("to rewrite").report(
        client,
        State::Planned,
        "Nothing was written; add --apply to start",
    )
}

fn apply(
    client: &Client,
    request: &Request<'_>,
    mut jobs: Vec<Job>,
    mut run: Run,
) -> Result<Report> {
    let backup = Backup::create(request.backup_directory, &client.url)?;
    report::note(format_args!("backing up to {}", backup.path.display()));
    jobs.iter().try_for_each(|job| job.back_up_crd(&backup))?;
    let back_up = |job: &Job| {
        job.survey(client, request, "backing up", |_, object, migrated| {
            backup.add_object(job.subject.name(), object, migrated).map(drop)
        })
    };
    let verdicts = jobs.iter().map(back_up).collect::<Result<Vec<_>>>()?;
    let is_refused = |verdicts: &[Verdict]| verdicts.iter().any(|one| !one.refusals.is_empty());
    if is_refused(&verdicts) {
        backup.discard();
        verdicts.into_iter().for_each(|verdict| run.add_verdict(verdict));
        return run.report(client, State::Refused, "Nothing was written");
    }
    backup.complete()?;
    run.backup = Some(backup.path.clone());

    let expand = |(job, verdict): (&mut Job, _)| job.expand(client, request, &backup, verdict);
    let verdicts = jobs.iter_mut().zip(verdicts).map(expand).collect::<Result<Vec<_>>>()?;
    if is_refused(&verdicts) {
        verdicts.into_iter().for_each(|verdict| run.add_verdict(verdict));
        return run.report(client, State::Refused, "No object was migrated");
    }
    if !request.controller_ready && jobs.iter().any(|job| !job.subject.within.is_empty()) {
        for (job, mut verdict) in jobs.iter().zip(verdicts) {
            if verdict.tally.failed == 0 {
                verdict.tally.add(job.try_out(client, true)?);
            }
            run.add_verdict(verdict);
        }
        run.findings.push(waiting());
        let next = "No object was migrated; add --controller-ready to go on";
        return run.counting("to rewrite").report(client, State::Waiting, next);
    }

    for (job, verdict) in jobs.iter_mut().zip(verdicts) {
        let mut tally = job.rewrite(client, &backup, verdict.has_invalid_objects)?;
        tally.objects = tally.objects.max(verdict.tally.objects);
        run.add_verdict(Verdict { tally, ..verdict });
    }
    let (state, next) = match (run.is_blocked(), request.scope.new.is_some()) {
        (true, _) => (State::Incomplete, "Fix what is reported, and run the command again"),
        (false, true) => (
            State::Migrated,
            "Once no client uses the old shape, `crdsmith migrate contract` drops it",
        ),
        (false, false) => (
            State::Migrated,
            "The CRD's schema was left alone; its next phase can be delivered now",
        ),
    };
    run.counting("rewritten").report(client, state, next)
}

fn waiting() -> Finding {
    let message = "the CRD holds both shapes and the objects are backed up. Stopping here: an old \
                   controller would not see the new path, and its typed writes would erase it";
    let help = "roll out a controller that reads both shapes, as `crdsmith_core::migrated!` makes \
                it do, then run this again with --controller-ready";
    Finding::new(&CONTROLLER_NOT_READY, message).help(help)
}
