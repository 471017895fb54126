//! `crdsmith migrate files`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Rewrite manifests; by default only show the diff
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`migrate files` is not implemented")
}
