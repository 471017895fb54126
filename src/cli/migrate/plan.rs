//! `crdsmith migrate plan`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use crdsmith_core::migration::overlay::overlay;
use crdsmith_core::migration::{Listed, Migration, Phase};
use crdsmith_core::model::Crd;
use crdsmith_core::wording::count;

use crate::cli::{Context, Exit};
use crate::plan::{Plan, Versions, save};
use crate::review::{Sides, Source};
use crate::{migrate, report};

const EXAMPLES: &str = "\
Examples:
  crdsmith migrate plan            Print the plan for this branch's changes
  crdsmith migrate plan --write    Save it, and list it in crdsmith.yaml
  crdsmith migrate plan old/crd.yaml new/crd.yaml
  crdsmith migrate plan crds crds --from-version v1beta1 --to-version v1";

/// Print or save the migration file that the diff implies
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
    /// Save the plan under migrations/ beside the config, and list it there in `expand`
    #[arg(long)]
    write: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = if args.write { Some(context.project()?) } else { context.project_if_any()? };
    let release = context.kube_version(project.as_ref());
    // The types may have moved a field on that a listed migration writes to. `generate` refuses
    // that until there is a step for it, so the plan starts from the bare types.
    let mut bare = project.clone();
    bare.iter_mut().for_each(|project| project.config.migrations.clear());
    let sides = Sides::read(
        args.old.as_ref(),
        args.new.as_ref(),
        if args.new.is_none() { bare.as_ref() } else { project.as_ref() },
        release,
        context.kustomize,
    )?;
    let listed = project.as_ref().map(migrate::listed).transpose()?.unwrap_or_default();
    let mut crds: Vec<_> = sides.new.crds().into_iter().cloned().collect();
    if args.new.is_none() {
        crds.iter_mut().for_each(|crd| lay_what_fits(crd, &listed));
    }
    let old = sides.old.by_name();
    let new: BTreeMap<_, _> = crds.iter().map(|crd| (crd.name(), crd)).collect();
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
    let listed = listed.into_iter().filter(|_| sides.is_whole_project || args.write);
    let listed: Vec<_> = listed.map(|one| one.migration).collect();
    let versions = Versions { from: args.from_version.as_deref(), to: args.to_version.as_deref() };
    let plan = Plan::new(&old, &new, &listed, versions);
    match project.as_ref().filter(|_| args.write && !plan.is_empty()) {
        Some(project) => {
            let (file, config) = (save(&plan, project)?, project.file.display());
            report::note(format_args!("wrote {}, and listed it in {config}", file.display()));
        }
        None => report::print_bytes(plan.text().as_bytes())?,
    }
    let (steps, undecided) = plan.counts();
    let steps = count(steps, "step");
    report::note(match undecided {
        _ if plan.is_empty() => "No object needs a migration.".into(),
        0 if args.write => {
            format!(
                "{steps}. Now run `crdsmith generate`. The controller needs `migrating_client!`."
            )
        }
        0 => format!("{steps}. --write saves the file, and lists it in crdsmith.yaml."),
        open => format!("{steps}, {open} undecided. The file is refused until you decide them."),
    });
    Ok(Exit::Fine)
}

/// Lays the open migrations over `crd`, but for the steps whose new path it lacks.
fn lay_what_fits(crd: &mut Crd, listed: &[Listed]) {
    for Listed { migration, phase } in listed.iter().rev().filter(|one| one.phase != Phase::Done) {
        if overlay(crd, migration, *phase, None).is_ok() {
            continue;
        }
        for step in migration.steps.iter().rev() {
            let alone = Migration { steps: vec![step.clone()], ..migration.clone() };
            let _ = overlay(crd, &alone, *phase, None);
        }
    }
}
