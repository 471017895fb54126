//! Whose an installed CRD is, and whether it is older or newer than this release's.

use std::cmp::Ordering;

use crdsmith_cluster::{Installed, upkeep};
use crdsmith_core::model::{Crd, version_order};
use crdsmith_diff::rules::ENUM_VALUE_REMOVED;
use semver::Version;

use super::Result;
use super::kind::{Kind, storage_of};
use super::stamp::Stamp;

/// With the value `operator`, this hands over a CRD that a delivery tool once applied.
pub const KEPT_BY: &str = "crdsmith/kept-by";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Age {
    Older,
    /// This release's CRD, or one of the stages in which it installs that.
    Own,
    Newer,
}

/// The tool that will apply this CRD again, and so undo any change to it. Helm applies a chart's
/// `crds/` only once, and leaves no annotation there.
pub fn applier(installed: &Installed) -> Option<&'static str> {
    let keeper = installed.crd.metadata.annotations.get(KEPT_BY);
    tool(installed).filter(|_| keeper.is_none_or(|keeper| keeper != "operator"))
}

/// The same, even if the CRD has been handed over.
pub fn tool(Installed { crd, value }: &Installed) -> Option<&'static str> {
    let annotations = &crd.metadata.annotations;
    let entries = value["metadata"]["managedFields"].as_array().into_iter().flatten();
    let mut owners = entries.filter(|entry| entry.pointer("/fieldsV1/f:spec/f:versions").is_some());
    let tool = owners.find_map(|entry| match entry["manager"].as_str()? {
        "kustomize-controller" => Some("Flux"),
        name => name.starts_with("argocd").then_some("Argo CD"),
    });
    tool.or(annotations.contains_key("meta.helm.sh/release-name").then_some("Helm"))
}

pub fn age(live: &Crd, kind: &Kind, release: &Version) -> Result<Age> {
    let Some(stamp) = Stamp::on(live)? else { return by_content(live, kind, Age::Older) };
    let order = stamp.release.cmp_precedence(release);
    let has_been_here = stamp.sources.contains(&kind.digest);
    Ok(match order {
        _ if !stamp.describes(live) => {
            // What was applied over this release's CRD, or a later one, most likely came later.
            let is_later = order.is_gt() || has_been_here;
            by_content(live, kind, if is_later { Age::Newer } else { Age::Older })?
        }
        Ordering::Less => Age::Older,
        _ if stamp.has_source(&kind.digest) => Age::Own,
        Ordering::Equal if !has_been_here => by_content(live, kind, Age::Older)?,
        _ => Age::Newer,
    })
}

/// APIs gain versions and fields, store newer versions, and drop old versions and old paths.
fn by_content(live: &Crd, kind: &Kind, otherwise: Age) -> Result<Age> {
    if live.spec.versions == kind.crd.spec.versions {
        return Ok(otherwise);
    }
    let versions = |crd: &Crd| {
        let all = || crd.spec.versions.iter();
        let served = || all().filter(|it| it.served).map(|it| version_order(&it.name));
        let oldest = all().map(|it| version_order(&it.name)).min();
        (served().max(), version_order(storage_of(crd)), served().min(), oldest)
    };
    let order = (versions(live).cmp(&versions(&kind.crd)))
        .then(upkeep::progress_beside(live, &kind.crd, &kind.migrations)?)
        .then_with(|| has_more(live, &kind.crd).cmp(&has_more(&kind.crd, live)));
    Ok(match order {
        Ordering::Less => Age::Older,
        Ordering::Equal => otherwise,
        Ordering::Greater => Age::Newer,
    })
}

/// Whether `crd` has a field or an enum value that `other` lacks.
fn has_more(crd: &Crd, other: &Crd) -> bool {
    let pairs = crd.spec.versions.iter().filter_map(|own| Some((own, other.version(&own.name)?)));
    let mut changes =
        pairs.flat_map(|(own, its)| crdsmith_diff::compare_versions(crd.name(), own, its));
    changes.any(|change| change.is_removal() || change.rule == &ENUM_VALUE_REMOVED)
}
