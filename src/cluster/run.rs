//! What a run has to report.

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde::Serialize;

use super::api::client::Client;
use super::crds::install::Installed;
use super::objects::survey::Verdict;
use super::objects::tally::Tally;
use super::ownership::managers::Managers;
use crate::cluster::rules::CLUSTER_PLAN;
use crate::report::{self, Report};

#[derive(Default)]
pub struct Run {
    pub findings: Vec<Finding>,
    pub objects: usize,
    /// Written, or in a plan, to be written.
    pub changed: usize,
    pub failed: usize,
    pub backup: Option<PathBuf>,
    pub verb: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Planned,
    Waiting,
    Migrated,
    Contracted,
    Restored,
    Incomplete,
    Refused,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Summary<'a> {
    cluster: Cluster<'a>,
    state: State,
    objects: usize,
    changed: usize,
    failed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    backup: Option<String>,
}

#[derive(Serialize)]
pub struct Cluster<'a> {
    context: Option<&'a str>,
    server: &'a str,
}

impl<'a> Cluster<'a> {
    pub fn of(client: &'a Client) -> Self {
        Self { context: client.context.as_deref(), server: &client.url }
    }
}

impl Run {
    pub fn add(&mut self, tally: Tally) {
        self.objects += tally.objects;
        self.changed += tally.changed;
        self.failed += tally.failed;
        self.findings.extend(tally.findings.into_vec());
    }

    pub fn add_verdict(&mut self, verdict: Verdict) {
        self.findings.extend(verdict.refusals.into_iter().chain(verdict.remarks));
        self.add(verdict.tally);
    }

    /// Adds the part of the run that was about one CRD.
    pub fn absorb(&mut self, part: Self) {
        self.add(Tally {
            objects: part.objects,
            changed: part.changed,
            failed: part.failed,
            ..Tally::default()
        });
        self.findings.extend(part.findings);
    }

    pub fn is_blocked(&self) -> bool {
        has_errors(&self.findings)
    }

    /// Adds the plan for one CRD.
    pub fn plan(
        &mut self,
        client: &Client,
        installed: &Installed,
        headline: &str,
        steps: &[String],
    ) {
        let name = installed.crd.name();
        let steps = steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n"));
        let mut finding = Finding::new(&CLUSTER_PLAN, format!("in {}: {headline}", client.name()));
        let managers = Managers::of(&installed.value);
        let versions = FieldPath::root().key("spec").key("versions");
        let appliers = managers.0.iter().filter(|one| one.fields.reaches(&versions));
        let appliers: Vec<_> = appliers.map(|one| format!("`{}`", one.name())).collect();
        if !appliers.is_empty() {
            finding = finding.help(format!(
                "{} applied this CRD; applying another schema meanwhile can hide values, so give it the same phase",
                appliers.join(" and ")
            ));
        }
        self.findings.push(finding.crd(name).detail(steps.collect::<String>()));
    }

    /// Makes the summary count the changed objects, with this word for what happens to them.
    pub fn counting(self, verb: &'static str) -> Self {
        Self { verb: Some(verb), ..self }
    }

    pub fn report(self, client: &Client, state: State, next: &str) -> Result<Report> {
        let Self { findings, objects, changed, failed, backup, verb } = self;
        let mut counts = format!("{} in {}", count(objects, "object"), client.name());
        counts.extend(verb.map(|verb| format!(", {changed} {verb}")));
        counts.extend((failed > 0).then(|| format!(", {failed} failing")));
        let backup = backup.map(|backup| backup.display().to_string());
        let lines = [
            backup.as_ref().map(|backup| format!("Backup: {backup}")),
            Some(format!("{next}.")).filter(|_| !next.is_empty()),
            // A run that was refused at once has counted nothing.
            Some(counts).filter(|_| objects > 0 || state != State::Refused),
        ];
        let summary = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let changed = if state == State::Refused { 0 } else { changed };
        let cluster = Cluster::of(client);
        Report::new(findings, summary.trim_end_matches('.')).with_fields(Summary {
            cluster,
            state,
            objects,
            changed,
            failed,
            backup,
        })
    }
}

pub fn announce(client: &Client) {
    report::note(format_args!("working in {}", client.name()));
}
