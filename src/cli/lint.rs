//! `crdsmith lint`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use crdsmith_core::apiserver::lint::{self, Settings};
use crdsmith_core::document::{CrdFile, CrdSet};
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::overlay::tombstone_too_early;
use crdsmith_core::wording::count;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::{Context, Exit, Levels};
use crate::generate::fresh_lint;
use crate::input::kustomize::render_crds;
use crate::report::Report;

/// Say whether the API server would accept a CRD
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith lint                            The CRDs that the config's sources give
  crdsmith lint config/crd                 Every CRD below a directory
  crdsmith lint --conventions crd.yaml     Add the API conventions
  crdsmith lint --rule field-is-float=error --kube-version 1.30 crd.yaml
  helm template chart --include-crds | crdsmith lint -")]
pub struct Args {
    /// Also check the API conventions
    #[arg(long)]
    conventions: bool,
    #[command(flatten)]
    levels: Levels,
    /// Files, directories, or - for standard input [default: fresh output of the config's sources]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Counts {
    checked: usize,
    skipped: usize,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project_if_any()?;
    let release = context.kube_version(project.as_ref());
    let mut settings = args.levels.settings(project.as_ref());
    settings.conventions |= args.conventions;

    let (findings, crds, skipped) = if args.paths.is_empty() {
        let project = project.context(
            "there is no crdsmith.yaml in this directory or above it; give the CRDs as paths, or \
             run `crdsmith init`",
        )?;
        let (findings, crds) = fresh_lint(&project, release, &settings)?;
        ensure!(
            crds > 0 || has_errors(&findings),
            "{} gives no CRD; add to its `sources`",
            project.file.display()
        );
        (findings, crds, 0)
    } else {
        let CrdSet { crds, findings: unread, skipped } =
            render_crds(&args.paths, context.kustomize)?;
        let next_step = match skipped {
            0 => "check the path",
            _ => "for objects of other kinds, use `crdsmith validate`",
        };
        ensure!(
            !crds.is_empty() || has_errors(&unread),
            "there is no CRD in {}; {next_step}",
            listed(&args.paths)
        );
        let (unread, remarks): (Vec<_>, _) = unread.into_iter().partition(Finding::is_error);
        let findings = [unread, settings.apply(remarks), lint_files(&crds, release, &settings)];
        (findings.concat(), crds.len(), skipped)
    };
    let mut summary = format!("{} checked for Kubernetes {release}", count(crds, "CRD"));
    if skipped > 0 {
        summary += &format!(", {} skipped", count(skipped, "other document"));
    }
    context.finish(&Report::new(findings, summary).with_fields(Counts { checked: crds, skipped })?)
}

pub fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

fn lint_files(crds: &[CrdFile], release: KubeVersion, settings: &Settings) -> Vec<Finding> {
    let of_one = |CrdFile { crd, layout, .. }: &CrdFile| {
        let mut own = lint::as_written(crd, layout);
        own.extend(tombstone_too_early(crd, release));
        [settings.apply(own), lint::all(crd, release, settings)].concat()
    };
    let mut per_crd: Vec<_> = crds.par_iter().map(of_one).collect();
    for (index, finding) in lint::taken_names(crds.iter().map(|one| &one.crd)) {
        per_crd[index].extend(settings.apply(vec![finding]));
    }
    let located = crds.iter().zip(per_crd).flat_map(|(one, findings)| {
        let locate = |finding: Finding| match finding.line {
            Some(_) => finding.file(&one.file),
            None => one.locate(finding),
        };
        let mut findings: Vec<_> = findings.into_iter().map(locate).collect();
        findings.sort_by_key(|finding| finding.line);
        findings
    });
    located.collect()
}
