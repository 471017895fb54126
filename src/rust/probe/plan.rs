//! How a package is built. It depends on manifests and settings alone, so an edit reuses it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Package, Target};
use crdsmith_core::finding::Finding;
use crdsmith_core::wording::did_you_mean;
use serde::{Deserialize, Serialize};

use super::cargo::failure;
use super::notice::Notice;
use super::openapi;
use super::request::Request;
use super::rules::{PACKAGE_NOT_A_LIBRARY, PACKAGE_NOT_FOUND, SCHEMARS_TOO_OLD};
use super::workspace::{self, default_target, is_library};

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
    /// The value for k8s-openapi's version variable, where no feature can reach it.
    pub openapi_variable: Option<String>,
    /// The version of a schemars before 1.0 among the dependencies.
    pub old_schemars: Option<String>,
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

/// A crate among the package's dependencies, direct or not.
pub struct Linked {
    pub name: String,
    pub version: String,
    pub features: Vec<String>,
}

impl Plan {
    pub fn new(request: &Request) -> Result<Self> {
        let workspace = members(request)?;
        let package = find_package(request, &workspace)?.clone();
        let target = find_target(request, &package)?.clone();
        let toolchain = Toolchain::new(request)?;

        // Each value is joined to its option, so that none can be taken for an option.
        let mut selection = vec![format!("--package={}@{}", package.name, package.version)];
        selection.extend(request.source.features.iter().map(|name| format!("--features={name}")));
        selection
            .extend(request.source.no_default_features.then(|| "--no-default-features".into()));
        selection.extend(toolchain.target.iter().map(|target| format!("--target={target}")));

        let linked = linked_crates(request, &selection)?;
        let schemars = linked.iter().filter(|each| each.name == "schemars");
        let old_schemars = schemars.map(|it| it.version.clone()).find(|it| it.starts_with("0."));
        let mut plan = Self {
            package,
            probes_inside: !is_library(&target),
            target,
            members: workspace.packages.clone(),
            workspace_root: workspace.workspace_root.clone().into(),
            target_directory: workspace.target_directory.clone().into(),
            selection,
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
            && let Some(finding) =
                plan.schemars_too_old("only types with a schema from kube's derive can be read")
        {
            return Err(failure(finding));
        }
        openapi::select_version(&mut plan, request, &workspace, &linked)?;
        Ok(plan)
    }

    /// The error for what takes more than `crd()`, if the package has an old schemars.
    pub fn schemars_too_old(&self, consequence: &str) -> Option<Finding> {
        let (name, version) = (&self.package.name, self.old_schemars.as_ref()?);
        let message = format!("`{name}` uses schemars {version}, so {consequence}");
        let help =
            "set `schemars = \"1\"` in Cargo.toml; with kube's derive, also use kube 2 or later";
        Some(
            Notice::new(&SCHEMARS_TOO_OLD, message, help)
                .at(&self.package.manifest_path, None)
                .into_finding(),
        )
    }
}

impl Toolchain {
    fn new(request: &Request) -> Result<Self> {
        let config = &request.cargo_config;
        let host = config.host_triple().context("cannot ask the toolchain for its target")?;
        let wanted = config.build_target_for_cli(&request.source.target)?;
        let target = wanted.iter().find(|target| *target == host).or(wanted.first()).cloned();
        let triple = target.clone().unwrap_or_else(|| host.to_owned());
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

pub fn members(request: &Request) -> Result<Metadata> {
    if let Some(finding) = request.cargo.missing_manifest() {
        let help = "add `manifestPath: path/to/Cargo.toml` to the source";
        return Err(failure(request.at_key(finding.help(help), "package")));
    }
    workspace::members(&request.cargo)
}

pub fn find_package<'a>(request: &Request, workspace: &'a Metadata) -> Result<&'a Package> {
    let name = request.package;
    let Some(package) = workspace.packages.iter().find(|package| package.name == name) else {
        let names: Vec<_> =
            workspace.packages.iter().map(|package| package.name.as_str()).collect();
        let help = did_you_mean(name, names.clone()).unwrap_or_else(|| {
            format!("it has {}; for another workspace, set `manifestPath`", names.join(", "))
        });
        let finding =
            Finding::new(&PACKAGE_NOT_FOUND, format!("the workspace has no package `{name}`"));
        return Err(failure(request.at_key(finding.help(help), "package")));
    };
    Ok(package)
}

pub fn find_target<'a>(request: &Request, package: &'a Package) -> Result<&'a Target> {
    let binaries = || package.targets.iter().filter(|it| it.is_bin());
    let Some(name) = &request.source.bin else {
        return default_target(package).ok_or_else(|| {
            let message = format!("`{}` has neither a library nor a binary", package.name);
            let finding = Finding::new(&PACKAGE_NOT_A_LIBRARY, message);
            failure(
                request.at_key(finding.help("name the package that has the API types"), "package"),
            )
        });
    };
    binaries().find(|it| it.name == *name).ok_or_else(|| {
        let names: Vec<_> = binaries().map(|it| it.name.as_str()).collect();
        let help = match names.is_empty() {
            true => "remove `bin`".to_owned(),
            false => format!("use one of {}", names.join(", ")),
        };
        let message = format!("`{}` has no binary `{name}`", package.name);
        failure(request.at_key(Finding::new(&PACKAGE_NOT_FOUND, message).help(help), "bin"))
    })
}

/// `cargo tree` resolves features as the build will, which `cargo metadata` does not.
fn linked_crates(request: &Request, selection: &[String]) -> Result<Vec<Linked>> {
    let mut command = request.cargo.command("tree");
    command.args(selection).args([
        "--edges=normal,no-proc-macro",
        "--prefix=none",
        "--color=never",
    ]);
    let text = request.cargo.ask(command.arg("--format={f}|{p}"))?;
    let linked = text.lines().filter_map(|line| {
        let (features, package) = line.split_once('|')?;
        let mut words = package.split(' ');
        Some(Linked {
            name: words.next()?.to_owned(),
            version: words.next()?.trim_start_matches('v').to_owned(),
            features: features.split(',').map(String::from).collect(),
        })
    });
    Ok(linked.collect())
}
