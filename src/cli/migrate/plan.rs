//! `crdsmith migrate plan`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Print the migration file that the diff implies
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`migrate plan` is not implemented")
}
