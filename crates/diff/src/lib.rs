//! What a schema change does to users.
//!
//! Two sets of CRDs in, classified changes out. Nothing here does I/O.

pub mod access;
pub mod change;
pub mod compare;
pub mod constraints;
pub mod conversion;
mod divergence;
mod endpoints;
mod envelope;
pub mod evidence;
mod fields;
mod implied;
mod json;
mod keywords;
mod likeness;
mod moves;
pub mod new_api;
pub mod outcome;
pub mod part;
mod patterns;
#[cfg(test)]
mod property_test;
pub mod rules;
pub mod shape;
mod tree;
mod versions;
pub mod witness;

pub use change::{Change, Kind, Reshape};
pub use compare::{compare, compare_versions};
