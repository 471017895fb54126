//! `crdsmith generate`.

use anyhow::{Context as _, Result};

use crate::cli::{Context, Exit};
use crate::finding::{Level, has_errors};
use crate::generate::{Fresh, drift};
use crate::report::{self, Report};
use crate::wording::count;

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

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let mut fresh = Fresh::checked(&project, context.kube_version(Some(&project)))?;
    if args.stdout {
        report::note_findings(&fresh.findings);
        if !has_errors(&fresh.findings) {
            report::print_bytes(fresh.bundle(&project, &args.kinds)?.as_bytes())?;
        }
        return Ok(Exit::of(&fresh.findings));
    }
    let Some(plan) = fresh.plan(&project, args.prune)? else {
        return context.finish(&Report::new(fresh.findings, "nothing was written"));
    };

    plan.write()?;
    let written: Vec<_> = plan.to_write().map(|file| file.path.display().to_string()).collect();
    written.iter().for_each(|path| report::note(format_args!("wrote {path}")));
    let (mut findings, mut deleted) = (fresh.findings, Vec::new());
    for orphan in &plan.orphans {
        if !args.prune || orphan.holds_other_objects {
            findings
                .push(drift::orphaned(orphan, &context.command("generate")).level(Level::Warning));
            continue;
        }
        let path = orphan.path.display();
        std::fs::remove_file(&orphan.path).with_context(|| format!("cannot delete {path}"))?;
        report::note(format_args!("deleted {path}"));
        deleted.push(path.to_string());
    }

    let mut summary =
        format!("{} written, {} up to date", count(written.len(), "file"), plan.current);
    if !deleted.is_empty() {
        summary += &format!(", {} deleted", deleted.len());
    }
    context
        .finish(&Report::new(findings, summary).with("written", written).with("deleted", deleted))
}
