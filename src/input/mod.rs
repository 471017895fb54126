//! Users' files: finding them, reading them, and picking out their objects and CRDs.

mod crds;
mod file;
mod objects;
pub mod rules;
mod syntax_errors;
mod walk;

pub use crds::{CrdFile, CrdSet};
pub use file::{File, Text, is_stdin};
pub use objects::{Object, list_items};
pub use walk::{has_manifest_extension, manifest_files};
