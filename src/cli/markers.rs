//! `crdsmith markers`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_core::finding::Failure;
use crdsmith_core::wording::count;
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::generate::from_markers::markers_for_roles;
use crate::input::{manifest_files, read_file};
use crate::report::{self, Format, Report};

/// Print the RBAC markers for existing Roles and ClusterRoles
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith markers deploy/rbac.yaml >> src/main.rs   Adopt a role that was written by hand
  helm template chart | crdsmith markers -           The same for the roles of a chart")]
pub struct Args {
    /// Files or directories with roles, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Roles<T> {
    roles: Vec<T>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let files = manifest_files(&args.paths)?.into_iter().map(|path| read_file(&path));
    let files: Vec<_> = files.collect::<Result<_, _>>().map_err(Failure::from)?;
    let mut findings = Vec::new();
    let roles = markers_for_roles(&files, &mut findings);
    ensure!(
        !roles.is_empty() || !findings.is_empty(),
        "the input has no Role or ClusterRole; check the path"
    );
    if context.format == Format::Json {
        let report = Report::new(findings, count(roles.len(), "role"));
        return context.finish(&report.with_fields(Roles { roles })?);
    }
    let mut text = String::new();
    for role in roles {
        writeln!(text, "// {} {}", role.kind, role.name.escape_debug())?;
        role.markers.iter().try_for_each(|marker| writeln!(text, "// {marker}"))?;
    }
    report::print_bytes(text.as_bytes())?;
    report::note_findings(&findings);
    Ok(Exit::of(&findings))
}
