//! `crdsmith rehearse`: upgrades and rolls back on a throwaway API server, and compares every value.

mod cluster;
mod compare;
mod conversion;
mod create;
mod edges;
mod findings;
mod immutable;
mod install;
mod log;
mod operator;
mod oracle;
mod programs;
mod release;
mod rights;
pub mod rules;
mod steps;
mod subject;
mod surroundings;
mod writes;

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::wording::count;
use serde_json::json;

use self::cluster::Cluster;
use self::findings::went_through;
use self::log::Log;
use self::oracle::Oracle;
use self::release::Release;
use self::steps::Rehearsal;
use crate::config::Project;
use crate::generate::arrival;
use crate::report::{self, Report};
use crate::review::Source;

/// `old` are the releases before the working tree, oldest first; `None` is the merge base.
/// `script` runs the operator.
pub fn rehearse(
    project: &Project,
    old: &[Option<Source>],
    objects: &[PathBuf],
    script: Option<&str>,
    kube: KubeVersion,
) -> Result<Report> {
    let options = cluster::server_options()?;
    let releases = Release::all(project, old, kube)?;
    let newest = &releases[releases.len() - 1];
    if script.is_some() {
        operator::ensure_runnable(newest)?;
    }
    let users_objects = create::users_objects(objects, &releases)?;

    report::note("starting etcd and kube-apiserver on loopback");
    let cluster = Cluster::start(&options, &releases)?;
    let server = cluster.api().get("/version")?.body["gitVersion"].take();
    let server = server.as_str().unwrap_or_default();
    let mut log = Log::default();
    let mut rehearsal = Rehearsal {
        operator: None,
        cluster,
        releases: &releases,
        users_objects: &users_objects,
        script,
        kube: server.parse().unwrap_or(kube),
        oracle: Oracle::new(&releases),
        subjects: Vec::new(),
        created: 0,
        log: &mut log,
    };
    let is_reached = rehearsal.run()?;
    let created = rehearsal.created;
    drop(rehearsal);

    // Only an operator that runs can show what it does to its CRDs.
    let self_applied = arrival::self_applied(project, &Vec::from_iter(&newest.crds));
    if script.is_none() && !self_applied.is_empty() {
        log.begin("read the operator's code, in place of `--run`");
        log.extend(self_applied.into_iter().map(|finding| finding.level(Level::Error)));
    }

    // A chart can upgrade well, and yet need what only the old release has installed.
    if is_reached && releases.len() > 1 && !newest.charts.is_empty() {
        log.begin(format!("install {} in a new cluster", newest.label));
        let outcome = Cluster::start(&options, std::slice::from_ref(newest))?.install(newest)?;
        went_through(&mut log, outcome);
    }

    if releases.iter().all(|release| release.crds.is_empty()) {
        let finding =
            Finding::new(&rules::NOT_REHEARSED, "no release has a CRD, so no value was compared");
        let help = "if a value switches the CRDs on, set it in the chart's `values` in the config";
        log.findings.push(finding.level(Level::Error).file(&project.file).help(help));
    }
    let findings = log.findings.into_iter().map(|finding| newest.locate(finding)).collect();
    let (steps, objects) = (count(log.steps.len(), "step"), count(created, "object"));
    let summary = format!("{steps} with {objects} on Kubernetes {server}");
    Report::new(findings, summary)
        .with_fields(json!({"steps": log.steps, "objects": created, "server": server}))
}
