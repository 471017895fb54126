//! `crdsmith generate`.

use anyhow::Result;
use crdsmith_core::finding::{Level, has_errors};
use crdsmith_core::wording::count;
use serde::Serialize;

use crate::cli::{Context, Exit, advice, outputs};
use crate::generate::{Fresh, drift};
use crate::report::{self, Report};
use crate::write;

/// Write every output
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith generate                                 Bring every output up to date
  crdsmith generate --prune                         Also delete orphaned CRD files
  crdsmith generate --stdout | kubectl apply -f -   Try the CRDs without writing them")]
pub struct Args {
    /// Delete CRD files in output directories that the config does not produce
    #[arg(long)]
    prune: bool,
    /// Print the CRDs instead of writing any file
    #[arg(long, conflicts_with = "prune")]
    stdout: bool,
    /// With --stdout: print only this kind or CRD; may be repeated
    #[arg(long = "kind", value_name = "KIND", requires = "stdout")]
    kinds: Vec<String>,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Changes {
    written: Vec<String>,
    deleted: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    if args.stdout {
        return print(&args.kinds, context);
    }
    let (plan, mut findings) = outputs::plan(context, args.prune)?;
    let Some(plan) = plan else {
        return advice::finish(Report::new(findings, "nothing was written"), context);
    };

    plan.write()?;
    let written: Vec<_> = plan.to_write().map(|file| file.path.display().to_string()).collect();
    written.iter().for_each(|path| report::note(format_args!("wrote {path}")));
    let mut deleted = Vec::new();
    for orphan in &plan.orphans {
        if !args.prune || orphan.holds_other_objects {
            findings
                .push(drift::orphaned(orphan, &context.command("generate")).level(Level::Warning));
            continue;
        }
        let path = orphan.path.display();
        write::remove(&orphan.path)?;
        report::note(format_args!("deleted {path}"));
        deleted.push(path.to_string());
    }

    let mut summary =
        format!("{} written, {} up to date", count(written.len(), "file"), plan.current);
    if !deleted.is_empty() {
        summary += &format!(", {} deleted", deleted.len());
    }
    advice::finish(
        Report::new(findings, summary).with_fields(Changes { written, deleted })?,
        context,
    )
}

fn print(kinds: &[String], context: &Context) -> Result<Exit> {
    let project = context.project()?;
    if project.config.sources.is_empty() {
        let file = project.file.display();
        report::note(format_args!("{file} has no `sources`, so there is no CRD to print"));
    }
    let mut fresh = Fresh::checked(&project, context.kube_version(Some(&project)))?;
    let advice = advice::take(&mut fresh.findings, context);
    report::note_findings(&fresh.findings);
    advice.into_iter().for_each(report::note);
    if !has_errors(&fresh.findings) {
        report::print_bytes(fresh.bundle(&project, kinds)?.as_bytes())?;
    }
    Ok(Exit::of(&fresh.findings))
}
