//! Generate, check, review and migrate Kubernetes CRDs from Rust API types.
//!
//! The `crdsmith` command is the product. The library offers one thing beside it: the conversion
//! that `crdsmith webhook` serves, for operators that have a webhook server already.

mod cel;
mod chart;
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod config;
pub mod conversion;
mod diff;
mod exact_path;
mod finding;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod go;
mod import;
mod input;
mod kube_version;
mod kubernetes;
mod limits;
mod lint;
mod lower;
mod migrate;
mod model;
mod path;
mod probe;
mod ratchet;
mod report;
mod rules;
mod source;
mod validate;
#[cfg(feature = "webhook")]
mod webhook;
mod wording;
mod write;
mod yaml;

#[doc(hidden)]
pub use cli::run_cli;
