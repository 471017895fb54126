//! Defaults that fail their own schema.

use std::cell::LazyCell;

use super::rules::SCHEMA_DEFAULT_INVALID;
use crate::apiserver::cel;
use crate::apiserver::validate::DefaultChecker;
use crate::finding::{Finding, has_errors};
use crate::kube_version::KubeVersion;
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

pub fn check(root: &Schema, release: KubeVersion, rules_compile: bool) -> Vec<Finding> {
    let checker = LazyCell::new(|| DefaultChecker::new(root, release));
    let (mut found, mut with_rules) = (Vec::new(), Vec::new());
    root.walk(&mut |path, node| {
        // The server does not look at defaults below the values of a map.
        let Some(default) =
            node.default.as_ref().filter(|_| !path.segments().contains(&Segment::Values))
        else {
            return;
        };
        let faults = checker.check(path, default, node);
        if rules_compile && !has_errors(&faults) && cel::has_rules(node) {
            with_rules.push((path.clone(), node));
        }
        found.extend(faults.into_iter().map(|fault| restated(fault, path)));
    });
    if !with_rules.is_empty() {
        let per_node = cel::Rules::compile(root, release).check_defaults(&with_rules);
        for ((path, _), faults) in with_rules.iter().zip(per_node) {
            found.extend(faults.into_iter().map(|fault| restated(fault, path)));
        }
    }
    found
}

fn restated(fault: Finding, path: &FieldPath) -> Finding {
    if !fault.is_error() {
        return fault.path(path.clone());
    }
    let inside = fault.path.as_ref().filter(|inside| !inside.is_root());
    let inside = inside.map(|inside| format!(" at {inside}")).unwrap_or_default();
    let message = format!("the default fails its own schema{inside}: {}", fault.message);
    let help = fault.help.unwrap_or_else(|| "change the default, or the constraint".into());
    Finding::new(&SCHEMA_DEFAULT_INVALID, message).path(path.clone()).help(help)
}
