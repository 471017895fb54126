//! `crdsmith migrate cluster`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_cluster::{BackupDirectory, MigrateOptions, Scope, State, migrate};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;

use super::MigrationArgs;
use super::session::{Session, migrate_manifests_of, with_advice};
use crate::cli::{Context, Exit, Levels};
use crate::input::kustomize::render_crds;
use crate::input::read_crds;
use crate::kubeconfig::Connection;

const AFTER_HELP: &str = "\
Examples:
  crdsmith migrate cluster -m move.yaml --crds generated
      Show the plan: which cluster, how many objects, which would fail
  crdsmith migrate cluster -m move.yaml --crds generated --apply
      Back up, make the CRD hold both shapes, and stop
  crdsmith migrate cluster -m move.yaml --crds generated --apply --controller-ready
      Rewrite every object, then refuse the old shape
  crdsmith migrate cluster -m move.yaml --apply --controller-ready
      The same for a CRD that Git or Helm delivers: check its phase, and leave it alone

A run can be stopped at any point and started again.";

/// Rewrite stored objects; by default only show the plan
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    /// The new CRDs, to install in safe phases [default: leave the cluster's CRDs alone]
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// The old CRDs, if the cluster has lost an old path that the new one does not describe
    #[arg(long, value_name = "PATH", requires = "crds")]
    old_crds: Vec<PathBuf>,
    /// Give up the values that the CRD hides at or below this path, such as spec.legacy
    #[arg(long, value_name = "FIELD")]
    erase_hidden: Vec<FieldPath>,
    /// Change the cluster
    #[arg(long)]
    apply: bool,
    /// Confirm that every controller knows the new shape, so that objects may be rewritten
    #[arg(long, requires = "apply")]
    controller_ready: bool,
    /// Where to put the backup, which is a new file on each run
    #[arg(long, value_name = "DIR", default_value = ".")]
    backup_dir: PathBuf,
    #[command(flatten)]
    levels: Levels,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = &args.migrations.load_with_phases(context)?;
    let (new, old) = (
        given_crds(&args.crds, "--crds", context)?,
        given_crds(&args.old_crds, "--old-crds", context)?,
    );
    let project = context.project_if_any()?;
    let options = MigrateOptions {
        scope: Scope {
            migrations,
            new: new.as_deref(),
            erasable: &args.erase_hidden,
            apply: args.apply,
        },
        is_from_config: args.migrations.files.is_empty(),
        old: old.as_deref().unwrap_or_default(),
        controller_ready: args.controller_ready,
        levels: &args.levels.settings(project.as_ref()),
        backups: &BackupDirectory(args.backup_dir),
        release: context.kube_version(project.as_ref()),
    };
    let session = Session::start(&args.connection)?;
    let outcome = migrate(&session.client, &options).map_err(with_advice)?;
    let waiting_for_manifests = format!("Next, {}", migrate_manifests_of(&outcome.old_senders));
    let next = match outcome.state {
        State::Planned => "Nothing was written; add --apply to start",
        State::Refused => "Nothing was written",
        State::Stopped => "No object was migrated",
        State::Waiting => "No object was migrated; add --controller-ready to go on",
        State::Incomplete => "Fix what is reported, and run the command again",
        State::Installed => "The cluster lacked the CRD, so there was no object to migrate",
        _ if !outcome.old_senders.is_empty() => &waiting_for_manifests,
        _ if new.is_some() => {
            "Once no client uses the old shape, `crdsmith migrate contract` drops it"
        }
        _ => "The CRD's schema was left alone; its next phase can be delivered now",
    };
    let is_ahead = matches!(outcome.state, State::Planned | State::Waiting);
    let verb = if is_ahead { "to rewrite" } else { "rewritten" };
    context.finish(&session.report(outcome, Some(verb), next)?)
}

/// Nothing if the flag was not given.
pub fn given_crds(paths: &[PathBuf], flag: &str, context: &Context) -> Result<Option<Vec<Crd>>> {
    if paths.is_empty() {
        return Ok(None);
    }
    // These CRDs are installed, so their patches must not be passed over.
    let set = if context.kustomize { render_crds(paths, true) } else { read_crds(paths) };
    let crds: Vec<_> = set?.complete()?.into_iter().map(|file| file.crd).collect();
    ensure!(!crds.is_empty(), "{flag} holds no CustomResourceDefinition");
    for (index, crd) in crds.iter().enumerate() {
        let is_rival = |other: &Crd| other.name() == crd.name() && other.spec != crd.spec;
        ensure!(
            !crds[..index].iter().any(is_rival),
            "{flag} holds two different CRDs named {}; name only one",
            crd.name()
        );
    }
    Ok(Some(crds))
}
