//! CRDs to Rust types.

pub mod rules;
