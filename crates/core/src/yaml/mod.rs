//! YAML in and out: a reader that agrees with kubectl, and an emitter that agrees with
//! controller-gen.

mod emit;
mod encoding;
mod error;
mod key_order;
mod layout;
mod number;
mod pieces;
mod read;
mod resolve;
mod string_style;
#[cfg(test)]
mod tests;

pub use emit::emit;
pub use encoding::{Encoding, decode};
pub use error::SyntaxError;
pub use layout::{Entry, Node, NodeKind, ScalarStyle};
pub use pieces::{PIECE_BYTES, Piece, pieces};
pub use read::{Document, check, read};
pub use resolve::reads_as_non_string;

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is a constant")
}
