//! `crdsmith validate`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Say whether the API server would accept, and keep, objects
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`validate` is not implemented")
}
