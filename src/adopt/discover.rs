//! The CRD types of a workspace and the code that makes CRDs of them, found without building.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Metadata, Package, Target};
use crdsmith_core::finding::Finding;
use crdsmith_rust::syntax::{Crate, Function, ModuleComment, Resource, Tree};
use crdsmith_rust::workspace::{
    self, Cargo, Notice, crate_name, dependencies_on, failure, listing, nearest_package, openapi,
    relative, shown, with_implied,
};

use crate::write::resolved;

#[derive(Debug, Default)]
pub struct Discovery {
    /// By package name, each package's library before its binaries.
    pub crates: Vec<FoundCrate>,
    /// Where cargo has to start, seen from the config, if the config's directory will not do.
    pub manifest_path: Option<PathBuf>,
    pub findings: Vec<Finding>,
    pub module_comments: Vec<ModuleComment>,
    /// Those of the workspace's packages.
    pub versions: Vec<String>,
}

/// A library or a binary.
#[derive(Debug)]
pub struct FoundCrate {
    pub package: String,
    pub bin: Option<String>,
    /// A source of the package builds this crate unless it names another.
    pub is_default: bool,
    /// What a binary cannot be built without.
    pub required_features: Vec<String>,
    /// It uses k8s-openapi, and no manifest says for which Kubernetes version.
    pub needs_kube_version: bool,
    pub has_old_schemars: bool,
    /// Without those of an earlier crate, which a `crdgen` binary often declares a second time.
    pub types: Vec<FoundType>,
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub struct FoundType {
    pub resource: Resource,
    /// What it needs beyond the default features.
    pub features: Vec<String>,
}

impl FoundType {
    pub fn path(&self) -> &str {
        self.resource.declared.best_path()
    }

    /// The error for a type that not even the root of its crate can name.
    pub fn privacy_error(&self) -> Option<Finding> {
        let declared = &self.resource.declared;
        declared.public_path.is_none().then(|| listing::private(declared))
    }

    pub fn locate(&self, finding: Finding) -> Finding {
        let declared = &self.resource.declared;
        finding.file(shown(&declared.file)).line(declared.line)
    }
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

    let versions = workspace.packages.iter().map(|it| it.version.to_string()).collect();
    let mut discovery = Discovery { versions, ..Discovery::default() };
    for members in [near, far] {
        if discovery.crates.iter().all(|it| it.types.is_empty()) {
            members.into_iter().for_each(|member| discovery.search(member, &workspace));
        }
    }
    let (config_directory, root) = (resolved(config_directory), workspace.workspace_root.as_ref());
    let seen_from_config = nearest_package(&config_directory);
    if seen_from_config != nearest && seen_from_config != Some(root) {
        let manifest = Path::join(root, "Cargo.toml");
        discovery.manifest_path = Some(relative(&manifest, &config_directory).unwrap_or(manifest));
    }
    Ok(discovery)
}

impl Discovery {
    fn search(&mut self, package: &Package, workspace: &Metadata) {
        let default = workspace::default_target(package);
        let mut binaries: Vec<_> = package.targets.iter().filter(|it| it.is_bin()).collect();
        // A generator is much quicker to compile than the operator.
        binaries.sort_by_key(|it| (!it.name.contains("crd"), Some(*it) != default));
        let mut seen = BTreeSet::new();
        for target in workspace::library(package).into_iter().chain(binaries) {
            let (mut types, functions) = self.search_target(package, target);
            let place =
                |it: &FoundType| (resolved(&it.resource.declared.file), it.resource.declared.line);
            types.retain(|it| !seen.contains(&place(it)));
            seen.extend(types.iter().map(place));
            let mut schemars = dependencies_on(package, "schemars").peekable();
            self.crates.push(FoundCrate {
                package: package.name.to_string(),
                bin: target.is_bin().then(|| target.name.clone()),
                is_default: Some(target) == default,
                required_features: target.required_features.clone(),
                needs_kube_version: openapi::is_unselected(package, workspace),
                has_old_schemars: schemars.peek().is_some()
                    && schemars.all(|it| it.req.comparators.iter().any(|it| it.major == 0)),
                types,
                functions,
            });
        }
    }

    fn search_target(
        &mut self,
        package: &Package,
        target: &Target,
    ) -> (Vec<FoundType>, Vec<Function>) {
        let with = |extra: &[String]| {
            let features = extra.iter().chain(&target.required_features).map(String::as_str);
            let features = with_implied(package, features.chain(["default"]));
            let (name, root) = (crate_name(target), target.src_path.clone().into());
            Tree::new(Crate { name, root, features, ..Crate::default() }, Vec::new())
        };
        let roots = |tree: &mut Tree| -> BTreeSet<_> {
            tree.declared().into_iter().filter(|it| it.is_root).map(|it| it.path).collect()
        };
        let mut tree = with(&[]);
        let by_default = roots(&mut tree);
        if !target.is_bin() || workspace::default_target(package) == Some(target) {
            self.findings.extend(Notice::of_skipped_files(&tree).map(Notice::into_finding));
            let comments = tree.module_comments().into_iter();
            self.module_comments
                .extend(comments.map(|it| ModuleComment { file: shown(&it.file), ..it }));
        }

        // Start from every feature, and drop each that no type needs.
        let mut features: Vec<_> =
            package.features.keys().filter(|it| *it != "default").cloned().collect();
        let most = if features.is_empty() { BTreeSet::new() } else { roots(&mut with(&features)) };
        if most.len() > by_default.len() {
            features.sort_by_key(|name| {
                std::cmp::Reverse(with_implied(package, [name.as_str()]).len())
            });
            for feature in features.clone() {
                let fewer: Vec<_> = features.iter().filter(|it| **it != feature).cloned().collect();
                if roots(&mut with(&fewer)) == most {
                    features = fewer;
                }
            }
            tree = with(&features);
        }
        let (resources, functions) = tree.survey();
        let found = |resource: Resource| {
            let is_default = by_default.contains(&resource.declared.path);
            FoundType { resource, features: if is_default { Vec::new() } else { features.clone() } }
        };
        (resources.into_iter().map(found).collect(), functions)
    }
}
