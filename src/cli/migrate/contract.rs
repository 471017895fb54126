//! `crdsmith migrate contract`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Drop the old path from the cluster's CRD once it is empty
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`migrate contract` is not implemented")
}
