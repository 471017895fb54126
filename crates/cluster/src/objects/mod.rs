//! Passes over the objects of a kind, to judge or rewrite them.

mod conversion;
pub mod cross_version;
pub mod goal;
pub mod hidden;
pub mod outdated;
pub mod relabel;
pub mod same_version;
pub mod survey;
pub mod unfinished;
