//! How a run ended, and what it found.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::path::FieldPath;
use serde::Serialize;

use crate::access::{Installed, Tally};
use crate::api::Client;
use crate::objects::survey::Verdict;
use crate::ownership::Managers;
use crate::rules::CLUSTER_PLAN;

#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub state: State,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    pub objects: usize,
    /// Written, or in a plan, to be written.
    pub changed: usize,
    pub failed: usize,
    /// The field managers that this run or an earlier one has seen send an old shape.
    #[serde(rename = "oldSenders", skip_serializing_if = "BTreeSet::is_empty")]
    pub old_senders: BTreeSet<String>,
    #[serde(skip)]
    pub backup: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Planned,
    /// The CRD holds both shapes, and the controller has yet to be ready.
    Waiting,
    /// The cluster lacked the CRDs, and so had no objects.
    Installed,
    Migrated,
    Contracted,
    Restored,
    /// Some objects failed.
    Incomplete,
    /// The checks failed, and nothing was written.
    Refused,
    /// The checks failed once the CRD had been prepared.
    #[serde(rename = "refused")]
    Stopped,
}

impl Outcome {
    pub(crate) fn ended(self, state: State) -> Self {
        let is_refused = matches!(state, State::Refused | State::Stopped);
        Self { state, changed: if is_refused { 0 } else { self.changed }, ..self }
    }

    pub(crate) fn add(&mut self, tally: Tally) {
        self.objects += tally.objects;
        self.changed += tally.changed;
        self.failed += tally.failed;
        self.findings.extend(tally.findings.into_vec());
    }

    pub(crate) fn add_verdict(&mut self, verdict: Verdict) {
        self.findings.extend(verdict.refusals.into_iter().chain(verdict.remarks));
        self.add(verdict.tally);
    }

    pub(crate) fn is_blocked(&self) -> bool {
        has_errors(&self.findings)
    }

    /// Adds the plan for one CRD.
    pub(crate) fn plan(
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
}
