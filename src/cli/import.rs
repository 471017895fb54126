//! `crdsmith import`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use crdsmith_core::document::{CrdSet, File};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::wording::count;
use crdsmith_rust::import::{self, Options, PackageName, rules};
use rayon::iter::Either;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::generate::{self, losses};
use crate::input::kustomize::render_files;
use crate::report::Report;
use crate::{config, write};

/// Turn CRD YAML into a crate of Rust types
///
/// The crate comes with a crdsmith.yaml, and `crdsmith generate` there writes the same CRDs to its
/// generated/. Importing needs no Rust toolchain.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith import config/crd/bases --out api
  crdsmith import config/crd/bases --out api --exact
  kubectl get crd widgets.example.com -o yaml | crdsmith import - --out widget-api")]
pub struct Args {
    /// Files or directories of CRDs, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The directory for the crate
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Keep every description, and so the same bytes, in place of using Kubernetes' own types
    #[arg(long)]
    exact: bool,
    /// The name of the cargo package [default: that of DIR]
    #[arg(long, value_name = "NAME")]
    name: Option<PackageName>,
    /// Replace files that are already there
    #[arg(long)]
    force: bool,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Written {
    files: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let inputs = read(&args.paths, context.kustomize)?;
    let set: CrdSet = inputs.iter().cloned().map(CrdSet::of).collect();
    let mut findings = set.findings.clone();
    let skipped = set.skipped;
    let crds = set.complete()?;
    ensure!(
        !crds.is_empty(),
        "found no CustomResourceDefinition among {}; name the files or the directory that hold the CRDs",
        count(skipped, "document")
    );

    let package = args.name.unwrap_or_else(|| PackageName::like(&directory_name(&args.out)));
    let options = Options { package, exact: args.exact, kube_version: context.kube_version(None) };
    let mut imported = import::import(&crds, &inputs, &options)?;
    let unconverted = crds.iter().flat_map(|file| {
        generate::unconverted(&file.crd).into_iter().map(|finding| file.locate(finding))
    });
    let shipped: Vec<_> = unconverted.filter(losses::is_loss).collect();
    let config = imported.files.entry(config::FILE_NAME.into()).or_default();
    config.push_str(&losses::accepting_section(&shipped));
    findings.extend(shipped.into_iter().map(losses::accepted));
    let files: Vec<_> =
        imported.files.iter().map(|(path, text)| (args.out.join(path), text)).collect();
    if !args.force {
        refuse_existing(files.iter().map(|(path, _)| path))?;
    }
    let mut batch = write::Batch::default();
    for (path, text) in &files {
        batch.stage(path, text.as_bytes())?;
    }
    batch.commit()?;

    findings.extend(imported.findings);
    let others = if skipped > 0 {
        format!(" ({} skipped)", count(skipped, "other document"))
    } else {
        String::new()
    };
    let summary = format!(
        "imported {} as {}{others}; next, run `crdsmith generate --config {}`",
        count(imported.crds, "CRD"),
        count(imported.types, "type"),
        args.out.join(config::FILE_NAME).display()
    );
    let written: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    context.finish(&Report::new(findings, summary).with_fields(Written { files: written })?)
}

fn read(paths: &[PathBuf], renders: bool) -> Result<Vec<File>> {
    let (files, faults): (_, Vec<_>) = render_files(paths, renders)?
        .partition_map(|file| file.map_or_else(|fault| Either::Right(*fault), Either::Left));
    if faults.is_empty() { Ok(files) } else { Err(Failure(faults).into()) }
}

fn directory_name(directory: &Path) -> String {
    let whole = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
    whole.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn refuse_existing<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    let existing: Vec<_> = paths.filter(|path| path.symlink_metadata().is_ok()).collect();
    let Some(first) = existing.first() else { return Ok(()) };
    let names: Vec<_> = existing.iter().map(|path| path.display().to_string()).collect();
    let message =
        format!("{} would be overwritten, so nothing was written", count(names.len(), "file"));
    let finding = Finding::new(&rules::FILE_EXISTS, message).file(first).detail(names.join("\n"));
    Err(Failure(vec![finding.help("choose another --out, or pass --force to replace them")]))
}
