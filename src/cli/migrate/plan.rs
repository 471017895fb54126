//! `crdsmith migrate plan`.

use anyhow::{Result, ensure};
use crdsmith_core::wording::count;

use crate::cli::{Context, Exit};
use crate::plan::{Plan, Versions};
use crate::review::{Sides, Source};
use crate::{migrate, report};

const EXAMPLES: &str = "\
Examples:
  crdsmith migrate plan > migrations/move.yaml    For this branch's changes
  crdsmith migrate plan old/crd.yaml new/crd.yaml
  crdsmith migrate plan crds crds --from-version v1beta1 --to-version v1";

/// Print the migration file that the diff implies
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A path, `git:REF`, `git:REF:PATH` or `cluster:[CONTEXT]` [default: the merge base]
    old: Option<Source>,
    /// The same forms [default: fresh output]
    new: Option<Source>,
    /// Migrate across versions from this one [default: the one that OLD stores]
    #[arg(long, value_name = "VERSION")]
    from_version: Option<String>,
    /// Migrate across versions to this one [default: the one that NEW adds or stores]
    #[arg(long, value_name = "VERSION")]
    to_version: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project_if_any()?;
    let release = context.kube_version(project.as_ref());
    let sides = Sides::read(
        args.old.as_ref(),
        args.new.as_ref(),
        project.as_ref(),
        release,
        context.kustomize,
    )?;
    let (old, new) = (sides.old.by_name(), sides.new.by_name());
    ensure!(
        new.keys().any(|name| old.contains_key(name)),
        "{} and {} have no CRD in common, so there is nothing to plan; check the paths",
        sides.old.label,
        sides.new.label
    );
    for name in [&args.from_version, &args.to_version].into_iter().flatten() {
        let is_known = old.values().chain(new.values()).any(|crd| crd.version(name).is_some());
        ensure!(is_known, "no CRD on either side has a version {name}; check the name");
    }

    // When a listed migration reaches `done`, its old path goes, and that needs no new step.
    let listed =
        project.as_ref().filter(|_| sides.is_whole_project).map(migrate::listed).transpose()?;
    let listed: Vec<_> = listed.into_iter().flatten().map(|one| one.migration).collect();
    let versions = Versions { from: args.from_version.as_deref(), to: args.to_version.as_deref() };
    let plan = Plan::new(&old, &new, &listed, versions);
    report::print_bytes(plan.text().as_bytes())?;
    let (steps, undecided) = plan.counts();
    let steps = count(steps, "step");
    report::note(match undecided {
        _ if plan.is_empty() => "No object needs a migration.".into(),
        0 => format!("{steps}. Save the file, and list it under `migrations` in crdsmith.yaml."),
        open => format!("{steps}, {open} undecided. The file is refused until you decide them."),
    });
    Ok(Exit::Fine)
}
