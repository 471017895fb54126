//! `crdsmith migrate contract`.

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_cluster::{Scope, State, contract};
use crdsmith_core::path::FieldPath;

use super::MigrationArgs;
use super::cluster::given_crds;
use super::session::{Session, with_advice};
use crate::cli::{Context, Exit};
use crate::kubeconfig::Connection;

const AFTER_HELP: &str = "\
Examples:
  crdsmith migrate contract -m move.yaml            Check that no object has an old value
  crdsmith migrate contract -m move.yaml --apply    Drop the old path from the cluster's CRD
  crdsmith migrate contract -m to-v1.yaml --apply   Drop the old version

A tombstone refuses old manifests with a clear message. Without it, a client that does not ask for
strict validation loses the value, so contract only once no client sends the old shape.";

/// Drop the old path from the cluster's CRD once it is empty
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    /// The final CRDs [default: the cluster's, without the old shape]
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Give up the values that the CRD hides at or below this path, such as spec.legacy
    #[arg(long, value_name = "FIELD")]
    erase_hidden: Vec<FieldPath>,
    /// Confirm that no client still sends the old shape, where a run has seen one do so
    #[arg(long)]
    manifests_ready: bool,
    /// Change the cluster
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = &args.migrations.load_with_phases(context)?;
    let new = given_crds(&args.crds, "--crds", context)?;
    let scope =
        Scope { migrations, new: new.as_deref(), erasable: &args.erase_hidden, apply: args.apply };
    let session = Session::start(&args.connection)?;
    let outcome = contract(&session.client, &scope, args.manifests_ready).map_err(with_advice)?;
    let next = match outcome.state {
        State::Planned => "Nothing was written; add --apply to contract",
        State::Refused => "Nothing was written",
        State::Stopped => "The CRD keeps the old shape",
        _ => "The CRD has only the new shape",
    };
    context.finish(&session.report(outcome, None, next)?)
}
