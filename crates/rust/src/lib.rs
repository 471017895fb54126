//! From Rust types to CRDs, and back.
//!
//! [`schemas::of`] gets the raw schemas of a package's types. It has `evaluate` work them out from
//! the source, or `compile` build the package and ask it. [`lower`] turns them into CRDs, and
//! [`import`] goes the other way. Nothing here prints, or reads crdsmith's config.

mod compile;
pub mod evaluate;
pub mod import;
pub mod kubernetes;
pub mod lower;
pub mod raw;
pub mod rules;
pub mod schemas;
pub mod syntax;
pub mod workspace;

pub use self::compile::wrap_rustc;
