//! From the config to the bytes of every output, and how those differ from the disk.
//!
//! `Fresh` holds the CRDs that the sources give, and renders the outputs. A `Plan` compares files
//! with the disk; `generate` applies it, and `check` prints it.

pub mod arrival;
mod canonical;
mod command;
pub mod crd_text;
mod descriptions;
pub mod drift;
mod fresh;
pub mod from_markers;
pub mod in_place;
mod json_schema;
mod kept;
pub mod losses;
pub mod operator;
mod orphans;
mod outputs;
pub mod package;
mod plan;
mod reference;
pub mod rules;
mod source_settings;
mod template;
mod versions;

pub use self::canonical::canonical;
pub use self::fresh::{Fresh, fresh_crds, fresh_lint};
pub use self::json_schema::document as schema_text;
pub use self::outputs::{FreshFile, header};
pub use self::plan::Plan;
pub use self::versions::unconverted;
