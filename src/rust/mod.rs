//! From Rust types to CRDs, and back.

pub mod import;
pub mod kubernetes;
pub mod lower;
pub mod probe;
pub mod raw;
pub mod read;
pub mod source;
