//! Helm charts: the files generated for them, and proof that they install and that their values
//! arrive.
//!
//! Every rendering is done by the real `helm`.

mod arrival;
mod built_in;
mod check;
mod crds;
mod earlier;
mod files;
mod lifecycle;
mod manifests;
mod names;
mod outputs;
mod probes;
mod quoting;
mod release;
mod release_size;
mod removed;
mod resources;
mod rights;
pub mod rules;
mod sample;
mod selectors;
mod service;
mod staging;
mod subchart;
mod values;
mod values_table;
mod workload;

pub use self::check::check;
pub use self::outputs::{rendered_files, values_files};
#[cfg(feature = "rehearse")]
pub use self::{release::Release, workload::Manifest};
