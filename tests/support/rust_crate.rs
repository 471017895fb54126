//! Scratch crates with API types.
