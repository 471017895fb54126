//! How a package is built. It depends on manifests and settings alone, so an edit reuses it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Package};
use crdsmith_core::finding::Finding;
use crdsmith_core::wording::did_you_mean;
use serde::{Deserialize, Serialize};

use super::cargo::failure;
use super::notice::Notice;
use super::openapi;
use super::request::Request;
use super::rules::PACKAGE_NOT_FOUND;
use super::unusable::{not_a_library, schemars_too_old};
use super::workspace::{self, library};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub package: Package,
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
        if let Some(finding) = request.cargo.missing_manifest() {
            let help = "add `manifestPath: path/to/Cargo.toml` to the source";
            return Err(failure(request.at_key(finding.help(help), "package")));
        }
        let workspace = workspace::members(&request.cargo)?;
        let package = find_package(request, &workspace)?.clone();
        let toolchain = Toolchain::new(request)?;

        // Each value is joined to its option, so that none can be taken for an option.
        let mut selection = vec![format!("--package={}@{}", package.name, package.version)];
        selection.extend(request.source.features.iter().map(|name| format!("--features={name}")));
        selection
            .extend(request.source.no_default_features.then(|| "--no-default-features".into()));
        selection.extend(toolchain.target.iter().map(|target| format!("--target={target}")));

        let linked = linked_crates(request, &selection)?;
        let schemars =
            || linked.iter().filter(|each| each.name == "schemars").map(|each| &each.version);
        let old_schemars = schemars().find(|version| version.starts_with("0.")).cloned();
        let mut plan = Self {
            package,
            members: workspace.packages.clone(),
            workspace_root: workspace.workspace_root.clone().into(),
            target_directory: workspace.target_directory.clone().into(),
            selection,
            openapi_variable: None,
            old_schemars,
            toolchain,
            notices: Vec::new(),
        };
        if let Some(finding) = plan.schemars_too_old()
            && schemars().all(|version| version.starts_with("0."))
        {
            return Err(failure(finding));
        }
        openapi::select_version(&mut plan, request, &workspace, &linked)?;
        Ok(plan)
    }

    pub fn schemars_too_old(&self) -> Option<Finding> {
        Some(schemars_too_old(&self.package, self.old_schemars.as_ref()?))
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

fn find_package<'a>(request: &Request, workspace: &'a Metadata) -> Result<&'a Package> {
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
    match library(package) {
        Some(_) => Ok(package),
        None => Err(failure(not_a_library(package, None))),
    }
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
