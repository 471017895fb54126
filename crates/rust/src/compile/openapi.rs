//! Makes k8s-openapi build for a library that selects no version of it.

use anyhow::Result;
use cargo_metadata::Metadata;
use crdsmith_core::kube_version::KubeVersion;

use super::plan::Plan;
use crate::workspace::openapi::{OPENAPI, ambient, choose, ignored, version_of};
use crate::workspace::{self, Linked, Request, dependencies_on};

/// Adds to `plan` what makes k8s-openapi build, unless the package's own features do.
pub fn select_version(
    plan: &mut Plan,
    request: &Request,
    workspace: &Metadata,
    linked: &[Linked],
) -> Result<()> {
    let copies: Vec<_> = linked.iter().filter(|each| each.name == OPENAPI).collect();
    let selected = |copy: &Linked| copy.features.iter().find_map(|name| version_of(name));
    let Some(open) = copies.iter().find(|copy| selected(copy).is_none()) else {
        let own = copies.first().and_then(|copy| selected(copy));
        plan.notices.extend(ignored(request, &plan.package, own));
        return Ok(());
    };
    let is_ambient = ambient(request).is_some();
    if is_ambient && request.build.kube_version.is_none() {
        return Ok(());
    }
    let available = available(request, plan, open);
    let version = choose(request, &plan.package, workspace, &available, &mut plan.notices)?;

    // A feature gives cargo a separate build to keep. The variable makes it rebuild in place, but
    // is the only way to reach an indirect dependency.
    let is_one_release = copies.iter().all(|it| it.version == open.version);
    let direct = dependencies_on(&plan.package, OPENAPI).next();
    match direct.filter(|_| !is_ambient && is_one_release) {
        Some(direct) => {
            let key = direct.rename.as_ref().unwrap_or(&direct.name);
            plan.selection.push(format!("--features={key}/v1_{}", version.minor))
        }
        None => plan.openapi_variable = Some(version.to_string()),
    }
    Ok(())
}

/// The versions that this release has, oldest first. Empty if cargo cannot say, as when it is
/// offline and lacks the source of a dev-dependency.
fn available(request: &Request, plan: &Plan, copy: &Linked) -> Vec<KubeVersion> {
    let everything = workspace::with_dependencies(&request.cargo, &plan.toolchain.triple);
    let packages = everything.into_iter().flat_map(|workspace| workspace.packages);
    let releases = packages
        .filter(|package| package.name == OPENAPI && package.version.to_string() == copy.version);
    let features = releases.flat_map(|package| package.features.into_keys());
    features.filter_map(|feature| version_of(&feature)).collect()
}
