//! `crdsmith lint`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Say whether the API server would accept a CRD
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`lint` is not implemented")
}
