//! Users' files: finding them, reading them, and picking out their objects and CRDs.

mod crds;
mod file;
pub mod rules;
mod walk;

pub use crds::{CrdFile, CrdSet};
pub use file::{File, Object, Text, is_stdin, list_items};
pub use walk::{has_manifest_extension, manifest_files};
