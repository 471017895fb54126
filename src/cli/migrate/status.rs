//! `crdsmith migrate status`.

use anyhow::Result;

use super::MigrationArgs;
use crate::cli::{Context, Exit};
use crate::cluster::status::status;
use crate::cluster::{Connection, Scope};
use crate::migrate;

const AFTER_HELP: &str = "\
Examples:
  crdsmith migrate status                 The config's migrations; without any, all that the cluster knows of
  crdsmith migrate status -m move.yaml    This migration, and the others of its kind

It only reads. It exits with 1 if the cluster has missed or gone back on a migration, or hides a value.";

/// Show how far a cluster is with each migration, and the next step
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = &match args.migrations.files.is_empty() {
        true => {
            context.project_if_any()?.as_ref().map(migrate::listed).transpose()?.unwrap_or_default()
        }
        false => args.migrations.load_with_phases(context)?,
    };
    let scope = Scope { migrations, new: None, erasable: &[], apply: false };
    context.finish(&status(&args.connection, &scope)?)
}
