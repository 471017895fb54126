//! `crdsmith fmt`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use crdsmith_core::apiserver::lint::{RuleId, Setting, Settings};
use crdsmith_core::document::rules::KEY_REPEATED;
use crdsmith_core::finding::{Failure, Finding, has_errors};
use crdsmith_core::wording::count;
use rayon::prelude::*;

use crate::cli::{Context, Exit, Levels};
use crate::generate::canonical;
use crate::generate::rules::FILE_NOT_CANONICAL;
use crate::input::{is_stdin, manifest_files, read_file};
use crate::report::{self, Report, excerpt};
use crate::write::Batch;

/// Put CRD files in canonical form, as controller-gen writes them
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith fmt config/crd                Rewrite every CRD file below a directory
  crdsmith fmt --check config/crd        Fail if one is not canonical
  crdsmith fmt - < crd.json > crd.yaml   Filter")]
pub struct Args {
    /// Write nothing, and exit with 1 if a file would change
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    levels: Levels,
    /// Files, directories, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Default)]
struct Outcome {
    findings: Vec<Finding>,
    holds_crd: bool,
    /// The new text, unless the file has it already.
    rewritten: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let files = manifest_files(&args.paths)?;
    let mut settings = args.levels.settings(None);
    // Canonical form has no place for the earlier value.
    settings.rules.entry(RuleId(KEY_REPEATED.id.into())).or_insert(Setting::Error);
    if !args.check && files.iter().any(|path| is_stdin(path)) {
        ensure!(files.len() == 1, "`-` writes to standard output, so give it alone");
        return filter(&files[0], &settings);
    }
    let outcomes: Vec<_> = (files.par_iter())
        .map(|path| {
            format(path, args.check, &settings).unwrap_or_else(|finding| Outcome {
                findings: vec![*finding],
                ..Outcome::default()
            })
        })
        .collect();

    let crd_files = outcomes.iter().filter(|outcome| outcome.holds_crd).count();
    let (mut findings, mut batch, mut rewritten) = (Vec::new(), Batch::default(), 0);
    for (path, outcome) in files.iter().zip(outcomes) {
        findings.extend(outcome.findings);
        if let Some(text) = outcome.rewritten {
            batch.stage(path, text.as_bytes())?;
            rewritten += 1;
        }
    }
    ensure!(crd_files > 0 || !findings.is_empty(), "there is no CRD in these paths; check them");
    batch.commit()?;

    let mut summary = format!("{} checked", count(crd_files, "CRD file"));
    if !args.check {
        summary += &format!(", {rewritten} rewritten");
    }
    if files.len() > crd_files {
        summary += &format!(", {} skipped", count(files.len() - crd_files, "other file"));
    }
    context.finish(&Report::new(findings, summary))
}

fn format(path: &Path, check: bool, settings: &Settings) -> Result<Outcome, Box<Finding>> {
    let file = read_file(path)?;
    let Some(canonical) = canonical(&file)? else { return Ok(Outcome::default()) };
    let findings = settings.apply(canonical.warnings);
    let mut outcome = Outcome { findings, holds_crd: true, rewritten: None };
    let (old, encoding) = (&file.source.text, file.source.encoding);
    if !check {
        let differs = *old != canonical.text || !encoding.is_plain();
        outcome.rewritten = (differs && !has_errors(&outcome.findings)).then_some(canonical.text);
    } else if let Some(difference) = excerpt::difference(old, encoding, &canonical.text) {
        let finding = Finding::new(
            &FILE_NOT_CANONICAL,
            format!("the file {}", difference.cause("is not in canonical form")),
        );
        let help = format!("run `crdsmith fmt {}`", path.display());
        outcome.findings.push(difference.attach(finding.file(file.path()).help(help)));
    }
    Ok(outcome)
}

fn filter(stdin: &Path, settings: &Settings) -> Result<Exit> {
    let file = read_file(stdin).map_err(Failure::from)?;
    let canonical = canonical(&file).map_err(Failure::from)?;
    let Some(canonical) = canonical else { anyhow::bail!("there is no CRD in standard input") };
    let findings = settings.apply(canonical.warnings);
    report::note_findings(&findings);
    if has_errors(&findings) {
        return Ok(Exit::Findings);
    }
    report::print_bytes(canonical.text.as_bytes()).map(|()| Exit::Fine)
}
