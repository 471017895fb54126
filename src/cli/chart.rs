//! `crdsmith chart`.

use anyhow::{Result, ensure};
use crdsmith_core::wording::count;

use crate::cli::{Context, Exit};
use crate::report::Report;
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
        let findings = project.config.lint.apply(chart::check(&project, &crds, kube)?);
        let probes = charts.iter().map(|chart| chart.probes.len()).sum();
        let summary =
            format!("{} and {} checked", count(charts.len(), "chart"), count(probes, "probe"));
        context.finish(&Report::new(findings, summary))
    }
}
