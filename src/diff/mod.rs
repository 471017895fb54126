//! What a schema change does to users.
//!
//! `compare` is pure: two sets of CRDs in, classified changes out.

mod change;
mod compare;
mod divergence;
mod endpoints;
mod envelope;
mod fields;
mod keywords;
mod likeness;
mod moves;
mod patterns;
pub mod rules;
mod shape;
mod sides;
mod tree;
mod versions;
mod waiver;

pub use change::{Change, Kind, Reshape};
pub use compare::{compare, compare_versions};
pub use sides::{Sides, Source};
pub use waiver::Waiver;
