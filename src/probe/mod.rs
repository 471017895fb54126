//! Builds the user's crate and asks it for its schemas.

pub mod rules;
