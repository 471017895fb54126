//! `crdsmith import`.

use anyhow::{Result, bail};

use crate::cli::{Context, Exit};

/// Turn CRD YAML into a crate of Rust types
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> Result<Exit> {
    bail!("`import` is not implemented")
}
