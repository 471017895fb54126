//! Conditional compilation, as far as it can be judged without the compiler.

use std::env::consts;

use super::{Argument, Arguments, Crate};

/// Whether a `cfg` predicate holds in a build of this crate. `None` for one that only the
/// compiler knows, such as a build script's.
pub fn holds(predicate: &Argument, of: &Crate) -> Option<bool> {
    match (predicate.name.as_str(), predicate.value.as_deref()) {
        (name, _) if of.undecided.contains(name) => None,
        ("feature", Some(name)) if of.undecided.contains(&format!("feature={name}")) => None,
        ("feature", Some(name)) => Some(of.features.contains(name)),
        (key, Some(value)) if of.cfgs.contains_key(key) => Some(of.cfgs[key] == value),
        ("target_os", Some(name)) => Some(name == consts::OS),
        ("target_arch", Some(name)) => Some(name == consts::ARCH),
        ("target_family", Some(name)) | (name @ ("unix" | "windows"), None) => {
            Some(name == consts::FAMILY)
        }
        ("true" | "debug_assertions", None) => Some(true),
        ("false" | "test" | "doc" | "docsrs" | "doctest" | "miri" | "clippy", None) => Some(false),
        ("not", None) => holds(predicate.nested.0.first()?, of).map(|holds| !holds),
        ("all", None) => combine(&predicate.nested, of, false),
        ("any", None) => combine(&predicate.nested, of, true),
        _ => None,
    }
}

/// One `decisive` operand decides the result, whatever the unknown ones are.
fn combine(operands: &Arguments, of: &Crate, decisive: bool) -> Option<bool> {
    let results: Vec<_> = operands.0.iter().map(|operand| holds(operand, of)).collect();
    if results.contains(&Some(decisive)) {
        Some(decisive)
    } else {
        (!results.contains(&None)).then_some(!decisive)
    }
}
