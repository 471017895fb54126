//! The cargo workspace: its packages, what is asked of one, and the cache of answers.

mod answer;
pub(crate) mod cache;
pub(crate) mod cargo;
pub(crate) mod inputs;
mod linked;
pub mod listing;
mod lock_file;
mod notice;
pub mod openapi;
mod request;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{Dependency, DependencyKind, Metadata, Package, Target};
use crdsmith_core::finding::Finding;
use crdsmith_core::wording::did_you_mean;

pub use self::answer::{Answer, OldSchemars};
pub use self::cargo::{Cargo, environment, failure, nearest_package};
pub use self::linked::Linked;
pub use self::lock_file::LockFile;
pub use self::notice::{Notice, relative, shown};
pub use self::request::{BuildOptions, Host, ReadMode, Request, plain_path};
use crate::rules::{PACKAGE_NOT_A_LIBRARY, PACKAGE_NOT_FOUND};

/// The members alone, which takes no resolution and no network.
pub fn members(cargo: &Cargo) -> Result<Metadata> {
    read(cargo, &["--no-deps"])
}

pub fn with_dependencies(cargo: &Cargo, target: &str) -> Result<Metadata> {
    read(cargo, &["--all-features", &format!("--filter-platform={target}")])
}

fn read(cargo: &Cargo, arguments: &[&str]) -> Result<Metadata> {
    let text = cargo.ask(cargo.command("metadata").arg("--format-version=1").args(arguments))?;
    serde_json::from_str(&text).context("cannot read the output of `cargo metadata`")
}

/// Cargo's failure is not shown.
pub fn quiet_metadata(cargo: &Cargo, arguments: &[impl AsRef<OsStr>]) -> Option<Metadata> {
    let output = cargo.command("metadata").arg("--format-version=1").args(arguments).output();
    serde_json::from_slice(&output.ok()?.stdout).ok()
}

/// The package of a manifest, in whatever workspace, with nothing resolved.
pub fn describe(cargo: &Cargo, manifest: &Path) -> Option<Package> {
    let arguments = ["--no-deps".as_ref(), "--manifest-path".as_ref(), manifest.as_os_str()];
    quiet_metadata(cargo, &arguments)?.packages.into_iter().find(|it| it.manifest_path == manifest)
}

pub fn members_for(request: &Request) -> Result<Metadata> {
    if let Some(finding) = request.cargo.missing_manifest() {
        let help = "add `manifestPath: path/to/Cargo.toml` to the source";
        return Err(failure(request.host.at_key(finding.help(help), "package")));
    }
    members(&request.cargo)
}

pub fn find_package<'a>(request: &Request, workspace: &'a Metadata) -> Result<&'a Package> {
    let name = request.build.package.as_str();
    let Some(package) = workspace.packages.iter().find(|package| package.name == name) else {
        let names: Vec<_> =
            workspace.packages.iter().map(|package| package.name.as_str()).collect();
        let help = did_you_mean(name, names.clone()).unwrap_or_else(|| {
            format!("it has {}; for another workspace, set `manifestPath`", names.join(", "))
        });
        let finding =
            Finding::new(&PACKAGE_NOT_FOUND, format!("the workspace has no package `{name}`"));
        return Err(failure(request.host.at_key(finding.help(help), "package")));
    };
    Ok(package)
}

pub fn find_target<'a>(request: &Request, package: &'a Package) -> Result<&'a Target> {
    let binaries = || package.targets.iter().filter(|it| it.is_bin());
    let Some(name) = &request.build.bin else {
        return default_target(package).ok_or_else(|| {
            let message = format!("`{}` has neither a library nor a binary", package.name);
            let finding = Finding::new(&PACKAGE_NOT_A_LIBRARY, message);
            failure(
                request
                    .host
                    .at_key(finding.help("name the package that has the API types"), "package"),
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
        failure(request.host.at_key(Finding::new(&PACKAGE_NOT_FOUND, message).help(help), "bin"))
    })
}

pub fn library(package: &Package) -> Option<&Target> {
    let is_native = |it: &Target| it.is_cdylib() || it.is_dylib() || it.is_staticlib();
    package.targets.iter().find(|it| is_library(it) || is_native(it))
}

/// The crate of a source that names no `bin`: the library, or else the main binary.
pub fn default_target(package: &Package) -> Option<&Target> {
    let binaries = package.targets.iter().filter(|it| it.is_bin());
    let rank = |it: &&Target| {
        (package.default_run.as_ref() != Some(&it.name), !it.src_path.ends_with("src/main.rs"))
    };
    library(package).or(binaries.min_by_key(rank))
}

/// Whether another Rust crate can link it.
pub fn is_library(target: &Target) -> bool {
    target.is_lib() || target.is_rlib()
}

pub fn crate_name(target: &Target) -> String {
    target.name.replace('-', "_")
}

/// The package's dependencies on `name`, without those of its tests and its build script.
pub fn dependencies_on<'a>(
    package: &'a Package,
    name: &str,
) -> impl Iterator<Item = &'a Dependency> {
    package
        .dependencies
        .iter()
        .filter(move |it| it.name == name && it.kind == DependencyKind::Normal)
}

/// These features of the package, and those that they turn on.
pub fn with_implied<'a>(
    package: &'a Package,
    features: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<String> {
    let is_optional = |key: &str| {
        (package.dependencies.iter())
            .any(|it| it.optional && it.rename.as_ref().unwrap_or(&it.name) == key)
    };
    let mut all = implied(&package.features, is_optional, features.into_iter().map(String::from));
    all.retain(|name| package.features.contains_key(name));
    all
}

/// The requests, and all that follow from them: features, `dep:name` and `name/feature`.
pub(crate) fn implied(
    features: &BTreeMap<String, Vec<String>>,
    is_optional: impl Fn(&str) -> bool,
    asked: impl IntoIterator<Item = String>,
) -> BTreeSet<String> {
    let (mut all, mut pending) = (BTreeSet::new(), Vec::from_iter(asked));
    while let Some(request) = pending.pop() {
        if all.insert(request.clone()) {
            pending.extend(features.get(&request).into_iter().flatten().cloned());
            // `serde/derive` also turns on an optional `serde`.
            if let Some((key, _)) = request.split_once('/').filter(|(key, _)| is_optional(key)) {
                pending.extend([key.to_owned(), format!("dep:{key}")]);
            }
        }
    }
    all
}
