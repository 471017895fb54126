//! Choosing k8s-openapi's version for a library that leaves the choice to its users.

use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use crdsmith_core::kube_version::KubeVersion;

use super::cargo::failure;
use super::notice::Notice;
use super::request::Request;
use super::with_implied;
use crate::rules::{OPENAPI_VERSION_ASSUMED, OPENAPI_VERSION_IGNORED, OPENAPI_VERSION_UNSUPPORTED};

pub const OPENAPI: &str = "k8s-openapi";

pub const VARIABLE: &str = "K8S_OPENAPI_ENABLED_VERSION";

/// The version that the environment or cargo's configuration gives.
pub fn ambient(request: &Request) -> Option<String> {
    let configured = request.cargo_config.env.get(VARIABLE);
    let forced = configured.filter(|it| it.force).map(|it| it.value.clone());
    let value = forced.or(std::env::var_os(VARIABLE)).or(configured.map(|it| it.value.clone()));
    value.map(|it| it.to_string_lossy().into_owned())
}

/// The warning for a `kubeVersion` that is not the package's `own`.
pub fn ignored(request: &Request, package: &Package, own: Option<KubeVersion>) -> Option<Notice> {
    let (own, wanted) = own.zip(request.build.kube_version).filter(|(a, b)| a != b)?;
    let message = format!(
        "`{}` selects {OPENAPI}'s version {own}, so `kubeVersion: {wanted}` has no effect",
        package.name
    );
    let help = "remove `kubeVersion` from the source, or the feature from the dependency";
    Some(Notice::new(&OPENAPI_VERSION_IGNORED, message, help).at(&package.manifest_path, None))
}

pub fn choose(
    request: &Request,
    package: &Package,
    workspace: &Metadata,
    available: &[KubeVersion],
    notices: &mut Vec<Notice>,
) -> Result<KubeVersion> {
    let name = &package.name;
    let exists = |version: &KubeVersion| available.is_empty() || available.contains(version);
    if let Some(wanted) = request.build.kube_version {
        return Some(wanted).filter(exists).ok_or_else(|| {
            let all: Vec<_> = available.iter().map(ToString::to_string).collect();
            let message = format!("the {OPENAPI} of `{name}` has no Kubernetes {wanted}");
            let help = format!("set the source's `kubeVersion` to one of {}", all.join(", "));
            let notice = Notice::new(&OPENAPI_VERSION_UNSUPPORTED, message, help);
            failure(request.host.at_key(notice.into_finding(), "kubeVersion"))
        });
    }
    let named = request.configured_kube_version.into_iter();
    let in_manifests = features_elsewhere(package, workspace).filter_map(|feature| match feature {
        "earliest" => available.first().copied(),
        "latest" => available.last().copied(),
        _ => version_of(feature),
    });
    if let Some(version) = named.chain(in_manifests).find(exists) {
        return Ok(version);
    }
    let wanted = request.kube_version;
    let nearest = available.iter().min_by_key(|version| version.minor.abs_diff(wanted.minor));
    let version = nearest.copied().unwrap_or(wanted);
    let message = format!(
        "`{name}` selects no version feature of {OPENAPI}, so it is built with `v1_{}`",
        version.minor
    );
    let help = format!("add `kubeVersion: \"{version}\"` to its source in the config");
    let notice = Notice::new(&OPENAPI_VERSION_ASSUMED, message, help);
    notices.push(notice.at(&package.manifest_path, None));
    Ok(version)
}

/// The k8s-openapi features that the package's tests ask for, then those of the other members.
fn features_elsewhere<'a>(
    package: &'a Package,
    workspace: &'a Metadata,
) -> impl Iterator<Item = &'a str> {
    let packages = std::iter::once(package).chain(&workspace.packages);
    let dependencies =
        packages.flat_map(|package| &package.dependencies).filter(|it| it.name == OPENAPI);
    dependencies.flat_map(|dependency| &dependency.features).map(String::as_str)
}

/// Whether the package uses k8s-openapi, and no manifest of the workspace selects its version.
pub fn is_unselected(package: &Package, workspace: &Metadata) -> bool {
    let selects =
        |feature: &str| version_of(feature).is_some() || ["earliest", "latest"].contains(&feature);
    let forwarded = with_implied(package, ["default"]).into_iter().any(|feature| {
        package.features[&feature].iter().any(|it| it.rsplit('/').next().is_some_and(selects))
    });
    package.dependencies.iter().any(|dependency| dependency.name == OPENAPI)
        && !forwarded
        && !features_elsewhere(package, workspace).any(selects)
}

pub fn version_of(feature: &str) -> Option<KubeVersion> {
    Some(KubeVersion { minor: feature.strip_prefix("v1_")?.parse().ok()? })
}
