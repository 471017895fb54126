//! Keeping each field with its manager: managedFields and the last-applied annotation.

pub mod claims;
pub mod field_set;
pub mod last_applied;
mod managers;

pub use self::field_set::FieldSet;
pub use self::managers::{Manager, Managers, OWED};
