//! What a schema change does to users.
//!
//! `compare` is pure: two sets of CRDs in, classified changes out. `review` adds what needs
//! more: the project's migrations and waivers, witnesses, and the user's objects.

mod change;
mod compare;
mod divergence;
mod endpoints;
mod envelope;
mod fields;
mod implied;
mod keywords;
mod likeness;
mod moves;
mod objects;
mod outcome;
mod part;
mod patterns;
#[cfg(test)]
mod property_test;
mod render;
mod review;
pub mod rules;
mod settle;
mod shape;
mod sides;
mod tree;
mod versions;
mod waiver;
mod witness;

pub use change::{Change, Kind, Reshape};
pub use compare::{compare, compare_versions};
pub use review::review;
pub use sides::{Sides, Source};
pub use waiver::Waiver;
