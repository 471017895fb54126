//! Generate, check, review and migrate Kubernetes CRDs from Rust API types.
//!
//! The `crdsmith` command is the product. An operator that converts objects itself depends on
//! `crdsmith-core`, whose [`conversion`] module is also found here.

mod chart;
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod config;
mod diff;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod input;
mod migrate;
mod report;
mod review;
mod rules;
mod rust;
#[cfg(feature = "webhook")]
mod webhook;
mod write;

pub use crdsmith_core::conversion;

#[doc(hidden)]
pub fn run_cli() -> std::process::ExitCode {
    rust::probe::wrap_rustc().unwrap_or_else(cli::run_cli)
}
