//! `crdsmith check`.

use anyhow::Result;
use crdsmith_core::wording::count;

use crate::cli::{Context, Exit, advice, outputs};
use crate::generate::drift;
use crate::report::Report;

/// Compare every output with fresh output; write nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith check                   Exit with 1 if a file is missing, stale or orphaned
  crdsmith check --format github   The same, as annotations on a pull request
  crdsmith check --all             Also show the advice")]
pub struct Args {
    /// Show the advice too, in place of its count
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let report = report(context)?;
    if args.all { context.finish(&report) } else { advice::finish(report, context) }
}

fn report(context: &Context) -> Result<Report> {
    let (plan, mut findings) = outputs::plan(context, false)?;
    let Some(plan) = plan else {
        return Ok(Report::new(findings, "nothing was compared"));
    };
    findings.extend(drift::findings(&plan, &context.command("generate")));
    let summary = match plan.to_write().count() {
        0 => format!("{} up to date", count(plan.current, "file")),
        behind => {
            format!("{} of {} up to date", plan.current, count(plan.current + behind, "file"))
        }
    };
    Ok(Report::new(findings, summary))
}
