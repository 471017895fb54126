//! `crdsmith migrate`, and the `-m` flag that its commands share.

#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "cluster")]
mod contract;
mod files;
mod plan;
mod progress;
#[cfg(feature = "cluster")]
mod restore;
#[cfg(feature = "cluster")]
mod session;
#[cfg(feature = "cluster")]
mod status;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_core::migration::{Listed, Migration};

use crate::cli::{Context, Exit};
use crate::migrate;

#[derive(Debug, clap::Args)]
pub struct MigrationArgs {
    /// A migration file; repeat for several, in order [default: the config's `migrations`]
    #[arg(short = 'm', long = "migration", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl MigrationArgs {
    /// The migrations that a cluster can follow, in order. Never empty.
    #[cfg(any(feature = "cluster", feature = "webhook"))]
    pub fn load(&self, context: &Context) -> Result<Vec<Migration>> {
        self.within_their_group(self.load_for_files(context)?, |migration| migration)
    }

    /// Refuses a change of group that `-m` names, and passes over one that the config lists.
    #[cfg(any(feature = "cluster", feature = "webhook"))]
    fn within_their_group<T>(&self, all: Vec<T>, of: fn(&T) -> &Migration) -> Result<Vec<T>> {
        let (regrouping, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|one| of(one).target.to_group.is_some());
        match regrouping.first() {
            Some(first) if others.is_empty() || !self.files.is_empty() => anyhow::bail!(
                "{} has a `toGroup`, and an object in a cluster cannot change its group; run \
                 `crdsmith migrate files`, and apply the manifests",
                of(first).file.display()
            ),
            _ => Ok(others),
        }
    }

    /// The migrations to run, in order. Never empty.
    pub fn load_for_files(&self, context: &Context) -> Result<Vec<Migration>> {
        if !self.files.is_empty() {
            return Ok(migrate::load_all(&self.files)?);
        }
        Ok(Self::listed(context)?.into_iter().map(|listed| listed.migration).collect())
    }

    /// Like `load`, with the config's phases. Those that come with `-m` are under way.
    #[cfg(feature = "cluster")]
    pub fn load_with_phases(&self, context: &Context) -> Result<Vec<Listed>> {
        let under_way = |migration| Listed { migration, phase: Default::default() };
        let all = match self.files.is_empty() {
            true => Self::listed(context)?,
            false => migrate::load_all(&self.files)?.into_iter().map(under_way).collect(),
        };
        self.within_their_group(all, |listed| &listed.migration)
    }

    fn listed(context: &Context) -> Result<Vec<Listed>> {
        let listed = context.project_if_any()?.as_ref().map(migrate::listed).transpose()?;
        let listed = listed.unwrap_or_default();
        ensure!(
            !listed.is_empty(),
            "there is no migration to run; name one with -m FILE, or list it under `migrations` \
             in crdsmith.yaml"
        );
        Ok(listed)
    }
}

#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Examples:
  crdsmith migrate plan --write                         Save the migration that the diff implies
  crdsmith migrate files -m move.yaml --write deploy    Rewrite manifests")]
pub enum Command {
    Plan(plan::Args),
    Files(files::Args),
    #[cfg(feature = "cluster")]
    Cluster(cluster::Args),
    #[cfg(feature = "cluster")]
    Contract(contract::Args),
    #[cfg(feature = "cluster")]
    Restore(restore::Args),
    #[cfg(feature = "cluster")]
    Status(status::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Plan(args) => plan::run(args, context),
            Self::Files(args) => files::run(args, context),
            #[cfg(feature = "cluster")]
            Self::Cluster(args) => cluster::run(args, context),
            #[cfg(feature = "cluster")]
            Self::Contract(args) => contract::run(args, context),
            #[cfg(feature = "cluster")]
            Self::Restore(args) => restore::run(args, context),
            #[cfg(feature = "cluster")]
            Self::Status(args) => status::run(args, context),
        }
    }
}
