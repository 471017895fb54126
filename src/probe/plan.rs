//! How a package is built. It depends on manifests and settings alone, so an edit reuses it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cargo::failure;
use super::notice::Notice;
use super::openapi;
use super::request::Request;
use super::rules::{PACKAGE_NOT_A_LIBRARY, PACKAGE_NOT_FOUND, SCHEMARS_TOO_OLD};
use super::workspace::{Package, Workspace};
use crate::finding::Finding;
use crate::source::Declared;
use crate::wording::did_you_mean;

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
        if !request.cargo.has_manifest() {
            let message =
                format!("there is no Cargo.toml in or above {}", request.cargo.directory.display());
            let help = "add `manifestPath: path/to/Cargo.toml` to the source";
            let finding = Finding::new(&PACKAGE_NOT_FOUND, message).help(help);
            return Err(failure(request.at_key(finding, "package")));
        }
        let workspace = Workspace::members(&request.cargo)?;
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
            workspace_root: workspace.workspace_root.clone(),
            target_directory: workspace.target_directory.clone(),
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

fn find_package<'a>(request: &Request, workspace: &'a Workspace) -> Result<&'a Package> {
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
    match package.library() {
        Some(_) => Ok(package),
        None => Err(failure(not_a_library(package, None))),
    }
}

pub fn schemars_too_old(package: &Package, version: &str) -> Finding {
    let message =
        format!("`{}` uses schemars {version}, and crdsmith needs schemars 1", package.name);
    let help = "set `schemars = \"1\"` in Cargo.toml; with kube's derive, also use kube 2 or later";
    Notice::new(&SCHEMARS_TOO_OLD, message, help).at(&package.manifest_path, None).into_finding()
}

/// `root` is a CRD type that only the package's other targets have.
pub fn not_a_library(package: &Package, root: Option<&Declared>) -> Finding {
    let name = &package.name;
    let mut kinds = package.targets.iter().filter(|it| !it.is_library()).flat_map(|it| &it.kind);
    let (problem, help) = match kinds
        .find(|kind| ["cdylib", "dylib", "staticlib"].contains(&kind.as_str()))
    {
        Some(kind) => (
            format!("`{name}` builds a {kind}, but no library that Rust code can link"),
            "add \"rlib\" to `crate-type` under `[lib]`".to_owned(),
        ),
        None => {
            let modules = root.and_then(|root| root.path.split_once("::"));
            let module = modules.map_or("crd", |(first, _)| first);
            let problem = match package.library() {
                Some(_) => format!("this CRD type is in a binary of `{name}`, not in its library"),
                None => format!(
                    "`{name}` has only a binary target, and its types can be reached only in a library"
                ),
            };
            let help = format!(
                "put the API types in a module that src/lib.rs declares (`pub mod {module};`), and \
                 import it in main.rs with `use {}::{module};`",
                name.replace('-', "_")
            );
            (problem, help)
        }
    };
    let notice = Notice::new(&PACKAGE_NOT_A_LIBRARY, problem, help);
    match root {
        Some(root) => notice.at(&root.file, root.line).into_finding(),
        None => notice.at(&package.manifest_path, None).into_finding(),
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
