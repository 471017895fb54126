//! The CRD types of a workspace, found without building anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Metadata, Package, Target};
use crdsmith_core::finding::{Finding, Level, has_errors};

use super::cargo::{Cargo, failure, nearest_package};
use super::notice::{Notice, relative, shown};
use super::rules::PACKAGE_NOT_A_LIBRARY;
use super::unusable::{not_a_library, schemars_too_old};
use super::workspace::{self, crate_name, dependencies_on, is_library, with_implied};
use super::{listing, openapi};
use crate::rust::source::{Crate, Declared, ModuleComment, Tree};
use crate::write::resolved;

#[derive(Debug, Default)]
pub struct Discovery {
    /// By name. Each has at least one type.
    pub packages: Vec<ApiPackage>,
    /// Where cargo has to start, seen from the config, if the config's directory will not do.
    pub manifest_path: Option<PathBuf>,
    /// What has to change before some of the types can be used.
    pub findings: Vec<Finding>,
    pub module_comments: Vec<ModuleComment>,
}

#[derive(Debug)]
pub struct ApiPackage {
    pub name: String,
    pub types: Vec<String>,
    /// What the types need beyond the default features.
    pub features: Vec<String>,
    /// It uses k8s-openapi, and no manifest says for which Kubernetes version.
    pub needs_kube_version: bool,
}

/// Searches the workspace of `manifest`, or else the one around the config's directory or the
/// current one. In a member's own directory, only the members at or below it count.
pub fn discover(manifest: Option<&Path>, config_directory: &Path) -> Result<Discovery> {
    let place = manifest.or(nearest_package(config_directory));
    let cargo = Cargo::at(place.filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
    if let Some(finding) = cargo.missing_manifest() {
        let help = "run `crdsmith init` in your crate, or name it with --manifest-path; to start \
                    from CRD files, see `crdsmith import`";
        return Err(failure(finding.help(help)));
    }
    let workspace = workspace::members(&cargo)?;
    let nearest = nearest_package(&cargo.directory);
    let mut members: Vec<_> = workspace.packages.iter().collect();
    members.sort_by_key(|member| &member.name);
    let (near, far): (Vec<_>, Vec<_>) = members
        .into_iter()
        .partition(|it| nearest.is_some_and(|above| it.manifest_path.starts_with(above)));

    let mut discovery = Discovery::default();
    for members in [near, far] {
        if discovery.packages.is_empty() && !has_errors(&discovery.findings) {
            members.into_iter().for_each(|member| discovery.search(member, &workspace));
        }
    }
    // A stray type in some tool's binary should not stand in the way of a usable library.
    let usable = !discovery.packages.is_empty();
    for finding in
        discovery.findings.iter_mut().filter(|it| usable && *it.rule == PACKAGE_NOT_A_LIBRARY)
    {
        finding.level = Level::Warning;
    }
    let config_directory = resolved(config_directory);
    let seen_from_config = nearest_package(&config_directory);
    if seen_from_config != nearest && seen_from_config != Some(workspace.workspace_root.as_ref()) {
        let manifest = workspace.workspace_root.as_std_path().join("Cargo.toml");
        discovery.manifest_path = Some(relative(&manifest, &config_directory).unwrap_or(manifest));
    }
    Ok(discovery)
}

impl Discovery {
    fn search(&mut self, package: &Package, workspace: &Metadata) {
        let everything = with_implied(package, package.features.keys().map(String::as_str));
        let in_library = workspace::library(package)
            .map(|library| self.search_library(package, library, workspace));
        // A `crdgen` binary often declares the library's modules a second time.
        let known = in_library.unwrap_or_default();
        let others = package.targets.iter().filter(|it| {
            !is_library(it) && (it.is_bin() || it.is_cdylib() || it.is_dylib() || it.is_staticlib())
        });
        let place = |root: &Declared| (resolved(&root.file), root.line);
        let mut seen: BTreeSet<_> = known.iter().map(place).collect();
        for target in others {
            for root in roots(&mut tree(target, everything.clone())) {
                if seen.insert(place(&root)) {
                    self.findings.push(not_a_library(package, Some(&root)));
                }
            }
        }
    }

    /// Gives the roots that it found, public or not.
    fn search_library(
        &mut self,
        package: &Package,
        library: &Target,
        workspace: &Metadata,
    ) -> Vec<Declared> {
        let with = |extra: &[String]| {
            tree(
                library,
                with_implied(package, extra.iter().map(String::as_str).chain(["default"])),
            )
        };
        let mut default_tree = with(&[]);
        let mut found = roots(&mut default_tree);
        self.findings.extend(Notice::of_skipped_files(&default_tree).map(Notice::into_finding));
        let comments = default_tree.module_comments().into_iter();
        self.module_comments
            .extend(comments.map(|it| ModuleComment { file: shown(&it.file), ..it }));

        // Start from every feature, and drop each that no type needs.
        let mut features: Vec<_> =
            package.features.keys().filter(|it| *it != "default").cloned().collect();
        let most = if features.is_empty() { Vec::new() } else { roots(&mut with(&features)) };
        if most.len() > found.len() {
            features.sort_by_key(|name| {
                std::cmp::Reverse(with_implied(package, [name.as_str()]).len())
            });
            for feature in features.clone() {
                let fewer: Vec<_> = features.iter().filter(|it| **it != feature).cloned().collect();
                if roots(&mut with(&fewer)) == most {
                    features = fewer;
                }
            }
            found = most;
        } else {
            features.clear();
        }

        if !found.is_empty() {
            let private = found.iter().filter(|root| root.public_path.is_none());
            self.findings.extend(private.map(listing::private));
            self.findings
                .extend(old_schemars(package).map(|version| schemars_too_old(package, &version)));
            let mut types: Vec<_> = found.iter().map(|root| root.best_path().to_owned()).collect();
            types.sort();
            types.dedup();
            let needs_kube_version = openapi::is_unselected(package, workspace);
            self.packages.push(ApiPackage {
                name: package.name.to_string(),
                types,
                features,
                needs_kube_version,
            });
        }
        found
    }
}

fn tree(target: &Target, features: BTreeSet<String>) -> Tree {
    let (name, root) = (crate_name(target), target.src_path.clone().into());
    Tree::new(Crate { name, root, features, ..Crate::default() }, Vec::new())
}

fn roots(tree: &mut Tree) -> Vec<Declared> {
    tree.declared().into_iter().filter(|declared| declared.is_root).collect()
}

/// The version that the manifest asks for, if it asks for none from 1.0 on.
fn old_schemars(package: &Package) -> Option<String> {
    let requirements = dependencies_on(package, "schemars").map(|it| it.req.to_string());
    let versions: Vec<_> = requirements.map(|it| it.replace(['^', '~', '='], "")).collect();
    versions.first().cloned().filter(|_| versions.iter().all(|version| version.starts_with("0.")))
}
