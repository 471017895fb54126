//! `lint`'s API conventions, for the fields that a change adds or touches.

use crdsmith_core::apiserver::lint::{self, Settings};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::rules::CRD_ADDED;
use crdsmith_diff::{Change, Kind, new_api};

use super::embedded;

/// They are warnings at most: they break nobody, and `lint` is their gate.
pub fn check(
    changes: &[Change],
    old: Option<&Crd>,
    new: &Crd,
    settings: &Settings,
) -> Vec<Finding> {
    let mut findings = lint::conventions(new, settings);
    findings.retain(|finding| {
        let path = finding.path.clone().unwrap_or_default();
        let root = finding.version.as_ref().and_then(|version| new.version(version)?.root());
        let mut own =
            changes.iter().filter(|it| it.version == finding.version || it.rule == &CRD_ADDED);
        own.any(|change| touches(change, &path, old, new))
            && !root.is_some_and(|root| embedded::is_inside(root, &path))
    });
    findings.iter_mut().for_each(|finding| finding.level = finding.level.min(Level::Warning));
    findings
}

fn touches(change: &Change, path: &FieldPath, old: Option<&Crd>, new: &Crd) -> bool {
    match new_api::root(change, old, new) {
        Some((_, added)) => path.starts_with(&added),
        None if matches!(change.kind, Kind::Documented(_)) => false,
        None => change.moved_to().or(change.path.as_ref()) == Some(path),
    }
}
