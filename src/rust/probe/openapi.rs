//! Choosing k8s-openapi's version for a library that leaves the choice to its users.

use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use crdsmith_core::kube_version::KubeVersion;

use super::cargo::failure;
use super::notice::Notice;
use super::plan::{Linked, Plan};
use super::request::Request;
use super::rules::{OPENAPI_VERSION_ASSUMED, OPENAPI_VERSION_IGNORED, OPENAPI_VERSION_UNSUPPORTED};
use super::workspace::{self, dependencies_on, with_implied};
use crate::rust::read::OPENAPI as CRATE;

pub const VARIABLE: &str = "K8S_OPENAPI_ENABLED_VERSION";

/// Adds to `plan` what makes k8s-openapi build, unless the package's own features do.
pub fn select_version(
    plan: &mut Plan,
    request: &Request,
    workspace: &Metadata,
    linked: &[Linked],
) -> Result<()> {
    let copies: Vec<_> = linked.iter().filter(|each| each.name == CRATE).collect();
    let selected = |copy: &Linked| copy.features.iter().find_map(|name| version_of(name));
    let Some(open) = copies.iter().find(|copy| selected(copy).is_none()) else {
        let own = copies.first().and_then(|copy| selected(copy));
        plan.notices.extend(ignored(request, &plan.package, own));
        return Ok(());
    };
    let is_ambient = ambient(request).is_some();
    if is_ambient && request.source.kube_version.is_none() {
        return Ok(());
    }
    let available = available(request, plan, open);
    let version = choose(request, &plan.package, workspace, &available, &mut plan.notices)?;

    // A feature gives cargo a separate build to keep. The variable makes it rebuild in place, but
    // is the only way to reach an indirect dependency.
    let is_one_release = copies.iter().all(|it| it.version == open.version);
    let direct = dependencies_on(&plan.package, CRATE).next();
    match direct.filter(|_| !is_ambient && is_one_release) {
        Some(direct) => {
            let key = direct.rename.as_ref().unwrap_or(&direct.name);
            plan.selection.push(format!("--features={key}/v1_{}", version.minor))
        }
        None => plan.openapi_variable = Some(version.to_string()),
    }
    Ok(())
}

/// The version that the environment or cargo's configuration gives.
pub fn ambient(request: &Request) -> Option<String> {
    let configured = request.cargo_config.env.get(VARIABLE);
    let forced = configured.filter(|it| it.force).map(|it| it.value.clone());
    let value = forced.or(std::env::var_os(VARIABLE)).or(configured.map(|it| it.value.clone()));
    value.map(|it| it.to_string_lossy().into_owned())
}

/// The warning for a `kubeVersion` that is not the package's `own`.
pub fn ignored(request: &Request, package: &Package, own: Option<KubeVersion>) -> Option<Notice> {
    let (own, wanted) = own.zip(request.source.kube_version).filter(|(a, b)| a != b)?;
    let message = format!(
        "`{}` selects {CRATE}'s version {own}, so `kubeVersion: {wanted}` has no effect",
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
    if let Some(wanted) = request.source.kube_version {
        return Some(wanted).filter(exists).ok_or_else(|| {
            let all: Vec<_> = available.iter().map(ToString::to_string).collect();
            let message = format!("the {CRATE} of `{name}` has no Kubernetes {wanted}");
            let help = format!("set the source's `kubeVersion` to one of {}", all.join(", "));
            let notice = Notice::new(&OPENAPI_VERSION_UNSUPPORTED, message, help);
            failure(request.at_key(notice.into_finding(), "kubeVersion"))
        });
    }
    let named = request.project.config.kube_version.into_iter();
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
        "`{name}` selects no version feature of {CRATE}, so it is built with `v1_{}`",
        version.minor
    );
    let help = format!("add `kubeVersion: \"{version}\"` to its source in the config");
    let notice = Notice::new(&OPENAPI_VERSION_ASSUMED, message, help);
    notices.push(notice.at(&package.manifest_path, None));
    Ok(version)
}

/// The versions that this release has, oldest first. Empty if cargo cannot say, as when it is
/// offline and lacks the source of a dev-dependency.
fn available(request: &Request, plan: &Plan, copy: &Linked) -> Vec<KubeVersion> {
    let everything = workspace::with_dependencies(&request.cargo, &plan.toolchain.triple);
    let packages = everything.into_iter().flat_map(|workspace| workspace.packages);
    let releases = packages
        .filter(|package| package.name == CRATE && package.version.to_string() == copy.version);
    let features = releases.flat_map(|package| package.features.into_keys());
    features.filter_map(|feature| version_of(&feature)).collect()
}

/// The k8s-openapi features that the package's tests ask for, then those of the other members.
fn features_elsewhere<'a>(
    package: &'a Package,
    workspace: &'a Metadata,
) -> impl Iterator<Item = &'a str> {
    let packages = std::iter::once(package).chain(&workspace.packages);
    let dependencies =
        packages.flat_map(|package| &package.dependencies).filter(|it| it.name == CRATE);
    dependencies.flat_map(|dependency| &dependency.features).map(String::as_str)
}

/// Whether the package uses k8s-openapi, and no manifest of the workspace selects its version.
pub fn is_unselected(package: &Package, workspace: &Metadata) -> bool {
    let selects =
        |feature: &str| version_of(feature).is_some() || ["earliest", "latest"].contains(&feature);
    let forwarded = with_implied(package, ["default"]).into_iter().any(|feature| {
        package.features[&feature].iter().any(|it| it.rsplit('/').next().is_some_and(selects))
    });
    package.dependencies.iter().any(|dependency| dependency.name == CRATE)
        && !forwarded
        && !features_elsewhere(package, workspace).any(selects)
}

pub fn version_of(feature: &str) -> Option<KubeVersion> {
    Some(KubeVersion { minor: feature.strip_prefix("v1_")?.parse().ok()? })
}
