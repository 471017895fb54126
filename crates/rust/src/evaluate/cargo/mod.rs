//! The packages of the lock file, and where their source is.
//!
//! Cargo resolves a workspace only when it can download all of it. So the lock file is read here,
//! sources are looked for in cargo's cache, and cargo is asked only when that is not enough.

mod asking;
mod features;
mod manifest;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cargo_metadata::semver::{Version, VersionReq};
use cargo_metadata::{Metadata, Package};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub use self::asking::with_graph;
pub use self::manifest::{Dependency, Manifest, Target};
use super::decline::{Decline, EvalResult, Explain, decline};
use crate::syntax::content_digest;
use crate::workspace::Linked;

const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";

/// A position in the lock file.
pub type PackageId = usize;

/// What a build would be told.
pub struct Selection<'a> {
    pub workspace: &'a Metadata,
    pub package: &'a Package,
    pub target: Target,
    /// With `default`, unless that is turned off.
    pub features: Vec<String>,
    /// The manifest nearest to where cargo would start.
    pub nearest_manifest: Option<PathBuf>,
    /// `None` where cargo takes sources from a directory of vendored crates, and not its cache.
    pub cargo_home: Option<&'a Path>,
    /// Cargo's configuration may change how features are unified.
    pub is_unification_configured: bool,
}

#[derive(Deserialize)]
pub struct Locked {
    pub name: String,
    pub version: Version,
    source: Option<String>,
    checksum: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

#[derive(Default)]
pub struct Graph {
    pub packages: Vec<Locked>,
    pub root: PackageId,
    /// Of the lock file as it was read.
    pub lock_digest: u64,
    edges: Vec<Vec<PackageId>>,
    requested: Vec<String>,
    /// Packages that are not linked may add features too, as under resolver 1.
    unifies_more: bool,
    linked: Option<Vec<Linked>>,
    has_undecided_features: bool,
    /// The names under `[patch]`.
    patched: BTreeSet<String>,
    has_asked_cargo: bool,
    cargo_home: Option<PathBuf>,
    manifests: BTreeMap<PackageId, Option<Rc<Manifest>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RootManifest {
    workspace: Resolver,
    package: Resolver,
    patch: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
    replace: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Resolver {
    resolver: Option<String>,
}

impl Locked {
    pub fn is_local(&self) -> bool {
        self.source.is_none()
    }

    pub fn is_from_crates_io(&self) -> bool {
        self.source.as_deref() == Some(CRATES_IO)
    }
}

fn stale<T>() -> EvalResult<T> {
    unresolved("Cargo.lock does not agree with the manifests, and cargo cannot update it")
}

fn unresolved<T>(reason: &str) -> EvalResult<T> {
    Err(Box::new(Decline { is_stale_lock: true, ..*Decline::new(reason) }))
        .help("fix what `cargo fetch` reports")
}

/// The lock file has `?branch=a%2Fb` where `cargo metadata` has `?branch=a/b`.
fn decoded(source: &str) -> String {
    percent_decode_str(source).decode_utf8_lossy().into_owned()
}

impl Graph {
    fn load(&mut self, selection: &Selection, described: &Metadata) -> EvalResult<()> {
        let directory = selection.workspace.workspace_root.as_std_path();
        self.requested = selection.features.clone();
        self.read_root_manifest(&directory.join("Cargo.toml"), selection)?;
        let Ok(lock) = fs::read_to_string(directory.join("Cargo.lock")) else {
            return unresolved("there is no Cargo.lock, and cargo cannot make one");
        };
        self.lock_digest = content_digest(Some(lock.as_bytes()));
        self.read_lock(&lock)?;
        self.cargo_home = selection.cargo_home.map(Path::to_owned);
        let mut members = Vec::new();
        for package in &described.packages {
            let source = package.source.as_ref().map(|source| decoded(&source.repr));
            let id = self.packages.iter().position(|it| {
                (&it.name, &it.version, it.source.as_ref())
                    == (&package.name, &package.version, source.as_ref())
            });
            let Some(id) = id else { return stale() };
            self.manifests.insert(id, Some(Rc::new(package.into())));
            members.extend(described.workspace_members.contains(&package.id).then_some(id));
            if package.manifest_path == selection.package.manifest_path {
                self.root = id;
            }
        }
        for member in members {
            let manifest = self.manifest(member)?;
            manifest.dependencies.iter().try_for_each(|it| self.locked(member, it).map(drop))?;
        }
        Ok(())
    }

    fn read_root_manifest(&mut self, file: &Path, selection: &Selection) -> EvalResult<()> {
        let root: Option<RootManifest> =
            fs::read_to_string(file).ok().and_then(|text| toml::from_str(&text).ok());
        let Some(root) = root.filter(|root| root.replace.is_none()) else {
            return decline("the workspace has `[replace]`").help("use `[patch]`").at(file, 1);
        };
        let member =
            |path: &Path| selection.workspace.packages.iter().find(|it| it.manifest_path == path);
        let is_resolver_1 = match root.workspace.resolver.or(root.package.resolver) {
            Some(resolver) => resolver == "1",
            None => member(file).is_none_or(|it| it.edition < cargo_metadata::Edition::E2021),
        };
        self.patched = root.patch.into_values().flat_map(BTreeMap::into_keys).collect();
        let current = selection.nearest_manifest.as_deref().and_then(member);
        self.unifies_more = is_resolver_1 || selection.is_unification_configured;
        // Resolver 1 gives the features that are asked for to the package that cargo starts in.
        if is_resolver_1 && current.is_some_and(|it| it.id != selection.package.id) {
            self.requested.clear();
        }
        Ok(())
    }

    fn read_lock(&mut self, text: &str) -> EvalResult<()> {
        #[derive(Deserialize)]
        struct Lock {
            package: Vec<Locked>,
        }
        self.packages = toml::from_str::<Lock>(text).or_else(|_| stale())?.package;
        for source in self.packages.iter_mut().filter_map(|it| it.source.as_mut()) {
            *source = decoded(source);
        }
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (id, package) in self.packages.iter().enumerate() {
            by_name.entry(package.name.as_str()).or_default().push(id);
        }
        // An entry is a name, with as much of `VERSION (SOURCE)` as tells it apart.
        let find = |entry: &String| {
            let mut words = entry.split(' ');
            let candidates = by_name.get(words.next()?)?.iter().copied();
            let version = words.next().and_then(|it| it.parse::<Version>().ok());
            let source = words.next().map(|it| decoded(it.trim_matches(['(', ')'])));
            let of_version =
                |id: &usize| version.as_ref().is_none_or(|it| *it == self.packages[*id].version);
            candidates.filter(of_version).max_by_key(|id| {
                let own = self.packages[*id].source.as_deref();
                own.and_then(|it| it.split('#').next()) == source.as_deref()
            })
        };
        let edges = self.packages.iter().map(|it| it.dependencies.iter().map(find).collect());
        self.edges = edges.collect::<Option<_>>().map_or_else(stale, Ok)?;
        Ok(())
    }

    /// The package that stands for a dependency of `parent`.
    pub fn locked(&self, parent: PackageId, wanted: &Dependency) -> EvalResult<PackageId> {
        let fits = |id: &&PackageId| {
            let Locked { name, version, source, .. } = &self.packages[**id];
            let source = source.as_deref().and_then(|it| it.split('#').next()).unwrap_or_default();
            *name == wanted.package
                && (wanted.requirement == VersionReq::STAR || wanted.requirement.matches(version))
                && (self.has_asked_cargo
                    // A patch that the lock file does not show may be new.
                    || (source == decoded(&wanted.source)) != self.patched.contains(name))
        };
        match self.edges[parent].iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(*only),
            [] => stale(),
            _ => decline(format!("Cargo.lock has several releases that fit `{}`", wanted.key))
                .help("narrow the dependency's version requirement"),
        }
    }

    pub fn dependencies_of(&self, id: PackageId) -> &[PackageId] {
        &self.edges[id]
    }

    /// The root, and every package that it may depend on.
    pub fn reachable(&self) -> BTreeSet<PackageId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![self.root]);
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(&self.edges[id]);
            }
        }
        found
    }

    pub fn manifest(&mut self, id: PackageId) -> EvalResult<Rc<Manifest>> {
        let package = &self.packages[id];
        let cached = || Manifest::published(&unpacked(self.cargo_home.as_ref()?, package)?);
        let manifest = self.manifests.entry(id).or_insert_with(|| cached().map(Rc::new));
        let Locked { name, version, .. } = package;
        (manifest.clone())
            .ok_or_else(|| Decline::new(format!("the source of {name} {version} is not on disk")))
            .help("fix what `cargo fetch` reports")
    }

    /// The manifests that can change without the lock file changing.
    pub fn local_manifests(&self) -> impl Iterator<Item = &Manifest> {
        let local = self.manifests.iter().filter(|(id, _)| self.packages[**id].is_local());
        local.filter_map(|(_, manifest)| manifest.as_deref())
    }

    /// One file as a package that depends on serde, schemars and kube, for fuzzing.
    pub fn of_file(root: &Path) -> Self {
        let others =
            [("serde", "1.0.0"), ("serde_json", "1.0.0"), ("schemars", "1.2.3"), ("kube", "5.3.0")];
        let locked = |(name, version): (&str, &str), source: Option<&str>| Locked {
            name: name.into(),
            version: version.parse().expect("it is a version"),
            source: source.map(String::from),
            checksum: None,
            dependencies: Vec::new(),
        };
        let dependencies = others.map(|(name, _)| Dependency {
            key: name.into(),
            package: name.into(),
            requirement: VersionReq::STAR,
            source: CRATES_IO.into(),
            kind: cargo_metadata::DependencyKind::Normal,
            is_optional: false,
            is_for_some_platforms: false,
            features: Vec::new(),
        });
        let library = Some(Target::new("demo", root));
        let manifest =
            Manifest { library, dependencies: dependencies.into(), ..Manifest::default() };
        let registry = others.map(|it| locked(it, Some(CRATES_IO)));
        Self {
            packages: [locked(("demo", "0.1.0"), None)].into_iter().chain(registry).collect(),
            edges: vec![vec![1, 2, 3, 4], vec![], vec![], vec![], vec![]],
            manifests: [(0, Some(Rc::new(manifest)))].into(),
            ..Self::default()
        }
    }
}

/// The directory in cargo's cache, of a registry whose index has the package's checksum.
fn unpacked(cargo_home: &Path, package: &Locked) -> Option<PathBuf> {
    let (name, checksum) = (package.name.to_ascii_lowercase(), package.checksum.as_ref()?);
    let shard = match name.len() {
        length @ ..3 => length.to_string(),
        3 => format!("3/{}", name.get(..1)?),
        _ => format!("{}/{}", name.get(..2)?, name.get(2..4)?),
    };
    let cache = cargo_home.join("registry");
    fs::read_dir(cache.join("src")).ok()?.flatten().find_map(|registry| {
        let directory = registry.path().join(format!("{}-{}", package.name, package.version));
        let index = cache.join("index").join(registry.file_name()).join(".cache").join(&shard);
        let has_checksum = |entries: Vec<u8>| String::from_utf8_lossy(&entries).contains(checksum);
        // A cache that is restored without its index can only be trusted by its name.
        let is_right = fs::read(index.join(&name)).map(has_checksum).unwrap_or_else(|_| {
            package.is_from_crates_io()
                && registry.file_name().to_string_lossy().starts_with("index.crates.io-")
        });
        (is_right && directory.join(".cargo-ok").is_file()).then_some(directory)
    })
}
