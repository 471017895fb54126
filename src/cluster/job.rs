//! What each stage of `migrate cluster` does to one CRD and its objects.

use anyhow::Result;
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Finding, Level, has_errors};
use crdsmith_core::migration::steps_of;
use crdsmith_core::model::Crd;

use super::api::client::Client;
use super::backup::Backup;
use super::crds::phases::{self, Phases};
use super::crds::{guard, scale, served, shared_lists};
use super::migrate::Request;
use super::objects::across::Across;
use super::objects::survey::Survey;
use super::objects::tally::Tally;
use super::objects::{pass, within};
use super::run::Run;
use super::subject::Subject;
use crate::cluster::rules::CRD_PHASE_MISSING;
use crate::migrate::loosened;

/// A subject, and the way ahead of it.
pub struct Job {
    pub subject: Subject,
    phases: Option<Phases>,
    across: Option<Across>,
    /// Whether the cluster's CRD refuses the old shape already; a run never goes back on that.
    is_tombstoned: bool,
    /// Whether the schema that objects will be rewritten under is known.
    can_judge: bool,
}

impl Job {
    /// Checks all that can be checked before the first write.
    pub fn prepare(
        client: &Client,
        subject: Subject,
        request: &Request<'_>,
        run: &mut Run,
    ) -> Result<Self> {
        let old = request.old.iter().find(|old| old.name() == subject.name());
        let phases =
            subject.new.as_ref().map(|new| Phases::toward(&subject, new, old)).transpose()?;
        let is_tombstoned = phases::is_tombstoned(&subject)?;
        let mut findings = match &phases {
            Some(phases) => faults_of_phases(client, &subject, phases, request, old)?,
            None => faults_of_delivered(client, &subject)?,
        };
        let can_judge = !has_errors(&findings);
        let mut across = None;
        if !subject.across.is_empty() {
            let last = phases.as_ref().map_or(&subject.installed.crd, |phases| &phases.done);
            match Across::new(&subject, last)? {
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
        if phases.is_none() {
            run.findings.extend(scale_left_behind(&subject));
        }
        Ok(Self { subject, phases, across, is_tombstoned, can_judge })
    }

    pub fn back_up_crd(&self, backup: &Backup) -> Result<()> {
        let found = &self.subject.installed.value;
        let expanded = self.phases.as_ref().map(|phases| phases.expanded.to_value());
        backup.add_crd(found, expanded.as_ref().unwrap_or(found))
    }

    pub fn expand(&mut self, client: &Client) -> Result<()> {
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
    pub fn survey(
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
            let doing = if backup.is_some() { "backing up" } else { "reading" };
            pass::read(client, &collection, doing, |object| {
                let migrated = survey.visit(&object);
                if let Some(backup) = backup {
                    backup.add_object(subject.name(), &object, migrated.as_ref())?;
                }
                Ok(())
            })?;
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

    pub fn rewrite(&mut self, client: &Client, backup: &Backup, run: &mut Run) -> Result<()> {
        let subject = &mut self.subject;
        let scaled = phases::scale_moved(&subject.installed.crd, &subject.within);
        if self.phases.is_some() && scaled != subject.installed.crd {
            subject.installed.install(client, &scaled, "pointed /scale at the new path")?;
        }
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

    pub fn steps(&self) -> Vec<String> {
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
            steps.extend(steps_of(within).map(ToString::to_string));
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

/// What speaks against installing these CRDs.
fn faults_of_phases(
    client: &Client,
    Subject { installed, within, .. }: &Subject,
    Phases { expanded, tombstoned, .. }: &Phases,
    request: &Request<'_>,
    old: Option<&Crd>,
) -> Result<Vec<Finding>> {
    let refusal = match installed.refusal(client, expanded)? {
        None => installed.refusal(client, tombstoned)?,
        refusal => refusal,
    };
    // A plan has said already that the account may not change the CRD.
    let is_news =
        |found: &Finding| request.apply || !found.message.contains("cannot update resource");
    let mut findings = Vec::from_iter(refusal.filter(is_news));
    findings.extend(guard::hidden_by(client, installed, expanded)?);
    findings.extend(shared_lists::unmerged(client, within, &installed.crd, expanded)?);
    if old.is_none() {
        findings.extend(guard::unrecovered_by(client, within, &installed.crd, expanded)?);
    }
    Ok(findings)
}

/// For a CRD that Git or Helm delivers: what it lacks, and what delivering that would do.
fn faults_of_delivered(client: &Client, subject: &Subject) -> Result<Vec<Finding>> {
    let (live, within) = (&subject.installed.crd, &subject.within);
    let mut findings = Vec::from_iter(phases::not_expanded(subject)?);
    let to_come = if findings.is_empty() { &[][..] } else { within };
    let expanded = to_come.iter().fold(live.clone(), loosened);
    findings.extend(shared_lists::unmerged(client, within, live, &expanded)?);
    Ok(findings)
}

fn scale_left_behind(subject: &Subject) -> Option<Finding> {
    let live = &subject.installed.crd;
    let message = "the cluster's CRD points /scale at the old path, which the rewrite empties";
    let help = "pause autoscalers until the objects are rewritten and the generated CRD is \
                delivered, or pass --crds";
    let finding = Finding::new(&CRD_PHASE_MISSING, message).crd(live.name()).help(help);
    let is_left = subject.within.iter().any(|migration| scale::moves_replicas(live, migration));
    is_left.then(|| finding.level(Level::Warning))
}
