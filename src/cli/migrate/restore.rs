//! `crdsmith migrate restore`.

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_cluster::{BackupDirectory, History, RestoreOptions, State, restore};

use super::session::{Session, with_advice};
use crate::cli::{Context, Exit, Levels};
use crate::kubeconfig::Connection;

const AFTER_HELP: &str = "\
Examples:
  crdsmith migrate restore crdsmith-backup-20260105T101500Z-1.jsonl            Show the plan
  crdsmith migrate restore crdsmith-backup-20260105T101500Z-1.jsonl --apply    Undo the migration

Only the migration's own changes are taken back; other edits since the backup stay. If the
migration took several runs, name any of their backups: the others beside it are used too.";

/// Put back the objects of a backup
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// A file that `migrate cluster --apply` wrote
    backup: PathBuf,
    /// Change the cluster
    #[arg(long)]
    apply: bool,
    /// Prefer the backup where a migrated value has been edited since
    #[arg(long)]
    force: bool,
    /// Also create the objects that have been deleted since
    #[arg(long)]
    recreate: bool,
    /// Where to back up the objects that this changes [default: beside BACKUP]
    #[arg(long, value_name = "DIR")]
    backup_dir: Option<PathBuf>,
    #[command(flatten)]
    levels: Levels,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { backup, apply, force, recreate, backup_dir, levels, connection } = args;
    let beside = || backup.parent().map(Into::into).unwrap_or_default();
    let backups = &BackupDirectory(backup_dir.unwrap_or_else(beside));
    let levels = &levels.settings(None);
    let options = RestoreOptions { backup: &backup, apply, force, recreate, levels, backups };
    let history = History::read(backups, &backup)?;
    let session = Session::start(&connection)?;
    let outcome = restore(&session.client, &history, &options).map_err(with_advice)?;
    let (verb, next) = match outcome.state {
        State::Planned => ("to restore", "Nothing was written; add --apply to restore"),
        State::Refused => ("restored", "Nothing was written"),
        State::Incomplete => ("restored", "Not everything is back; keep the new controller"),
        _ => ("restored", ""),
    };
    context.finish(&session.report(outcome, Some(verb), next)?)
}
