//! Passes over the objects of a kind, to judge or rewrite them.

pub mod across;
pub mod object;
pub mod pass;
pub mod rewrite;
pub mod survey;
pub mod tally;
pub mod within;
