//! A cluster that lacks a CRD of `--crds`. It has no objects to migrate, and gets the CRD.

use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::migration::Listed;
use crdsmith_core::migration::overlay::{overlay_all, record};
use crdsmith_core::model::Crd;

use crate::access::Installed;
use crate::api::{Client, Collection};
use crate::crds::served;
use crate::rules::CLUSTER_PLAN;
use crate::{Outcome, Progress, Result, Scope};

/// The CRDs that migrations are for and the cluster lacks, each in its listed phase.
pub fn absent(client: &Client, scope: &Scope<'_>) -> Result<Vec<Crd>> {
    let mut absent = Vec::new();
    for crd in scope.new.unwrap_or_default() {
        let own = scope.migrations.iter().filter(|one| one.migration.target.names(crd));
        let own: Vec<_> = own.cloned().collect();
        if own.is_empty() || Installed::request(client, crd.name())?.status != 404 {
            continue;
        }
        let mut crd = [crd.clone()];
        if !crd[0].metadata.annotations.contains_key(record::ANNOTATION) {
            let mut errors = overlay_all(&mut crd, &own);
            errors.retain(Finding::is_error);
            if !errors.is_empty() {
                return Err(Failure(errors).into());
            }
        }
        absent.extend(crd);
    }
    Ok(absent)
}

/// The migrations without the kinds of these CRDs.
pub fn others(migrations: &[Listed], absent: &[Crd]) -> Vec<Listed> {
    let narrowed = |listed: &Listed| {
        let mut listed = listed.clone();
        let target = &mut listed.migration.target;
        let own: Vec<_> = absent.iter().filter(|crd| target.names(crd)).collect();
        target.kinds.retain(|kind| own.iter().all(|crd| crd.spec.names.kind != *kind));
        (own.is_empty() || !target.kinds.is_empty()).then_some(listed)
    };
    migrations.iter().filter_map(narrowed).collect()
}

pub fn install(client: &Client, crd: &Crd, apply: bool, outcome: &mut Outcome) -> Result<()> {
    let name = crd.name();
    if !apply {
        let message = format!("in {}: there is no {name} yet", client.name());
        let finding = Finding::new(&CLUSTER_PLAN, message).crd(name);
        outcome.findings.push(finding.detail("1. install the CRD\n"));
        return Ok(());
    }
    let created = Collection::of_crds(name).create(client, &crd.to_value())?;
    created.accepted(format!("create the CRD {name}"))?;
    client.report(Progress::CrdUpdated { crd: name, change: "installed the CRD" });
    // This gives up the fields, so that whoever delivers the CRD next meets no conflict.
    Installed::read(client, name)?.install(client, crd, "left the CRD to its next manager")?;
    Collection::all_served(crd).try_for_each(|served| served::wait_for(client, &served, &[]))
}
