//! Generate, check, review and migrate Kubernetes CRDs from Rust API types.
//!
//! The `crdsmith` command is the product. An operator that converts objects itself depends on
//! `crdsmith-core`.

mod adopt;
mod chart;
mod cli;
mod config;
#[cfg(feature = "rehearse")]
#[doc(hidden)]
pub mod control_plane;
mod embedded;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod helm;
mod input;
#[cfg(feature = "cluster")]
mod kubeconfig;
mod migrate;
mod plan;
#[cfg(feature = "rehearse")]
mod rehearse;
/// A config may name these rules whatever the build.
#[cfg(not(feature = "rehearse"))]
mod rehearse {
    pub mod rules;
}
mod report;
mod review;
mod rules;
mod validate;
mod write;

#[doc(hidden)]
pub fn run_cli() -> std::process::ExitCode {
    let Some(outcome) = crdsmith_rust::wrap_rustc(report::print_bytes) else {
        return cli::run_cli();
    };
    outcome.unwrap_or_else(|error| {
        report::note(format_args!("error: {error:#}"));
        std::process::ExitCode::FAILURE
    })
}
