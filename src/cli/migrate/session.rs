//! What the commands that work on a cluster share: connecting, and reporting how a run ended.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use crdsmith_cluster::{Client, Error, Outcome, State};
use crdsmith_core::wording::count;
use serde_json::json;

use crate::kubeconfig::Connection;
use crate::report::{self, Report};

pub struct Session {
    pub client: Client,
    context: Option<String>,
}

impl Session {
    pub fn start(connection: &Connection) -> Result<Self> {
        let (client, context) = connection.connect()?;
        report::note(format_args!("working in {}", client.name()));
        Ok(Self { client, context })
    }

    /// Adds which cluster the report is about.
    pub fn about_cluster(&self, report: Report) -> Result<Report> {
        let cluster = json!({"context": self.context, "server": self.client.options.url});
        report.with_fields(json!({"cluster": cluster}))
    }

    /// `verb` says what happens to the changed objects, if the summary is to count them.
    pub fn report(&self, mut outcome: Outcome, verb: Option<&str>, next: &str) -> Result<Report> {
        let Outcome { state, objects, changed, failed, .. } = outcome;
        let is_refused = matches!(state, State::Refused | State::Stopped);
        let mut counts = format!("{} in {}", count(objects, "object"), self.client.name());
        counts.extend(verb.filter(|_| !is_refused).map(|verb| format!(", {changed} {verb}")));
        counts.extend((failed > 0).then(|| format!(", {failed} failing")));
        let backup = outcome.backup.as_ref().map(|backup| backup.display().to_string());
        let lines = [
            backup.as_ref().map(|backup| format!("Backup: {backup}")),
            Some(format!("{next}.")).filter(|_| !next.is_empty()),
            // A run that was refused at once has counted nothing.
            Some(counts).filter(|_| objects > 0 || !is_refused),
        ];
        let summary = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let findings = std::mem::take(&mut outcome.findings);
        let mut report = Report::new(findings, summary.trim_end_matches('.'));
        report.data.extend(backup.map(|backup| ("backup".into(), backup.into())));
        self.about_cluster(report.with_fields(outcome)?)
    }
}

/// The only next step while clients are known to send the old shape.
pub fn migrate_manifests_of(senders: &BTreeSet<String>) -> String {
    let names: Vec<_> = senders.iter().map(|name| format!("`{name}`")).collect();
    format!(
        "run `crdsmith migrate files` on the manifests of {}, which sent the old shape; \
         `crdsmith migrate contract --manifests-ready` takes your word that this is done",
        names.join(" and ")
    )
}

/// Adds the next step, in the terms of the command line.
pub fn with_advice(error: Error) -> anyhow::Error {
    let advice = match error {
        Error::Blocked(failure) => return failure.into(),
        Error::NewCrdMissing(name) => {
            return anyhow!("--crds has no CRD named {name}, which a migration is for");
        }
        Error::Server { .. } | Error::Timeout(_) => "run the command again once that is fixed",
        Error::CrdChanged(_) => "stop it from applying another schema, and run the command again",
        Error::BackupNotWritten(_) => "make room or name another --backup-dir, and run it again",
        Error::BackupOfOtherCrd { .. } => {
            "check the context, or pass --force if the CRD has been deleted and installed again"
        }
        _ => return error.into(),
    };
    anyhow!("{error}; {advice}")
}
