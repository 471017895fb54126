//! What speaks against the CRDs that a run needs.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::overlay::{columns_on_old_paths, loosened};

use super::phases::{self, Phases};
use super::{guard, scale, shared_lists};
use crate::cluster::api::client::Client;
use crate::cluster::rules::CRD_PHASE_MISSING;
use crate::cluster::subject::Subject;

/// For CRDs that the run installs.
pub fn of_phases(
    client: &Client,
    Subject { installed, within, .. }: &Subject,
    Phases { expanded, tombstoned, warnings, .. }: &Phases,
    apply: bool,
) -> Result<Vec<Finding>> {
    let refusal = match installed.refusal(client, expanded)? {
        None => installed.refusal(client, tombstoned)?,
        refusal => refusal,
    };
    // A plan has said already that the account may not change the CRD.
    let is_news = |found: &Finding| apply || !found.message.contains("cannot update resource");
    let mut findings = Vec::from_iter(refusal.filter(is_news));
    findings.extend(guard::hidden_by(client, installed, expanded)?);
    findings.extend(shared_lists::unmerged(client, within, &installed.crd, expanded)?);
    findings.extend(warnings.iter().cloned());
    findings.extend(within.iter().flat_map(|one| columns_on_old_paths(expanded, one)));
    Ok(findings)
}

/// For a CRD that Git or Helm delivers: what it lacks, and what delivering that would do.
pub fn of_delivered(client: &Client, subject: &Subject) -> Result<Vec<Finding>> {
    let (live, within) = (&subject.installed.crd, &subject.within);
    let mut findings = Vec::from_iter(phases::not_expanded(subject)?);
    let to_come = if findings.is_empty() { &[][..] } else { within };
    let expanded = to_come.iter().fold(live.clone(), loosened);
    findings.extend(shared_lists::unmerged(client, within, live, &expanded)?);
    findings.extend(within.iter().flat_map(|one| columns_on_old_paths(live, one)));
    if within.iter().any(|migration| scale::moves_replicas(live, migration)) {
        let message = "the cluster's CRD points /scale at the old path, which the rewrite empties";
        let help = "pause autoscalers until the objects are rewritten and the generated CRD is \
                    delivered, or pass --crds";
        let finding = Finding::new(&CRD_PHASE_MISSING, message).level(Level::Warning);
        findings.push(finding.crd(live.name()).help(help));
    }
    Ok(findings)
}

/// A plan may well be asked for before the CRD is delivered.
pub fn before_delivery(finding: Finding) -> Finding {
    if finding.rule == &CRD_PHASE_MISSING { finding.level(Level::Warning) } else { finding }
}
