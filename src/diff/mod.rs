//! What a schema change does to users.

pub mod rules;
mod waiver;

pub use waiver::Waiver;
