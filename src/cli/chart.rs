//! `crdsmith chart`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Render charts and prove that values reach their workloads
    Check,
}

impl Command {
    pub fn run(self, _: &Context) -> Result<Exit> {
        bail!("`chart check` is not implemented")
    }
}
