//! What `cargo metadata` says about a workspace.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use cargo_metadata::{Dependency, DependencyKind, Metadata, Package, Target};

use super::cargo::Cargo;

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
    let mut enabled = BTreeSet::new();
    let mut pending: Vec<_> = features.into_iter().collect();
    while let Some(feature) = pending.pop() {
        // `serde/derive` also turns on the feature of an optional `serde`.
        let name = feature.split('/').next().unwrap_or(feature);
        if let Some(implied) = package.features.get(name)
            && enabled.insert(name.to_owned())
        {
            pending.extend(implied.iter().map(String::as_str));
        }
    }
    enabled
}
