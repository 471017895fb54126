//! CEL rules as the API server treats them: type checks, cost estimates and evaluation.

pub mod rules;
