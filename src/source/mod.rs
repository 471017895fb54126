//! What the user's Rust source says and schemars does not.

mod index;

pub use self::index::*;
