//! What the user's Rust source says and schemars does not.
//!
//! A `Tree` holds the modules and declarations of the local crates. `IndexBuilder` copies those
//! that the listed types reach into an `Index`, which is plain data and can be cached.

mod attributes;
mod builder;
mod cfg;
mod comments;
mod imports;
mod index;
mod local;
pub(crate) mod meta;
mod module_comments;
mod outline;
mod rename;
pub(crate) mod resolve;
mod roots;
mod scan;
mod survey;
#[cfg(test)]
mod tests;
pub mod tree;
mod unparsed;

pub use self::attributes::INERT;
pub use self::builder::IndexBuilder;
pub use self::index::*;
pub use self::meta::is_punct;
pub use self::outline::{parse_tokens, split_items};
pub use self::rename::field as rename_field;
pub use self::roots::Declared;
pub use self::scan::{content_digest, names_of, written_arguments};
pub use self::survey::{Function, Resource};
pub use self::tree::{Crate, Reason, Tree};
pub use self::unparsed::{Head, Kind, Unparsed};
