//! What a run has to report.

use std::path::PathBuf;

use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde_json::json;

use super::api::client::Client;
use super::crds::install::Installed;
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
}

impl Run {
    pub fn add(&mut self, tally: Tally) {
        self.objects += tally.objects;
        self.changed += tally.changed;
        self.failed += tally.failed;
        self.findings.extend(tally.findings.into_vec());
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

    /// `verb` is what happened to the changed objects; `state` is the JSON key of that name.
    pub fn report(self, client: &Client, state: &str, verb: &str, next: &str) -> Report {
        let mut summary = format!("{} in {}", count(self.objects, "object"), client.name());
        if !verb.is_empty() {
            summary += &format!(", {} {verb}", self.changed);
        }
        if self.failed > 0 {
            summary += &format!(", {} failing", self.failed);
        }
        let backup = self.backup.as_ref().map(|backup| format!("Backup: {}", backup.display()));
        let next = Some(format!("{next}.")).filter(|_| !next.is_empty());
        let lines: Vec<_> = [backup, next, Some(summary)].into_iter().flatten().collect();
        let mut report = Report::new(self.findings, lines.join("\n"))
            .with("cluster", json!({"context": client.context, "server": client.url}))
            .with("state", state)
            .with("objects", self.objects)
            .with("changed", self.changed)
            .with("failed", self.failed);
        if let Some(backup) = self.backup {
            report = report.with("backup", backup.display().to_string());
        }
        report
    }
}

pub fn announce(client: &Client) {
    report::note(format_args!("working in {}", client.name()));
}
