//! The binary, run as users run it. Needs only Rust.

mod cel;
mod chart;
mod config;
mod conversion;
mod conversion_proof;
mod diff;
mod fmt;
mod from_markers;
mod generate;
mod help;
mod import;
mod init;
mod limits;
mod lint;
mod lists;
mod migrate;
mod operator;
mod probe;
mod read;
mod released;
#[path = "../support/mod.rs"]
mod support;
mod types;
mod upstream;
mod validate;
