//! Users' files: finding them and reading them, and what other programs print.

pub mod kustomize;
pub mod markdown;
pub mod passed_over;
mod pieces;
mod program;
mod read;
mod walk;

pub use pieces::map_pieces;
pub use program::{output_of, private_directory};
pub use read::{is_stdin, read_crds, read_file, read_text};
pub use walk::{Selected, Selection, has_manifest_extension, manifest_files};
