//! `crdsmith chart`.

use anyhow::{Result, ensure};
use crdsmith_core::wording::count;

use crate::cli::{Context, Exit};
use crate::config::Project;
use crate::report::{self, Report};
use crate::review::{Checkout, Source};
use crate::{chart, generate};

const EXAMPLES: &str = "\
Examples:
  crdsmith chart check                  Run the probes of every chart in the config
  HELM=bin/helm crdsmith chart check    Use a helm that is not on the PATH";

#[derive(Debug, clap::Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Command {
    /// Render charts and prove that they install, and that values reach their workloads
    #[command(after_help = EXAMPLES)]
    Check,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let (charts, kube) = (&project.config.charts, context.kube_version(Some(&project)));
        let file = project.file.display();
        ensure!(!charts.is_empty(), "{file} has no `charts`; add one, such as `- dir: chart`");
        let crds = generate::fresh_crds(&project, kube)?;
        let findings = chart::check(&project, &crds, released(&project)?.as_ref(), kube)?;
        let findings = project.config.lint.apply(findings);
        let probes = charts.iter().map(|chart| chart.probes.len()).sum();
        let summary =
            format!("{} and {} checked", count(charts.len(), "chart"), count(probes, "probe"));
        context.finish(&Report::new(findings, summary))
    }
}

/// The commit that users upgrade from. Charts are also checked outside git and in shallow clones.
fn released(project: &Project) -> Result<Option<Checkout>> {
    let Some(Source::Git { reference, .. }) = Source::released(project)? else {
        return Ok(Checkout::new(None, project).ok());
    };
    let note = |why: &anyhow::Error| {
        report::note(format_args!("note: not looking for moved CRDs: {why:#}"));
    };
    Ok(Checkout::new(Some(&reference), project).inspect_err(note).ok())
}
