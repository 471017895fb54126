//! The findings about a whole release, or a whole kind.

use std::collections::BTreeMap;

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::Crd;
use crdsmith_core::wording::first_few;

use super::cluster::Cluster;
use super::log::Log;
use super::release::Release;
use super::rules::{CRD_NOT_UPGRADED, RELEASE_REFUSED, ROLLBACK_HIDES_FIELDS};
use super::surroundings;

/// Reports a refusal, and says whether there was none.
pub fn went_through(log: &mut Log, outcome: Result<(), String>) -> bool {
    let Err(said) = outcome else { return true };
    let help = if said.contains("invalid ownership metadata") {
        Some("keep it where the old release had it, or every user has to pass `--take-ownership`")
    } else if said.contains("storedVersions") {
        Some(
            "store a version only a release after it is first served, and drop one only after \
              storage is migrated",
        )
    } else if said.contains("ensure CRDs are installed first") {
        Some("ship the CRD in `crds/` or in a chart of its own, or make the object a hook")
    } else {
        None
    };
    let finding = Finding::new(&RELEASE_REFUSED, "it fails").detail(said);
    log.add(Finding { help: help.map(str::to_owned), ..finding });
    false
}

pub fn not_upgraded(cluster: &Cluster, release: &Release, crd: &Crd) -> Option<Finding> {
    let lacking = Some(cluster.lacks(crd)).filter(|lacking| !lacking.is_empty())?;
    let message = format!("the cluster still lacks {}", first_few(&lacking, 3));
    let help = "`helm upgrade` leaves `crds/` alone; let the operator keep its CRDs up with \
                crdsmith-operator";
    let finding = Finding::new(&CRD_NOT_UPGRADED, message).crd(crd.name()).help(help);
    let hook = release.manifests().map(|(_, manifest)| manifest).find(|manifest| {
        surroundings::is_hook_with_containers(manifest)
            && manifest.hooks().any(|hook| hook.ends_with("-upgrade"))
            && manifest.value.to_string().to_lowercase().contains("crd")
    });
    Some(match hook {
        Some(hook) => finding.level(Level::Warning).detail(format!("{hook} may deliver it")),
        None => finding,
    })
}

/// One warning for each kind, out of the findings about objects that the last release created.
pub fn hidden_by_rollback(findings: Vec<Finding>) -> Vec<Finding> {
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    findings.into_iter().for_each(|it| by_kind.entry(it.crd.clone()).or_default().push(it));
    let warning = |all: Vec<Finding>| {
        let paths = all.iter().filter_map(|it| Some(it.path.as_ref()?.generalized().to_string()));
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        paths.dedup();
        let first = all.into_iter().next()?;
        let message = match paths.is_empty() {
            true => first.message,
            false => format!("it hides {}, which the next write erases", first_few(&paths, 5)),
        };
        let help = "tell users to roll back only the operator's image, and to leave the CRDs as \
                    they are; or let crdsmith-operator keep them up, which goes forward only";
        let (rule, level) = (&ROLLBACK_HIDES_FIELDS, Level::Warning);
        Some(Finding { rule, level, message, ..first }.help(help).with("fields", paths))
    };
    by_kind.into_values().filter_map(warning).collect()
}
