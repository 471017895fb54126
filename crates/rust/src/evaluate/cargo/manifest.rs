//! What a package's manifest says about its source, features and dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::semver::VersionReq;
use cargo_metadata::{DependencyKind, Edition, Package, TargetKind};
use serde::Deserialize;

#[derive(Default)]
pub struct Manifest {
    pub path: PathBuf,
    pub is_2015: bool,
    pub library: Option<Target>,
    pub is_proc_macro: bool,
    pub build_script: Option<PathBuf>,
    /// With the implicit feature of each optional dependency.
    pub features: BTreeMap<String, Vec<String>>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, PartialEq)]
pub struct Target {
    /// As Rust code spells it.
    pub name: String,
    pub root: PathBuf,
}

#[derive(Clone)]
pub struct Dependency {
    /// Its key in the manifest.
    pub key: String,
    pub package: String,
    pub requirement: VersionReq,
    /// What its source in the lock file starts with. Empty for a path.
    pub source: String,
    pub kind: DependencyKind,
    pub is_optional: bool,
    pub is_for_some_platforms: bool,
    /// With `default`, unless that is turned off.
    pub features: Vec<String>,
}

impl Target {
    pub fn new(name: &str, root: impl Into<PathBuf>) -> Self {
        Self { name: name.replace('-', "_"), root: root.into() }
    }
}

fn with_default(features: &[String], has_default: bool) -> Vec<String> {
    features.iter().cloned().chain(has_default.then(|| "default".into())).collect()
}

impl From<&Package> for Manifest {
    fn from(package: &Package) -> Self {
        let of_kind = |kinds: &'static [TargetKind]| {
            let all = package.targets.iter();
            all.filter(move |target| kinds.iter().any(|kind| target.kind.contains(kind)))
        };
        let target = |it: &cargo_metadata::Target| Target::new(&it.name, &it.src_path);
        const LIBRARIES: &[TargetKind] =
            &[TargetKind::Lib, TargetKind::RLib, TargetKind::ProcMacro];
        let dependencies = package.dependencies.iter().map(|it| Dependency {
            key: it.rename.clone().unwrap_or_else(|| it.name.clone()),
            package: it.name.clone(),
            requirement: it.req.clone(),
            source: it.source.as_ref().map(ToString::to_string).unwrap_or_default(),
            kind: it.kind,
            is_optional: it.optional,
            is_for_some_platforms: it.target.is_some(),
            features: with_default(&it.features, it.uses_default_features),
        });
        Self {
            path: package.manifest_path.clone().into(),
            is_2015: package.edition == Edition::E2015,
            library: of_kind(LIBRARIES).next().map(target),
            is_proc_macro: of_kind(&[TargetKind::ProcMacro]).next().is_some(),
            build_script: of_kind(&[TargetKind::CustomBuild]).next().map(|it| target(it).root),
            features: package.features.clone(),
            dependencies: dependencies.collect(),
        }
    }
}

/// A manifest as a registry has it, which inherits nothing and abbreviates no dependency.
#[derive(Deserialize)]
struct Published {
    package: PublishedPackage,
    #[serde(default)]
    lib: PublishedLibrary,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    everywhere: Tables,
    #[serde(default)]
    target: BTreeMap<String, Tables>,
}

#[derive(Deserialize)]
struct PublishedPackage {
    name: String,
    edition: Option<String>,
    /// A path, or `false`.
    build: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PublishedLibrary {
    name: Option<String>,
    path: Option<PathBuf>,
    #[serde(alias = "proc_macro")]
    proc_macro: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Tables {
    dependencies: BTreeMap<String, PublishedDependency>,
    #[serde(alias = "build_dependencies")]
    build_dependencies: BTreeMap<String, PublishedDependency>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PublishedDependency {
    version: VersionReq,
    package: Option<String>,
    optional: bool,
    #[serde(alias = "default_features")]
    default_features: Option<bool>,
    features: Vec<String>,
}

impl Manifest {
    /// That of a package which cargo has unpacked into this directory.
    pub fn published(directory: &Path) -> Option<Self> {
        let path = directory.join("Cargo.toml");
        let Published { package, lib, mut features, everywhere, target } =
            toml::from_str(&std::fs::read_to_string(&path).ok()?).ok()?;
        let mut dependencies = Vec::new();
        let tables = target.into_values().map(|tables| (tables, true));
        for (tables, is_for_some_platforms) in tables.chain([(everywhere, false)]) {
            let normal = tables.dependencies.into_iter().map(|it| (it, DependencyKind::Normal));
            let build = tables.build_dependencies.into_iter().map(|it| (it, DependencyKind::Build));
            dependencies.extend(normal.chain(build).map(|((key, it), kind)| Dependency {
                package: it.package.unwrap_or_else(|| key.clone()),
                key,
                requirement: it.version,
                source: super::CRATES_IO.into(),
                kind,
                is_optional: it.optional,
                is_for_some_platforms,
                features: with_default(&it.features, it.default_features != Some(false)),
            }));
        }
        for optional in dependencies.iter().filter(|it| it.is_optional) {
            let explicit = format!("dep:{}", optional.key);
            if !features.values().flatten().any(|it| *it == explicit) {
                features.entry(optional.key.clone()).or_insert(vec![explicit]);
            }
        }
        let script = package.build.as_ref().and_then(|it| it.as_str()).unwrap_or("build.rs");
        let root = directory.join(lib.path.unwrap_or_else(|| "src/lib.rs".into()));
        Some(Self {
            path,
            is_2015: package.edition.is_none_or(|edition| edition == "2015"),
            library: Some(Target::new(&lib.name.unwrap_or(package.name), root)),
            is_proc_macro: lib.proc_macro,
            build_script: Some(directory.join(script)),
            features,
            dependencies,
        })
    }
}
