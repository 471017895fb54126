//! `crdsmith diff`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Say what a schema change does to users
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`diff` is not implemented")
}
