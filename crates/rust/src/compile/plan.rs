//! How a package is built. It depends on manifests and settings alone, so an edit reuses it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cargo_metadata::{Package, Target};
use serde::{Deserialize, Serialize};

use super::openapi;
use crate::workspace::{
    Linked, Notice, OldSchemars, Request, failure, find_package, find_target, is_library,
    members_for,
};

/// What follows from an old schemars.
pub const ONLY_DERIVES: &str = "only types with a schema from kube's derive can be read";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub package: Package,
    /// The crate that has the types.
    pub target: Target,
    /// The probe is compiled as part of that crate, since no other can reach the types.
    pub probes_inside: bool,
    pub members: Vec<Package>,
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    /// Cargo's arguments for the package, its features and the target.
    pub selection: Vec<String>,
    /// The local packages that are built beside cargo's own build, each with what sets it apart.
    pub separate_builds: BTreeMap<String, u64>,
    /// The value for k8s-openapi's version variable, where no feature can reach it.
    pub openapi_variable: Option<String>,
    pub old_schemars: Option<OldSchemars>,
    pub toolchain: Toolchain,
    pub notices: Vec<Notice>,
}

/// What cargo would use for a program of this workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    pub rustc: PathBuf,
    pub triple: String,
    /// The `--target`, where the source or cargo's config has one.
    pub target: Option<String>,
    pub rustflags: Vec<String>,
    pub linker: Option<PathBuf>,
    /// A program and its arguments, or nothing.
    pub runner: Vec<PathBuf>,
}

impl Plan {
    pub fn new(request: &Request) -> Result<Self> {
        let workspace = members_for(request)?;
        let package = find_package(request, &workspace)?.clone();
        let target = find_target(request, &package)?.clone();
        let toolchain = Toolchain::new(request)?;

        let mut selection = request.selection(&package);
        selection.extend(toolchain.target.iter().map(|target| format!("--target={target}")));

        let tree = || request.cargo.ask(&mut Linked::command(&request.cargo, &selection));
        let root = workspace.workspace_root.as_std_path();
        let linked = Linked::parse(&request.lock_file.resolving(root, tree)?);
        let schemars = linked.iter().filter(|each| each.name == "schemars");
        let old = schemars.map(|it| it.version.clone()).find(|it| it.starts_with("0."));
        let old_schemars = old.map(|version| OldSchemars {
            package: package.name.to_string(),
            manifest: package.manifest_path.clone().into(),
            version,
        });
        let mut plan = Self {
            package,
            probes_inside: !is_library(&target),
            target,
            members: workspace.packages.clone(),
            workspace_root: workspace.workspace_root.clone().into(),
            target_directory: workspace.target_directory.clone().into(),
            selection,
            separate_builds: BTreeMap::new(),
            openapi_variable: None,
            old_schemars,
            toolchain,
            notices: Vec::new(),
        };
        let has =
            |name, start| linked.iter().any(|it| it.name == name && it.version.starts_with(start));
        if !request.types.is_empty()
            && !has("schemars", "1.")
            && !has("kube-core", "")
            && let Some(old) = &plan.old_schemars
        {
            return Err(failure(old.error(ONLY_DERIVES)));
        }
        openapi::select_version(&mut plan, request, &workspace, &linked)?;
        Ok(plan)
    }
}

impl Toolchain {
    fn new(request: &Request) -> Result<Self> {
        let config = &request.cargo_config;
        let target = request.target()?;
        let triple = target.as_deref().unwrap_or(config.host_triple()?).to_owned();
        let settings = config
            .target(triple.as_str())
            .with_context(|| format!("cannot build for the target `{triple}`"))?;
        let runner = settings.runner.into_iter().flat_map(|runner| {
            std::iter::once(runner.path).chain(runner.args.into_iter().map(PathBuf::from))
        });
        Ok(Self {
            rustc: config.build.rustc.clone().unwrap_or_else(|| "rustc".into()),
            triple,
            target,
            rustflags: settings.rustflags.map(|flags| flags.flags).unwrap_or_default(),
            linker: settings.linker,
            runner: runner.collect(),
        })
    }
}
