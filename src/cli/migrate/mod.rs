//! `crdsmith migrate`, and the `-m` flag that its commands share.

#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "cluster")]
mod contract;
mod files;
mod plan;
#[cfg(feature = "cluster")]
mod restore;

use anyhow::Result;

use crate::cli::{Context, Exit};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Plan(plan::Args),
    Files(files::Args),
    #[cfg(feature = "cluster")]
    Cluster(cluster::Args),
    #[cfg(feature = "cluster")]
    Contract(contract::Args),
    #[cfg(feature = "cluster")]
    Restore(restore::Args),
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
        }
    }
}
