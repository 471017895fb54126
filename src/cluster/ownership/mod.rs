//! Keeping each field with its manager: managedFields and the last-applied annotation.

pub mod claims;
pub mod field_set;
pub mod last_applied;
pub mod managers;
pub mod relabel;
