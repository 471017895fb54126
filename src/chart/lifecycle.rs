//! What `helm install`, `upgrade` and `uninstall` do to CRDs under `templates/`.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::{Crd, split_api_version};

use super::crds;
use super::rules::{CHART_CRD_MOVED, CHART_CRD_NOT_KEPT, OBJECT_BEFORE_CRD};
use super::workload::Manifest;

const KEEP: &str = "`helm.sh/resource-policy: keep`";

/// The custom resources that Helm looks up before their CRD is installed.
pub fn objects_before_their_crds(manifests: &[Manifest]) -> Vec<Finding> {
    let crds = crds::among(manifests);
    let too_early = |object: &Manifest| {
        let group = split_api_version(object.api_version()).0;
        let own = crds
            .iter()
            .filter(|(_, crd)| crd.spec.group == group && crd.spec.names.kind == object.kind());
        let (_, crd) = own.clone().next()?;
        if own.clone().any(|(holder, _)| is_installed_before(holder, object)) {
            return None;
        }
        let message = format!("{object} is in the same release as its templated CRD");
        let help = "ship the CRD in `crds/` or in a chart of its own, or make the object a \
                    `post-install` hook";
        Some(object.about(Finding::new(&OBJECT_BEFORE_CRD, message)).crd(crd.name()).help(help))
    };
    manifests.iter().filter_map(too_early).collect()
}

/// Helm resolves the kinds of all ordinary manifests first, even before any hook has run.
fn is_installed_before(crd: &Manifest, object: &Manifest) -> bool {
    let is_early = |manifest: &Manifest| manifest.hooks().any(|hook| hook == "pre-install");
    if !crd.is_templated {
        true
    } else if is_early(object) {
        is_early(crd)
    } else {
        object.is_hook()
    }
}

/// The CRDs that go, with all their objects, once the release no longer has them.
pub fn not_kept(crds: &[(&Manifest, Crd)]) -> Vec<Finding> {
    let finding = |(manifest, crd): &(&Manifest, Crd)| {
        let kind = &crd.spec.names.kind;
        let message = format!("`helm uninstall` deletes this CRD, and every {kind} with it");
        let help = format!("annotate it with {KEEP}; an output with `template: {{}}` does that");
        manifest.about(Finding::new(&CHART_CRD_NOT_KEPT, message)).crd(crd.name()).help(help)
    };
    crds.iter().filter(|(manifest, _)| is_deleted_by_helm(manifest)).map(finding).collect()
}

fn is_deleted_by_helm(manifest: &Manifest) -> bool {
    manifest.is_in_release() && manifest.annotation("helm.sh/resource-policy") != Some("keep")
}

/// The CRDs that entered or left `templates/` since `earlier`, which the user knows as `label`.
/// `wanted` are the CRDs that the project still has.
pub fn moved(earlier: &[Manifest], now: &[Manifest], wanted: &[Crd], label: &str) -> Vec<Finding> {
    let now = crds::among(now);
    let moved = |(before, crd): (&Manifest, Crd)| {
        let (name, kind) = (crd.name(), &crd.spec.names.kind);
        let mut copies = now.iter().filter(|(_, it)| it.name() == name).map(|(it, _)| *it);
        let (copy, in_release) = (copies.clone().next(), copies.find(|it| it.is_in_release()));
        let is_wanted = copy.is_some() || wanted.iter().any(|it| it.name() == name);
        let (message, help) = match in_release {
            None if is_wanted && is_deleted_by_helm(before) => (
                format!("`helm upgrade` from {label} deletes this CRD, and every {kind} with it"),
                format!("keep it under `templates/`; move it only once users have it with {KEEP}"),
            ),
            Some(_) if !before.is_templated => (
                format!("`helm upgrade` from {label} refuses to take this CRD over from `crds/`"),
                "keep it in `crds/`, or every user has to pass `--take-ownership` once".to_owned(),
            ),
            _ => return None,
        };
        let finding = Finding::new(&CHART_CRD_MOVED, message).crd(name).help(help);
        Some(match copy {
            Some(copy) => copy.about(finding),
            None => finding,
        })
    };
    let mut before = crds::among(earlier);
    // Of a CRD that is in both places, the templated copy decides.
    before.sort_by_key(|(manifest, crd)| (crd.name().to_owned(), !manifest.is_templated));
    before.dedup_by(|(_, a), (_, b)| a.name() == b.name());
    before.into_iter().filter_map(moved).collect()
}
