//! What is asked of one package.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use schemars::JsonSchema;
use serde::Deserialize;

use super::cargo::Cargo;
use super::lock_file::LockFile;

pub struct Request<'a> {
    pub build: &'a BuildOptions,
    /// Each has been through `plain_path`, and so is safe to put in code.
    pub types: Vec<String>,
    /// Functions that return CRDs, likewise.
    pub functions: Vec<String>,
    /// The package's CRD types that raise no `type-unlisted` warning. If it is empty, none does.
    pub accounted_for: Vec<String>,
    /// The config's own `kubeVersion`.
    pub configured_kube_version: Option<KubeVersion>,
    /// The release whose rules apply.
    pub kube_version: KubeVersion,
    pub cargo: Cargo,
    pub cargo_config: cargo_config2::Config,
    pub lock_file: LockFile,
    pub host: &'a dyn Host,
}

impl Request<'_> {
    /// Cargo's arguments for the package and its features. Each value is joined to its option, so
    /// that none can be taken for an option.
    pub fn selection(&self, package: &Package) -> Vec<String> {
        let mut selection = vec![format!("--package={}@{}", package.name, package.version)];
        selection.extend(self.build.features.iter().map(|name| format!("--features={name}")));
        selection.extend(self.build.no_default_features.then(|| "--no-default-features".into()));
        selection
    }

    /// The `--target`, where the source or cargo's config has one. Of several, this machine's.
    pub fn target(&self) -> Result<Option<String>> {
        let host =
            self.cargo_config.host_triple().context("cannot ask the toolchain for its target")?;
        let wanted = self.cargo_config.build_target_for_cli(&self.build.target)?;
        Ok(wanted.iter().find(|target| *target == host).or(wanted.first()).cloned())
    }
}

/// What decides how a package is built. Sources that agree on it share one build.
#[derive(Debug, PartialEq, Hash)]
pub struct BuildOptions {
    pub package: String,
    pub bin: Option<String>,
    pub manifest_path: Option<PathBuf>,
    pub features: Vec<String>,
    pub no_default_features: bool,
    pub target: Option<String>,
    /// The version of k8s-openapi's types.
    pub kube_version: Option<KubeVersion>,
    pub read: ReadMode,
}

/// How the schemas of a package's types are learnt. Each way gives the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReadMode {
    /// Read the source, and compile only if that would not be exact.
    #[default]
    Auto,
    /// Never compile.
    Source,
    /// Always compile.
    Build,
}

/// What the calling program does on this crate's behalf.
pub trait Host {
    /// Places a finding at a key of the source in the config.
    fn at_key(&self, finding: Finding, key: &str) -> Finding;
    /// Places a finding where the config lists this type or function.
    fn at_listed(&self, finding: Finding, listed: &str) -> Finding;
    /// Tells the user why the run is slow.
    fn note(&self, message: fmt::Arguments);
    /// Replaces a file in cargo's target directory atomically. It need not survive a power cut.
    fn write(&self, file: &Path, content: &[u8]) -> Result<()>;
}

/// The path without `crate::` and `r#`, if it is nothing but identifiers.
pub fn plain_path(path: &str) -> Option<String> {
    let names = path.strip_prefix("crate::").unwrap_or(path).split("::").map(|name| {
        let name = name.strip_prefix("r#").unwrap_or(name);
        let is_one_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        (is_one_word && syn::parse_str::<syn::Ident>(&format!("r#{name}")).is_ok()).then_some(name)
    });
    Some(names.collect::<Option<Vec<_>>>()?.join("::"))
}

#[cfg(test)]
mod tests {
    use super::plain_path;

    #[test]
    fn only_identifiers_make_a_type_path() {
        assert_eq!(plain_path("crate::r#type::Größe").as_deref(), Some("type::Größe"));
        let refused =
            ["", "::a", "a::", "a b", "a<u8>", "a;b", "a//", "a\n", "1a", "_", "super::a", "Self"];
        for path in refused {
            assert_eq!(plain_path(path), None, "{path:?}");
        }
    }
}
