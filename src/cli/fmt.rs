//! `crdsmith fmt`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Put CRD files in canonical form
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`fmt` is not implemented")
}
