//! Reading and writing: one object, every object of a kind, or its CRD.

mod installed;
pub mod pass;
mod tally;
mod writer;

pub use self::installed::Installed;
pub use self::tally::{ByPath, Findings, Tally};
pub use self::writer::{Goal, Ownership, Stop, WriteResult, Writer};
