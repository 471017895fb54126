//! What `cargo metadata` says about a workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cargo::Cargo;

#[derive(Debug, Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub features: BTreeMap<String, Vec<String>>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    /// The version requirement, such as `^1.2`.
    pub req: String,
    pub rename: Option<String>,
    /// `dev`, `build`, or none for an ordinary one.
    pub kind: Option<String>,
    pub features: Vec<String>,
}

impl Workspace {
    /// The members alone, which takes no resolution and no network.
    pub fn members(cargo: &Cargo) -> Result<Self> {
        Self::read(cargo, &["--no-deps"])
    }

    pub fn with_dependencies(cargo: &Cargo, target: &str) -> Result<Self> {
        Self::read(cargo, &["--all-features", &format!("--filter-platform={target}")])
    }

    fn read(cargo: &Cargo, arguments: &[&str]) -> Result<Self> {
        let text =
            cargo.ask(cargo.command("metadata").arg("--format-version=1").args(arguments))?;
        serde_json::from_str(&text).context("cannot read the output of `cargo metadata`")
    }
}

impl Package {
    /// The library target, if another Rust crate can link it.
    pub fn library(&self) -> Option<&Target> {
        self.targets.iter().find(|target| target.is_library())
    }

    /// These features, and those that they turn on.
    pub fn with_implied<'a>(
        &'a self,
        features: impl IntoIterator<Item = &'a str>,
    ) -> BTreeSet<String> {
        let mut enabled = BTreeSet::new();
        let mut pending: Vec<_> = features.into_iter().collect();
        while let Some(feature) = pending.pop() {
            // `serde/derive` also turns on the feature of an optional `serde`.
            let name = feature.split('/').next().unwrap_or(feature);
            if let Some(implied) = self.features.get(name)
                && enabled.insert(name.to_owned())
            {
                pending.extend(implied.iter().map(String::as_str));
            }
        }
        enabled
    }
}

impl Target {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|each| each == kind)
    }

    pub fn is_library(&self) -> bool {
        self.is("lib") || self.is("rlib")
    }

    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }
}

impl Dependency {
    /// Its key in the manifest.
    pub fn key(&self) -> &str {
        self.rename.as_deref().unwrap_or(&self.name)
    }
}
