//! `migrate cluster`: the stages, in the one order that loses nothing.
//!
//! Every stage works from what the cluster holds, so a run can be stopped and repeated anywhere.

mod changed_value;
mod defaults;
mod first_install;
mod job;
mod options;
mod selection;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Listed;
use crdsmith_core::wording::count;

use self::job::Job;
pub use self::options::MigrateOptions;
use crate::api::Client;
use crate::backup::{Backup, Stage};
use crate::crds::CrdMigration;
use crate::levels::judged;
use crate::objects::survey::Verdict;
use crate::objects::unfinished;
use crate::rules::{CONTROLLER_NOT_READY, PERMISSION_MISSING};
use crate::{Outcome, Progress, Result, Scope, State};

pub fn migrate(client: &Client, options: &MigrateOptions<'_>) -> Result<Outcome> {
    let absent = first_install::absent(client, &options.scope)?;
    let migrations = &first_install::others(options.scope.migrations, &absent);
    let is_custom =
        |one: &Listed| one.migration.target.group.as_ref().is_none_or(|it| it.contains('.'));
    let mut outcome = match absent.is_empty() || migrations.iter().any(is_custom) {
        true => {
            let scope = Scope { migrations, ..options.scope };
            migrate_stored(client, &MigrateOptions { scope, ..*options })?
        }
        false if options.scope.apply => Outcome::default().ended(State::Installed),
        false => Outcome::default(),
    };
    if outcome.state != State::Refused {
        for crd in &absent {
            first_install::install(client, crd, options.scope.apply, &mut outcome)?;
        }
    }
    Ok(outcome)
}

fn migrate_stored(client: &Client, options: &MigrateOptions<'_>) -> Result<Outcome> {
    let select = |crd_migration: &mut CrdMigration| {
        if options.scope.new.is_some() {
            // If this cannot read, the survey cannot either, or finds the same and refuses.
            let _ = unfinished::check_record(client, crd_migration);
        }
        selection::select(crd_migration, &options.scope)
    };
    let (crd_migrations, findings) =
        CrdMigration::find(client, &options.scope, select, |writes| writes)?;
    let mut outcome = Outcome { findings, ..Outcome::default() };
    let prepare = |crd_migration| Job::prepare(client, crd_migration, options, &mut outcome);
    let jobs = crd_migrations.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    match options.scope.apply {
        false => plan(client, options, &jobs, outcome),
        true if outcome.is_blocked() => Ok(outcome.ended(State::Refused)),
        true => apply(client, options, jobs, outcome),
    }
}

fn plan(
    client: &Client,
    options: &MigrateOptions<'_>,
    jobs: &[Job],
    mut outcome: Outcome,
) -> Result<Outcome> {
    let may_write = outcome.findings.iter().all(|finding| finding.rule != &PERMISSION_MISSING);
    for job in jobs {
        let mut verdict = job.survey(client, options, "reading", |_, _, _| Ok(()))?;
        if verdict.tally.failed == 0 {
            verdict.tally.add(job.dry_run(client, may_write)?);
        }
        let (objects, changed) = (count(verdict.tally.objects, "object"), verdict.tally.changed);
        outcome.add_verdict(verdict);
        let headline = format!("{objects}, {changed} to rewrite");
        outcome.plan(client, &job.crd_migration.installed, &headline, &job.steps());
    }
    Ok(outcome.ended(State::Planned))
}

fn apply(
    client: &Client,
    options: &MigrateOptions<'_>,
    mut jobs: Vec<Job>,
    mut outcome: Outcome,
) -> Result<Outcome> {
    let waits = !options.controller_ready
        && jobs.iter().any(|job| !job.crd_migration.same_version.is_empty());
    let stage = if waits { Stage::Expand } else { Stage::Rewrite };
    let backup = Backup::create(options.backups, &client.options.url, stage)?;
    client.report(Progress::BackingUp(&backup.path));
    jobs.iter().try_for_each(|job| job.back_up_crd(&backup))?;
    let back_up = |job: &Job| {
        job.survey(client, options, "backing up", |_, object, migrated| {
            backup.add_object(job.crd_migration.name(), object, migrated).map(drop)
        })
    };
    let verdicts = jobs.iter().map(back_up).collect::<Result<Vec<_>>>()?;
    let is_refused = |verdicts: &[Verdict]| verdicts.iter().any(|one| !one.refusals.is_empty());
    if is_refused(&verdicts) {
        backup.discard();
        verdicts.into_iter().for_each(|verdict| outcome.add_verdict(verdict));
        return Ok(outcome.ended(State::Refused));
    }
    backup.complete()?;
    outcome.backup = Some(backup.path.clone());

    let expand = |(job, verdict): (&mut Job, _)| job.expand(client, options, &backup, verdict);
    let verdicts = jobs.iter_mut().zip(verdicts).map(expand).collect::<Result<Vec<_>>>()?;
    if is_refused(&verdicts) {
        verdicts.into_iter().for_each(|verdict| outcome.add_verdict(verdict));
        return Ok(outcome.ended(State::Stopped));
    }
    if waits {
        for (job, mut verdict) in jobs.iter().zip(verdicts) {
            if verdict.tally.failed == 0 {
                verdict.tally.add(job.dry_run(client, true)?);
            }
            outcome.add_verdict(verdict);
        }
        outcome.findings.push(waiting());
        return Ok(outcome.ended(State::Waiting));
    }

    for (job, verdict) in jobs.iter_mut().zip(verdicts) {
        job.record_start(client, &verdict.old_senders, &mut outcome)?;
        let mut tally = job.rewrite(client, &backup, verdict.has_invalid_objects)?;
        tally.objects = tally.objects.max(verdict.tally.objects);
        outcome.add_verdict(Verdict { tally, ..verdict });
    }
    outcome.findings = judged(options.levels, outcome.findings);
    let state = if outcome.is_blocked() { State::Incomplete } else { State::Migrated };
    Ok(outcome.ended(state))
}

fn waiting() -> Finding {
    let message = "the CRD holds both shapes and the objects are backed up. Stopping here: an old \
                   controller would not see the new path, and its typed writes would erase it";
    let help = "roll out a controller that reads both shapes, as `crdsmith_core::migrating_client!` makes \
                it do, then run this again with --controller-ready";
    Finding::new(&CONTROLLER_NOT_READY, message).help(help)
}
