//! Passes over the objects of a kind, to judge or rewrite them.

pub mod across;
pub mod conversion;
pub mod goal;
pub mod hidden;
pub mod object;
pub mod outdated;
pub mod pass;
pub mod rewrite;
pub mod survey;
pub mod tally;
pub mod validity;
pub mod within;
