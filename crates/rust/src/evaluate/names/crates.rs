//! The crates that names lead into: those that are read, and those whose behaviour is built in.

use std::collections::{BTreeMap, BTreeSet};

use cargo_metadata::DependencyKind;
use cargo_metadata::semver::Version;
use crdsmith_core::kube_version::KubeVersion;

use super::{External, Library, Named, Namespace};
use crate::evaluate::Reader;
use crate::evaluate::cargo::{PackageId, Target};
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::syntax::tree::{ModuleId, Origin};
use crate::syntax::{Crate, Tree};
use crate::workspace::openapi::{OPENAPI, version_of};

/// What decides a `cfg`, besides features.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// For a k8s-openapi that no feature gives a version.
    pub openapi: Option<KubeVersion>,
    /// The source is built for another machine.
    pub is_cross: bool,
    /// The names that the compiler's flags pass to `--cfg`.
    pub flagged: BTreeSet<String>,
}

#[derive(Default)]
pub struct Crates {
    /// The package of each of the tree's crates.
    packages: Vec<PackageId>,
    libraries: BTreeMap<PackageId, usize>,
}

impl Reader<'_> {
    /// Makes `target` the first crate. The other local ones follow, since the index may name them.
    pub fn add_local_crates(&mut self, target: &Target) -> EvalResult<()> {
        let root = self.graph.root;
        let is_library = self.graph.manifest(root)?.library.as_ref() == Some(target);
        self.add_crate(root, target)?;
        self.names.crates.libraries.extend(is_library.then_some((root, 0)));
        for id in self.graph.reachable() {
            if self.graph.packages[id].is_local() && self.graph.features(id)?.is_some() {
                self.library_of(id)?;
            }
        }
        Ok(())
    }

    fn library_of(&mut self, id: PackageId) -> EvalResult<Option<usize>> {
        if !self.names.crates.libraries.contains_key(&id) {
            let manifest = self.graph.manifest(id)?;
            let Some(target) = manifest.library.as_ref().filter(|_| !manifest.is_proc_macro) else {
                return Ok(None);
            };
            self.add_crate(id, target)?;
            self.names.crates.libraries.insert(id, self.tree.crates.len() - 1);
        }
        Ok(self.names.crates.libraries.get(&id).copied())
    }

    fn add_crate(&mut self, id: PackageId, target: &Target) -> EvalResult<()> {
        let (manifest, features) = (self.graph.manifest(id)?, self.graph.features(id)?);
        let package = &self.graph.packages[id];
        let Some(features) = features else {
            return decline(format!("`{}` is not built with these features", package.name))
                .help("add the feature that turns it on to the source's `features`");
        };
        let origin = match package.name.as_str() {
            _ if package.is_local() => Origin::Local,
            OPENAPI if package.is_from_crates_io() => Origin::Openapi,
            _ => Origin::Downloaded,
        };
        let mut undecided = self.settings.flagged.clone();
        undecided.extend(features.undecided.iter().map(|name| format!("feature={name}")));
        let of_platform = ["target_os", "target_arch", "target_family", "unix", "windows"];
        undecided
            .extend(of_platform.map(String::from).into_iter().filter(|_| self.settings.is_cross));
        undecided.insert("debug_assertions".into());
        let script = manifest.build_script.clone().filter(|_| origin != Origin::Openapi);
        let script = script.map(|root| Tree::new(Crate { root, ..Crate::default() }, Vec::new()));
        for file in script.into_iter().flat_map(|script| script.files) {
            let text = self.tree.read_text(&file, origin).unwrap_or_default();
            let first_word = |text: &str| {
                text.split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from)
            };
            for name in text.split("rustc-env=").skip(1).filter_map(first_word) {
                undecided.insert(format!("env={name}"));
            }
            for rest in text.split("rustc-cfg=").skip(1) {
                // The name may be computed.
                undecided.insert(
                    first_word(rest).filter(|it| !it.is_empty()).unwrap_or("feature".into()),
                );
            }
        }
        let version =
            features.on.iter().find_map(|name| version_of(name)).or(self.settings.openapi);
        let cfgs = version.filter(|_| origin == Origin::Openapi);
        let renamed = manifest.dependencies.iter().filter(|it| it.key != it.package);
        self.tree.crates.push(Crate {
            name: target.name.clone(),
            root: target.root.clone(),
            features: features.on,
            renames: renamed
                .map(|it| (it.key.replace('-', "_"), it.package.replace('-', "_")))
                .collect(),
            cfgs: cfgs
                .map(|it| ("k8s_openapi_enabled_version".into(), it.to_string()))
                .into_iter()
                .collect(),
            undecided,
            origin,
        });
        self.names.crates.packages.push(id);
        Ok(())
    }

    /// What `env!` gives in this module, for the variables that follow from the manifest.
    pub fn variable(&mut self, module: ModuleId, name: &str) -> EvalResult<String> {
        let id = self.names.crates.packages[self.tree.modules[module].in_crate];
        let manifest = self.graph.manifest(id)?;
        let (package, undecided) =
            (&self.graph.packages[id], &self.tree.crate_of(module).undecided);
        // A build script may set any variable, also by a name that it computes.
        let is_set = undecided.contains("env=") || undecided.contains(&format!("env={name}"));
        let value = match name {
            "CARGO_MANIFEST_DIR" => manifest.path.parent().map(|it| it.display().to_string()),
            "CARGO_PKG_NAME" => Some(package.name.clone()),
            "CARGO_PKG_VERSION" => Some(package.version.to_string()),
            "CARGO_PKG_VERSION_MAJOR" => Some(package.version.major.to_string()),
            "CARGO_PKG_VERSION_MINOR" => Some(package.version.minor.to_string()),
            "CARGO_PKG_VERSION_PATCH" => Some(package.version.patch.to_string()),
            _ => None,
        };
        let reason = || decline(format!("only a build knows the variable `{name}`"));
        value.filter(|_| !is_set).map_or_else(reason, Ok).help("write its value in place of `env!`")
    }

    /// The crate that `name` stands for throughout the crate of `from`.
    pub(super) fn extern_crate(&mut self, from: ModuleId, name: &str) -> EvalResult<Option<Named>> {
        let in_crate = self.tree.modules[from].in_crate;
        let declared = self.tree.items.get(&in_crate).and_then(|it| it.extern_crates.get(name));
        let name = declared.map_or(name, String::as_str).to_owned();
        if ["std", "core", "alloc"].contains(&name.as_str()) {
            let std = External { library: Library::Std, package: None, path: Vec::new() };
            return Ok(Some(Named::External(std)));
        } else if name == "self" {
            return Ok(Some(Named::Module(self.tree.root_module(in_crate))));
        }
        let own = self.names.crates.packages[in_crate];
        let manifest = self.graph.manifest(own)?;
        if manifest.is_2015 {
            return decline("paths have other rules in the 2015 edition").at(&manifest.path, 1);
        }
        if in_crate == 0 && manifest.library.as_ref().is_some_and(|it| it.name == name) {
            let library = self.names.crates.libraries.get(&own).copied().filter(|it| *it != 0);
            if let Some(library) = library {
                return Ok(Some(Named::Module(self.tree.root_module(library))));
            }
        }
        let normal = || manifest.dependencies.iter().filter(|it| it.kind == DependencyKind::Normal);
        if let Some(dependency) = normal().find(|it| it.key.replace('-', "_") == name) {
            let id = self.graph.locked(own, dependency)?;
            return self.package(id).map(Some);
        }
        // A library may be called otherwise than its package.
        let named = |it: &(&PackageId, &usize)| self.tree.crates[*it.1].name == name;
        let local = self.names.crates.libraries.iter().filter(named).map(|(id, _)| *id).next();
        let direct = local.filter(|id| self.graph.dependencies_of(own).contains(id));
        direct.map(|id| self.package(id)).transpose()
    }

    fn package(&mut self, id: PackageId) -> EvalResult<Named> {
        let package = &self.graph.packages[id];
        let known = Library::of_package(&package.name).filter(|_| package.is_from_crates_io());
        if known.is_none()
            && let Some(library) = self.library_of(id)?
        {
            return Ok(Named::Module(self.tree.root_module(library)));
        }
        let library = known.unwrap_or(Library::Macros);
        Ok(Named::External(External { library, package: Some(id), path: Vec::new() }))
    }

    pub(super) fn beneath(&mut self, external: &External, name: &str) -> EvalResult<Option<Named>> {
        let kube = external.package.filter(|_| external.library == Library::Kube);
        let is_openapi = |id: &PackageId| self.graph.packages[*id].name == OPENAPI;
        let openapi =
            kube.and_then(|id| self.graph.dependencies_of(id).iter().copied().find(is_openapi));
        let Some(openapi) = openapi.filter(|_| ["ObjectMeta", "ListMeta"].contains(&name)) else {
            return Ok(Some(Named::External(external.with(name))));
        };
        let Named::Module(root) = self.package(openapi)? else { return Ok(None) };
        let path = ["crate", "apimachinery", "pkg", "apis", "meta", "v1", name].map(String::from);
        self.find(root, &path, Namespace::Type)
    }

    /// The release behind a name of schemars or kube, if its derives are among those modelled here.
    pub fn tested_release(
        &self,
        library: Library,
        package: Option<PackageId>,
    ) -> EvalResult<Version> {
        let (name, oldest, newest) = match library {
            Library::Schemars => ("schemars", Version::new(1, 0, 4), Version::new(1, 2, 3)),
            _ => ("kube", Version::new(2, 0, 0), Version::new(5, 3, 0)),
        };
        let Some(id) = package else {
            return decline(format!("the package does not depend on {name} {oldest} or later"));
        };
        let version = &self.graph.packages[id].version;
        let parts = self.graph.dependencies_of(id).iter().chain([&id]);
        let mut parts = parts.map(|id| &self.graph.packages[*id]);
        if let Some(part) = parts.find(|it| it.name.starts_with(name) && !it.is_from_crates_io()) {
            decline(format!("{} is not the one from crates.io", part.name))
        } else if *version > newest {
            decline(format!("{name} {version} is newer than {newest}, the last that is known"))
                .help("upgrade crdsmith")
        } else if *version < oldest || !version.pre.is_empty() {
            decline(format!("{name} {version} is older than {oldest}"))
                .help(&format!("upgrade {name}"))
        } else {
            Ok(version.clone())
        }
    }
}
