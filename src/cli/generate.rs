//! `crdsmith generate`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Write every output
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`generate` is not implemented")
}
