//! Objects at the edges that a later release moves. A sample that fills every field stays clear of
//! them: it leaves nothing out, and is near no limit.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_core::path::exact;
use crdsmith_diff::outcome::Outcome;
use crdsmith_diff::rules::{DEFAULT_CHANGED, DEFAULT_REMOVED, NULLABLE_REMOVED};
use crdsmith_diff::{Change, compare, witness};
use serde_json::Value;

/// For one version and one later release. Each object costs requests at every step.
const MOST_EDGES: usize = 50;

/// The witnesses of `diff` that `later` refuses, objects that rely on a default that it changes, and
/// nulls that it no longer keeps. `samples` fill the fields of `version`.
pub fn objects(
    [crd, later]: [&Crd; 2],
    version: &str,
    samples: &[Value],
    kube: KubeVersion,
) -> Vec<Value> {
    let mut changes = compare([crd], [later]);
    changes.retain(|change| change.version.as_deref() == Some(version));
    if changes.is_empty() {
        return Vec::new();
    }
    witness::attach(crd, later, &mut changes, kube);
    let validator = Validator::new(later, kube);
    let witnesses = |of_nulls: bool| {
        let chosen = changes.iter().filter(move |it| (it.rule == &NULLABLE_REMOVED) == of_nulls);
        chosen.filter_map(|change| Some(&change.witness.as_ref()?.object))
    };
    let refused =
        witnesses(false).filter(|it| !Outcome::of(&validator, it, None).faults.is_empty());
    let defaulted = changes.iter().filter_map(|change| relying_on_default(change, samples));
    refused.cloned().chain(defaulted).chain(witnesses(true).cloned()).take(MOST_EDGES).collect()
}

fn relying_on_default(change: &Change, samples: &[Value]) -> Option<Value> {
    let is_of_default = [&DEFAULT_CHANGED, &DEFAULT_REMOVED].contains(&change.rule);
    let field = change.old_path.as_ref().filter(|_| is_of_default)?;
    samples.iter().find_map(|sample| {
        let (path, _) = field.select(sample).into_iter().next()?;
        let mut object = sample.clone();
        exact::take(&mut object, path.segments())?;
        Some(object)
    })
}
