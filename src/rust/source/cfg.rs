//! Conditional compilation, as far as it can be judged without the compiler.

use std::collections::BTreeSet;
use std::env::consts;

use super::{Argument, Arguments};

/// Whether a `cfg` predicate holds in a build with these features. `None` for one that only the
/// compiler knows, such as a build script's.
pub fn holds(predicate: &Argument, features: &BTreeSet<String>) -> Option<bool> {
    match (predicate.name.as_str(), predicate.value.as_deref()) {
        ("feature", Some(name)) => Some(features.contains(name)),
        ("target_os", Some(name)) => Some(name == consts::OS),
        ("target_arch", Some(name)) => Some(name == consts::ARCH),
        ("target_family", Some(name)) | (name @ ("unix" | "windows"), None) => {
            Some(name == consts::FAMILY)
        }
        ("true" | "debug_assertions", None) => Some(true),
        ("false" | "test" | "doc" | "docsrs" | "doctest" | "miri" | "clippy", None) => Some(false),
        ("not", None) => holds(predicate.nested.0.first()?, features).map(|holds| !holds),
        ("all", None) => combine(&predicate.nested, features, false),
        ("any", None) => combine(&predicate.nested, features, true),
        _ => None,
    }
}

/// One `decisive` operand settles the result, whatever the unknown ones are.
fn combine(operands: &Arguments, features: &BTreeSet<String>, decisive: bool) -> Option<bool> {
    let results: Vec<_> = operands.0.iter().map(|operand| holds(operand, features)).collect();
    if results.contains(&Some(decisive)) {
        Some(decisive)
    } else {
        (!results.contains(&None)).then_some(!decisive)
    }
}
