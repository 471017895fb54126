//! `crdsmith rehearse`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::{Context, Exit, Levels};
use crate::rehearse::rehearse;
use crate::review::Source;

const AFTER_HELP: &str = "\
Examples:
  crdsmith rehearse                               From the config's `released`, or the merge base
  crdsmith rehearse v1.0.0 v1.1.0                 Through two releases in turn
  crdsmith rehearse --objects config/samples      With your own objects too
  crdsmith rehearse --run target/debug/operator   With the operator, under its chart's rights

It takes kube-apiserver and etcd from KUBEBUILDER_ASSETS, or else the PATH, and uses none of your
clusters.";

/// Upgrade and roll back on a throwaway API server, and compare every value
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Git refs of releases, oldest first [default: the config's `released`, or the merge base]
    #[arg(value_name = "OLD", value_parser = git_ref)]
    old: Vec<Source>,
    /// Also use these objects, in the old release's shape; repeats
    #[arg(long, value_name = "PATH")]
    objects: Vec<PathBuf>,
    /// Run the operator with this shell command after the upgrade, with its chart's rights
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    #[command(flatten)]
    levels: Levels,
}

fn git_ref(text: &str) -> Result<Source, String> {
    format!("git:{}", text.strip_prefix("git:").unwrap_or(text)).parse()
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let mut old: Vec<_> = args.old.into_iter().map(Some).collect();
    if old.is_empty() {
        old.push(Source::released(&project)?);
    }
    let kube = context.kube_version(Some(&project));
    let mut report = rehearse(&project, &old, &args.objects, args.run.as_deref(), kube)?;
    report.findings = args.levels.settings(Some(&project)).apply(report.findings);
    context.finish(&report)
}
