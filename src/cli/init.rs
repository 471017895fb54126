//! `crdsmith init`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Find the crate's CRD types and write crdsmith.yaml
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`init` is not implemented")
}
