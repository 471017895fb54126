//! Migration files, and the engine that applies them.

pub mod cluster_rules;
pub mod rules;
