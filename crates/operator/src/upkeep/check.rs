//! Would the installed CRD prune or refuse what this binary writes?

use crdsmith_cluster::{Installed, upkeep};
use crdsmith_core::finding::Level;
use crdsmith_core::model::{Crd, Version, version_order};
use crdsmith_diff::rules::{CEL_RULE_ADDED, TYPE_CHANGED, UNKNOWN_FIELDS_PRUNED};

use super::kind::Kind;
use super::order::{Age, KEPT_BY, applier};
use super::{Error, Problem, Result};

/// Fails if the operator must not run, and otherwise gives the warnings.
pub fn check(kind: &Kind, installed: &Installed, age: Age) -> Result<Vec<Problem>> {
    if installed.crd.spec.versions == kind.crd.spec.versions && !kind.converts() {
        return Ok(Vec::new());
    }
    // The rules about an old path go with it, on both sides.
    let [own, live] =
        &[&kind.crd, &installed.crd].map(|crd| upkeep::without_old_paths(crd, &kind.migrations));
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for version in own.spec.versions.iter().filter(|version| version.served) {
        // A controller writes the version that it stores, or one that it is about to.
        let is_written = version_order(&version.name) >= version_order(kind.storage());
        match live.version(&version.name).filter(|installed| installed.served) {
            Some(installed) => {
                for (problem, is_error) in misfits(live, version, installed, age) {
                    if is_error && is_written { &mut errors } else { &mut warnings }.push(problem);
                }
            }
            None if is_written => {
                errors.push(problem(live, version, format!("it does not serve {}", version.name)));
            }
            None => {}
        }
    }
    let has_steps =
        |crd| upkeep::links(crd, &kind.migrations, &[]).iter().any(|it| !it.steps.is_empty());
    if has_steps(live) && !live.has_webhook() {
        errors.push(no_webhook(live.name()));
    }
    if errors.is_empty() {
        return Ok(warnings);
    }
    Err(Error::CrdMismatch {
        crd: kind.name().to_owned(),
        problems: errors,
        fix: fix(installed, age),
    })
}

/// Each with whether it is an error. A newer CRD may refuse more, or no rollback could start.
fn misfits(live: &Crd, own: &Version, installed: &Version, age: Age) -> Vec<(Problem, bool)> {
    let (name, mut found) = (&own.name, Vec::new());
    if own.has_status_subresource() != installed.has_status_subresource() {
        let verb = if own.has_status_subresource() { "lacks" } else { "has" };
        let message =
            format!("{name} {verb} the status subresource, so no status would be written");
        found.push((problem(live, own, message), true));
    }
    for change in crdsmith_diff::compare_versions(live.name(), own, installed) {
        let path = change.old_path.as_ref().or(change.path.as_ref()).map(ToString::to_string);
        let field = path.as_deref().unwrap_or("an object");
        let (message, is_error) = if change.is_removal() {
            (format!("{name} would prune {field}"), true)
        } else if change.rule == &UNKNOWN_FIELDS_PRUNED {
            (format!("{name} would prune keys of {field}"), true)
        } else if change.level == Level::Error
            || (change.rule == &CEL_RULE_ADDED && change.level != Level::Info)
        {
            let is_sure = change.level == Level::Error && !change.needs_witness;
            let is_error = change.rule == &TYPE_CHANGED || (is_sure && age != Age::Newer);
            (format!("{name} may refuse {field} ({})", change.what), is_error)
        } else {
            continue;
        };
        found.push((Problem { path, ..problem(live, own, message) }, is_error));
    }
    found
}

fn problem(crd: &Crd, version: &Version, message: String) -> Problem {
    Problem { version: Some(version.name.clone()), ..Problem::of_crd(crd.name(), message) }
}

pub fn no_webhook(crd: &str) -> Problem {
    Problem::of_crd(crd, "it has no conversion webhook, so moved values would be pruned".into())
}

pub fn fix(installed: &Installed, age: Age) -> String {
    match applier(installed) {
        _ if age == Age::Newer => "run the newer release that this CRD belongs to".into(),
        Some(tool) => {
            format!("let {tool} apply this release's CRD. {}", hand_over(installed, tool))
        }
        None => "apply this release's CRD with `kubectl apply --server-side --force-conflicts`; \
                 `helm upgrade` leaves a chart's crds/ alone"
            .into(),
    }
}

pub fn hand_over(installed: &Installed, tool: &str) -> String {
    let name = installed.crd.name();
    format!("If {tool} no longer applies it, run `kubectl annotate crd {name} {KEPT_BY}=operator`")
}
