//! `crdsmith migrate restore`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Put back the objects of a backup
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`migrate restore` is not implemented")
}
