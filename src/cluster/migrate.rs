//! `migrate cluster`: the stages, in the one order that loses nothing.
//!
//! Every stage works from what the cluster holds, so a run can be stopped and repeated anywhere.

use std::path::Path;

use anyhow::Result;

use super::across::Across;
use super::backup::Backup;
use super::client::{Client, Connection};
use super::pass::{self, Tally};
use super::phases::{self, Phases};
use super::run::{Run, announce};
use super::subject::Subject;
use super::survey::Survey;
use super::{guard, served, within};
use crate::finding::{Finding, Level};
use crate::kube_version::KubeVersion;
use crate::migrate::Migration;
use crate::migrate::cluster_rules::{CONTROLLER_NOT_READY, CRD_PHASE_MISSING};
use crate::model::Crd;
use crate::report::{self, Report};
use crate::validate::Validator;
use crate::wording::count;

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

/// A subject, and the way ahead of it.
struct Job {
    subject: Subject,
    phases: Option<Phases>,
    across: Option<Across>,
    /// Whether the cluster's CRD refuses the old shape already; a run never goes back on that.
    is_tombstoned: bool,
    /// Whether the schema that objects will be rewritten under is known.
    can_judge: bool,
}

pub fn migrate(connection: &Connection, request: &Request<'_>) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let (subjects, findings) =
        Subject::find(client, request.migrations, request.new, request.apply, |writes| writes)?;
    let mut run = Run { findings, ..Run::default() };
    let jobs: Result<Vec<_>> = subjects
        .into_iter()
        .map(|subject| Job::prepare(client, subject, request, &mut run))
        .collect();
    let mut jobs = jobs?;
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
    for job in &jobs {
        let expanded = job.phases.as_ref().map(|phases| phases.expanded.to_value());
        backup.add_crd(
            &job.subject.installed.value,
            expanded.as_ref().unwrap_or(&job.subject.installed.value),
        )?;
    }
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

impl Job {
    /// Checks all that can be checked before the first write.
    fn prepare(
        client: &Client,
        subject: Subject,
        request: &Request<'_>,
        run: &mut Run,
    ) -> Result<Self> {
        let old = request.old.iter().find(|old| old.name() == subject.name());
        let phases =
            subject.new.as_ref().map(|new| Phases::toward(&subject, new, old)).transpose()?;
        let is_tombstoned = phases::is_tombstoned(&subject)?;
        let mut findings = Vec::new();
        match &phases {
            Some(phases) => {
                let refusal = match subject.installed.refusal(client, &phases.expanded)? {
                    None => subject.installed.refusal(client, &phases.tombstoned)?,
                    refusal => refusal,
                };
                // A plan has said already that the account may not change the CRD.
                findings.extend(refusal.filter(|found| {
                    request.apply || !found.message.contains("cannot update resource")
                }));
                findings.extend(guard::hidden_by(client, &subject.installed, &phases.expanded)?);
                findings.extend(guard::unmerged_by(
                    client,
                    &subject.installed.crd,
                    &phases.expanded,
                )?);
                if old.is_none() {
                    findings.extend(guard::unrecovered_by(
                        client,
                        &subject.within,
                        &subject.installed.crd,
                        &phases.expanded,
                    )?);
                }
            }
            None => findings.extend(phases::not_expanded(&subject)?),
        }
        let can_judge = findings.is_empty();
        let mut across = None;
        if !subject.across.is_empty() {
            match Across::new(
                &subject,
                phases.as_ref().map_or(&subject.installed.crd, |phases| &phases.done),
            )? {
                Ok(ready) => across = Some(ready),
                Err(finding) => findings.push(finding),
            }
        }
        // A plan may well be asked for before the CRD is delivered.
        let is_early = |finding: &Finding| {
            finding.rule == &CRD_PHASE_MISSING && !request.apply && phases.is_none()
        };
        run.findings.extend(
            findings
                .into_iter()
                .map(|one| if is_early(&one) { one.level(Level::Warning) } else { one }),
        );
        Ok(Self { subject, phases, across, is_tombstoned, can_judge })
    }

    fn expand(&mut self, client: &Client) -> Result<()> {
        if let Some(phases) = &self.phases {
            let wanted = if self.is_tombstoned { &phases.tombstoned } else { &phases.expanded };
            self.subject.installed.install(
                client,
                wanted,
                "installed the CRD that holds both shapes",
            )?;
        }
        (self.subject.collections()?.iter())
            .try_for_each(|collection| served::wait_for(client, collection, &self.subject.within))
    }

    /// Reads every object, into the backup if there is one.
    fn survey(
        &self,
        client: &Client,
        request: &Request<'_>,
        backup: Option<&Backup>,
        run: &mut Run,
    ) -> Result<Tally> {
        let subject = &self.subject;
        let validator = |crd| Validator::new(crd, request.release);
        let during = self.phases.as_ref().map_or(&subject.installed.crd, |phases| &phases.expanded);
        let (during, done) = (
            self.can_judge.then(|| validator(during)),
            self.phases.as_ref().map(|phases| validator(&phases.done)),
        );
        let mut total = Tally::default();
        for collection in subject.collections()? {
            let mut survey =
                Survey::new(&collection, &subject.within, during.as_ref(), done.as_ref());
            pass::read(
                client,
                &collection,
                if backup.is_some() { "backing up" } else { "reading" },
                |object| {
                    let migrated = survey.visit(&object);
                    backup
                        .map(|backup| backup.add_object(subject.name(), &object, migrated.as_ref()))
                        .transpose()
                        .map(drop)
                },
            )?;
            let (tally, warnings) = survey.finish();
            total.add(tally);
            run.findings.extend(warnings);
        }
        if let Some(across) = &self.across {
            let (tally, warnings) = across.survey(client, subject, backup)?;
            total.add(tally);
            run.findings.extend(warnings);
        } else if subject.within.is_empty() {
            total.objects = pass::read(client, &subject.as_stored()?, "reading", |_| Ok(()))?;
        }
        Ok(total)
    }

    fn rewrite(&mut self, client: &Client, backup: &Backup, run: &mut Run) -> Result<()> {
        let subject = &mut self.subject;
        let mut tally = within::rewrite(client, subject, backup, "rewriting")?;
        if let Some(phases) =
            self.phases.as_ref().filter(|_| tally.failed == 0 && !subject.within.is_empty())
        {
            subject.installed.install(
                client,
                &phases.tombstoned,
                "left a tombstone on the old shape",
            )?;
            // An old manifest may have got in between the last list and the tombstone.
            let late = within::rewrite(client, subject, backup, "verifying")?;
            tally = Tally { changed: tally.changed + late.changed, ..late };
        }
        if let Some(across) = self.across.as_ref().filter(|_| tally.failed == 0) {
            tally.add(across.run(client, subject)?);
        }
        run.add(tally);
        Ok(())
    }

    fn steps(&self) -> Vec<String> {
        let (installs, within) = (self.phases.is_some(), &self.subject.within);
        let mut steps = vec![
            match installs {
                true => "install a CRD that holds the old and the new shape".to_owned(),
                false => "check the installed CRD, and leave its schema alone".to_owned(),
            },
            "back up every object".to_owned(),
        ];
        if !within.is_empty() {
            steps.push("stop, unless --controller-ready is given".into());
            steps.extend(
                within.iter().flat_map(|migration| &migration.steps).map(ToString::to_string),
            );
            steps
                .push("hand each field back to its owner, and verify by listing everything".into());
            steps.extend(installs.then(|| "leave a tombstone that refuses the old shape".into()));
        }
        if let Some(across) = &self.across {
            let version = &across.storage.version;
            steps.push("check that the cluster's conversion keeps every value".into());
            steps.push(format!(
                "store every object as {version}, and move its field managers there"
            ));
            steps.push(format!("verify, then trim storedVersions to {version}"));
        }
        steps
    }
}
