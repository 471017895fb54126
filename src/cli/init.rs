//! `crdsmith init`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use crdsmith_core::finding::Failure;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::wording::count;
use serde_json::Value;

use crate::cli::{Context, Exit};
use crate::config::{FILE_NAME, FORMAT_VERSION};
use crate::report::{self, Format, Report};
use crate::rust::lower;
use crate::rust::probe::{self, ApiPackage, Discovery};
use crate::write;

const EXAMPLES: &str = "\
A CRD type has #[derive(CustomResource)], or derives JsonSchema and has `+groupName=...` in its doc
comment. Nothing is built.

Examples:
  crdsmith init                                       Search this crate or workspace
  crdsmith init --manifest-path operator/Cargo.toml   Search one that lies elsewhere
  crdsmith init --force                               Start the config afresh";

const OUTPUTS: &str = "
# Where they go. `crdsmith generate` writes every output, and `crdsmith check` fails if one is stale.
outputs:
  - dir: generated    # one <group>_<plural>.yaml per CRD
  - dir: chart-crds   # the same bytes, for a Helm chart
  # - file: dist/crds.yaml   # all in one file
";

/// Find the crate's CRD types and write crdsmith.yaml
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Cargo.toml to search [default: the one at or above the config]
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
    /// Replace an existing config
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let file = context.config.clone().unwrap_or_else(|| FILE_NAME.into());
    ensure!(
        args.force || file.symlink_metadata().is_err(),
        "{} exists already; edit it, or replace it with `crdsmith init --force`",
        file.display()
    );
    let directory = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut discovery = probe::discover(args.manifest_path.as_deref(), directory)?;
    let unread = lower::unread_markers(&discovery.module_comments);
    if discovery.packages.is_empty() {
        if !discovery.findings.is_empty() {
            return Err(Failure(discovery.findings).into());
        }
        let cause = unread.first().and_then(|first| {
            Some(format!(" ({}:{}: {})", first.file.as_ref()?, first.line?, first.message))
        });
        bail!(
            "found no CRD type{}; give a struct `#[derive(JsonSchema)]`, and either `CustomResource` \
             or the doc line `/// +groupName=example.com`; to start from CRD files, see `crdsmith import`",
            cause.unwrap_or_default()
        );
    }
    discovery.findings.extend(unread);
    write::replace(&file, config_text(&discovery, context.kube_version(None)).as_bytes())?;

    let summary = format!("Wrote {}", file.display());
    let types =
        discovery.packages.iter().map(|it| (it.name.clone(), Value::from(it.types.clone())));
    let report = Report::new(discovery.findings, summary)
        .with("config", file.display().to_string())
        .with("types", types.collect::<Value>());
    let exit = context.finish(&report)?;
    if context.format == Format::Text {
        report::print_styled(&next_step(&discovery.packages, context, exit))?;
    }
    Ok(exit)
}

fn next_step(packages: &[ApiPackage], context: &Context, exit: Exit) -> String {
    let mut text = String::new();
    for package in packages {
        text += &format!("  {} of {}:\n", count(package.types.len(), "CRD type"), package.name);
        text.extend(package.types.iter().map(|path| format!("    {path}\n")));
    }
    let first = if exit == Exit::Fine { "" } else { "mend the errors above, then " };
    let flag = context.config.as_ref().map(|file| format!(" --config {}", file.display()));
    text + &format!("Next, {first}run `crdsmith generate{}`\n", flag.unwrap_or_default())
}

fn config_text(discovery: &Discovery, kube_version: KubeVersion) -> String {
    let mut text = format!(
        "# crdsmith's config. Paths are relative to this file.\nversion: {FORMAT_VERSION}\n"
    );
    if kube_version != KubeVersion::default()
        || discovery.packages.iter().any(|it| it.needs_kube_version)
    {
        text += "\n# The release whose rules apply, and whose types a library that selects none is built with.\n";
        text += &format!("kubeVersion: \"{kube_version}\"\n");
    }
    text += "\n# Where the CRDs come from: cargo packages, and the paths of root types inside them.\nsources:\n";
    for package in &discovery.packages {
        text += &source_text(package, discovery.manifest_path.as_deref());
    }
    text + OUTPUTS
}

fn source_text(package: &ApiPackage, manifest_path: Option<&Path>) -> String {
    let mut text = format!("  - package: {}\n", scalar(&package.name));
    if let Some(path) = manifest_path {
        text += &format!("    manifestPath: {}\n", scalar(&path.to_string_lossy()));
    }
    for (key, items) in [("features", &package.features), ("types", &package.types)] {
        if !items.is_empty() {
            text += &format!("    {key}:\n");
            text.extend(items.iter().map(|item| format!("      - {}\n", scalar(item))));
        }
    }
    text + "    # maxDescLen: 0   # drops the descriptions\n"
}

/// Quotes only what would not read back as the same string.
fn scalar(text: &str) -> String {
    let is_simple = text.chars().all(|c| c.is_alphanumeric() || "_-:./".contains(c));
    let reads_back = crdsmith_core::yaml::read(text)
        .is_ok_and(|read| read.first().is_some_and(|it| it.value == text));
    if is_simple && reads_back { text.to_owned() } else { Value::from(text).to_string() }
}
