//! `crdsmith migrate cluster`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Rewrite stored objects; by default only show the plan
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`migrate cluster` is not implemented")
}
