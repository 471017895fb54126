//! CEL rules as the API server treats them: type checks, cost estimates and evaluation.
//!
//! The `cel` crate parses. All else is here, because the server's verdict hangs on things that the
//! crate's evaluator has no place for: static types and the overloads they select, cost, values
//! whose type and equality come from a schema, and Kubernetes' libraries. Evaluating directly over
//! the object's JSON also saves converting it for every rule.

mod compile;
mod cost;
mod escape;
mod expression;
mod field_path;
mod library;
mod lint;
mod match_condition;
pub mod rules;
mod run;
mod shape;
pub mod tree;
mod types;
mod value;

pub use compile::syntax_tree;
pub use escape::escape;
pub use expression::{Evaluator, Expression, Schemas};
pub use lint::lint;
pub use match_condition::match_condition_fault;
pub use run::{Rules, has_rules};
