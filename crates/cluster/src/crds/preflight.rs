//! What speaks against the CRDs that a run needs.

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::overlay::{columns_on_old_paths, loosened};

use super::phases::Phases;
use super::{CrdMigration, guard, phases, scale, shared_lists};
use crate::Result;
use crate::api::{Client, Writes, permissions};
use crate::rules::CRD_PHASE_MISSING;

/// For CRDs that the run installs.
pub fn of_phases(
    client: &Client,
    CrdMigration { installed, same_version, .. }: &CrdMigration,
    Phases { expanded, tombstoned, warnings, .. }: &Phases,
    apply: bool,
) -> Result<Vec<Finding>> {
    let refusal = match installed.refusal(client, expanded)? {
        None => installed.refusal(client, tombstoned)?,
        refusal => refusal,
    };
    // A plan has said already that the account may not change the CRD.
    let writes = Writes { crd: true, ..Writes::default() };
    let is_news = apply
        || refusal.is_none()
        || permissions::missing(client, installed.crd.name(), writes)?.is_empty();
    let mut findings = Vec::from_iter(refusal.filter(|_| is_news));
    findings.extend(guard::hidden_by(client, installed, expanded)?);
    findings.extend(shared_lists::unmerged(client, same_version, &installed.crd, expanded)?);
    findings.extend(warnings.iter().cloned());
    findings.extend(same_version.iter().flat_map(|one| columns_on_old_paths(expanded, one)));
    Ok(findings)
}

/// For a CRD that Git or Helm delivers: what it lacks, and what delivering that would do.
pub fn of_delivered(client: &Client, crd_migration: &CrdMigration) -> Result<Vec<Finding>> {
    let (live, same_version) = (&crd_migration.installed.crd, &crd_migration.same_version);
    let mut findings = Vec::from_iter(phases::not_expanded(crd_migration)?);
    let to_come = if findings.is_empty() { &[][..] } else { same_version };
    let expanded = to_come.iter().fold(live.clone(), loosened);
    findings.extend(shared_lists::unmerged(client, same_version, live, &expanded)?);
    findings.extend(same_version.iter().flat_map(|one| columns_on_old_paths(live, one)));
    if same_version.iter().any(|migration| scale::moves_replicas(live, migration)) {
        let message = "the cluster's CRD points /scale at the old path, which the rewrite empties";
        let help =
            "pass --crds; or pause autoscalers, deliver the generated CRD, and run this again";
        findings.push(Finding::new(&CRD_PHASE_MISSING, message).crd(live.name()).help(help));
    }
    Ok(findings)
}

/// A plan may well be asked for before the CRD is delivered.
pub fn before_delivery(finding: Finding) -> Finding {
    if finding.rule == &CRD_PHASE_MISSING { finding.level(Level::Warning) } else { finding }
}
