//! Helm charts: the files generated for them, and proof that their values arrive.
//!
//! Every rendering is done by the real `helm`.

mod arrival;
mod check;
mod helm;
mod outputs;
mod probes;
mod resources;
pub mod rules;
mod sample;
mod staging;
mod values;
mod values_table;
mod workload;

pub use self::check::check;
pub use self::outputs::{rendered_files, values_files};
