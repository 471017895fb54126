//! The plan that `generate` applies and `check` prints.

use anyhow::{Result, ensure};
use crdsmith_core::finding::{Finding, has_errors};

use crate::chart;
use crate::cli::Context;
use crate::config::Output;
use crate::generate::{Fresh, Plan, from_markers};

/// There is no plan if there is an error among the findings.
pub fn plan(context: &Context, prune: bool) -> Result<(Option<Plan>, Vec<Finding>)> {
    let project = context.project()?;
    let (config, file) = (&project.config, project.file.display());
    // With no source, every CRD file would count as an orphan.
    ensure!(
        !config.sources.is_empty() || config.outputs.iter().all(Output::reads_markers),
        "{file} has no `sources`; add one"
    );
    ensure!(
        !config.outputs.is_empty() || !config.charts.is_empty(),
        "{file} has no `outputs`; add one, such as `- dir: generated`"
    );

    let kube = context.kube_version(Some(&project));
    let mut fresh = Fresh::checked(&project, kube)?;
    let mut files = chart::values_files(&project, kube, &mut fresh.findings)?;
    if !has_errors(&fresh.findings) {
        let (written, findings) = from_markers::files(&project, &fresh.crds(), kube)?;
        files.extend(written);
        fresh.findings.extend(findings);
    }
    if has_errors(&fresh.findings) {
        return Ok((None, fresh.findings));
    }
    files.extend(fresh.files(&project)?);
    let findings = std::mem::take(&mut fresh.findings);
    // The files on disk take the memory of the CRDs.
    drop(fresh);
    // Only rendered manifests depend on what is about to be pruned.
    let pruned = if prune && config.charts.iter().any(|chart| !chart.rendered.is_empty()) {
        Plan::new(&project, files.clone())?.prunable().map(Into::into).collect()
    } else {
        Vec::new()
    };
    files.extend(chart::rendered_files(&project, kube, &files, &pruned)?);
    Ok((Some(Plan::new(&project, files)?), findings))
}
