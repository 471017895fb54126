//! `crdsmith check`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Compare every output with fresh output; write nothing
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`check` is not implemented")
}
