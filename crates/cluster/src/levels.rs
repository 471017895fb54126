//! Which findings of a run the user may accept.

use crdsmith_core::apiserver::cel::rules::NOT_CHECKED;
use crdsmith_core::apiserver::lint::Settings;
use crdsmith_core::apiserver::validate::rules::VALUE_NOT_CHECKED;
use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_core::migration::rules::{VALUE_DROPPED, VALUE_LEFT_BEHIND, VALUE_UNMAPPED};

use crate::rules::*;

/// What a run can go on from, and so the user may give another level.
static ACCEPTABLE: [&Rule; 10] = [
    &VALUE_DROPPED,
    &VALUE_UNMAPPED,
    &VALUE_LEFT_BEHIND,
    &VALUE_ONLY_IN_ANNOTATION,
    &VALUE_MAY_BE_HIDDEN,
    &VALUE_ERASED,
    &VALUE_NOT_CHECKED,
    &NOT_CHECKED,
    &OWNERSHIP_LOST,
    &RESTORE_INCOMPLETE,
];

pub fn is_acceptable(finding: &Finding) -> bool {
    ACCEPTABLE.contains(&finding.rule)
}

/// Gives findings the user's levels. A pass goes on after a lost owner or a value that only the
/// annotation holds, but the command fails.
pub fn judged(levels: &Settings, findings: Vec<Finding>) -> Vec<Finding> {
    let judge = |finding: Finding| match finding.rule {
        rule if [&OWNERSHIP_LOST, &VALUE_ONLY_IN_ANNOTATION].contains(&rule) => {
            levels.apply(vec![finding.level(Level::Error)])
        }
        _ if is_acceptable(&finding) => levels.apply(vec![finding]),
        _ => vec![finding],
    };
    findings.into_iter().flat_map(judge).collect()
}
