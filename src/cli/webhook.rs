//! `crdsmith webhook`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Serve migrations as a conversion webhook
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`webhook` is not implemented")
}
