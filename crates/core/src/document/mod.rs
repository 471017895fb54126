//! The objects and CRDs in a file's text.

mod crds;
mod dumps;
mod file;
mod objects;
pub mod rules;
mod syntax_errors;

pub use crds::{CrdFile, CrdSet};
pub use file::{File, Text};
pub use objects::{Object, list_items};
