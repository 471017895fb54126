//! The files and variables that a build depends on, so that a later run can see whether any
//! changed without starting cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use cargo_metadata::{Artifact, BuildScript};
use serde::{Deserialize, Serialize};

use super::artifact::{dep_info, is_local};
use super::build::Build;
use super::cargo::environment;
use super::plan::Plan;
use super::request::Request;

const SETTINGS: [&str; 4] =
    [".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];

/// Digests of content. A file or variable that is absent is an input too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    files: BTreeMap<PathBuf, u64>,
    variables: BTreeMap<String, u64>,
    /// By directory: which crates and members cargo finds there without a word in the manifest.
    layouts: BTreeMap<PathBuf, u64>,
    /// There are more, which only cargo can judge.
    incomplete: bool,
}

impl Inputs {
    /// What a `Plan` is made from.
    pub fn of_plan(request: &Request, plan: &Plan, build: &Build) -> Self {
        let local = build.artifacts.iter().filter(|it| is_local(it)).map(|it| &it.manifest_path);
        let manifests = local.chain(plan.members.iter().map(|member| &member.manifest_path));
        Self::of_workspace(request, &plan.workspace_root, manifests.map(|it| it.as_std_path()))
    }

    /// What cargo reads to learn the packages and their settings.
    pub fn of_workspace<'a>(
        request: &Request,
        root: &Path,
        manifests: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let mut inputs = Self::default();
        for file in settings_files(request) {
            // A config may include others.
            let text = fs::read_to_string(&file).unwrap_or_default();
            inputs.incomplete |=
                text.lines().any(|line| line.trim_start_matches([' ', '[']).starts_with("include"));
            inputs.add_file(file);
        }
        let rustup = request.cargo_config.rustup_home();
        rustup.into_iter().for_each(|home| inputs.add_file(home.join("settings.toml")));
        inputs.add_file(root.join("Cargo.lock"));
        for package in manifests.filter_map(Path::parent) {
            package.ancestors().for_each(|directory| inputs.add_file(directory.join("Cargo.toml")));
            for directory in package.ancestors().filter(|it| *it == package || it.starts_with(root))
            {
                inputs.layouts.entry(directory.into()).or_insert_with_key(|it| layout_digest(it));
            }
        }
        request.cargo.directory.ancestors().for_each(|it| inputs.add_file(it.join("Cargo.toml")));
        inputs
    }

    /// What the compiler and the build scripts read.
    /// `own_dep_info` is of a crate that was compiled with the probe, and not by cargo.
    pub fn of_sources(plan: &Plan, build: &Build, own_dep_info: Option<&str>) -> Self {
        let mut inputs = Self::default();
        own_dep_info.into_iter().for_each(|text| inputs.add_dep_info(text, &plan.workspace_root));
        let local = || build.artifacts.iter().filter(|artifact| is_local(artifact));
        local().for_each(|artifact| inputs.add_compiled(artifact, &plan.workspace_root));
        for script in &build.scripts {
            let owner = local().find(|artifact| artifact.package_id == script.package_id);
            inputs.add_script(
                script,
                owner.and_then(|owner| owner.manifest_path.as_std_path().parent()),
            );
        }
        inputs
    }

    /// Adds what rustc read for the crate. Where that is not known, its Rust files stand in.
    pub fn add_compiled(&mut self, artifact: &Artifact, workspace_root: &Path) {
        if let Some(text) = dep_info(artifact) {
            return self.add_dep_info(&text, workspace_root);
        }
        self.incomplete = true;
        let directory =
            artifact.target.src_path.parent().filter(|_| !artifact.target.is_custom_build());
        let files = directory.into_iter().flat_map(ignore::Walk::new).flatten();
        (files.map(ignore::DirEntry::into_path))
            .filter(|file| file.extension().is_some_and(|it| it == "rs"))
            .for_each(|file| self.add_file(file));
    }

    fn add_dep_info(&mut self, text: &str, workspace_root: &Path) {
        self.incomplete |= text.is_empty();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                self.add_variable(variable.split('=').next().unwrap_or(variable));
            } else if let Some(file) = line.strip_suffix(':').filter(|_| !line.starts_with('#')) {
                self.add_file(workspace_root.join(file.replace("\\ ", " ")));
            }
        }
    }

    /// `package` is the directory of a local package. Others' files do not change.
    fn add_script(&mut self, script: &BuildScript, package: Option<&Path>) {
        // Cargo does not report what a script printed. Where it is not found, cargo is always asked.
        let places = ["output", "run/stdout"].map(|name| script.out_dir.with_file_name(name));
        let Some(output) = places.iter().find_map(|file| fs::read(file).ok()) else {
            return self.incomplete = true;
        };
        let mut names_its_inputs = false;
        for line in String::from_utf8_lossy(&output).lines() {
            let instruction = line.strip_prefix("cargo::").or(line.strip_prefix("cargo:"));
            match (instruction.and_then(|it| it.trim().split_once('=')), package) {
                (Some(("rerun-if-env-changed", name)), _) => self.add_variable(name),
                (Some(("rerun-if-changed", path)), Some(package)) => {
                    self.incomplete |= !package.join(path).is_file();
                    self.add_file(package.join(path));
                }
                _ => continue,
            }
            names_its_inputs = true;
        }
        self.incomplete |= package.is_some() && !names_its_inputs;
    }

    pub fn add_file(&mut self, file: PathBuf) {
        self.files.entry(file).or_insert_with_key(|file| file_digest(file));
    }

    fn add_variable(&mut self, name: &str) {
        self.variables.insert(name.to_owned(), variable_digest(name));
    }

    pub fn are_unchanged(&self) -> bool {
        !self.incomplete
            && self.variables.iter().all(|(name, seen)| variable_digest(name) == *seen)
            && self.files.iter().all(|(file, seen)| file_digest(file) == *seen)
            && self.layouts.iter().all(|(package, seen)| layout_digest(package) == *seen)
    }

    /// Whether a file that cargo does not write itself was modified after `start`. Its digest
    /// might then be newer than what was built.
    pub fn edited_since(&self, start: SystemTime, target_directory: &Path) -> bool {
        let is_cargos =
            |file: &&PathBuf| file.ends_with("Cargo.lock") || file.starts_with(target_directory);
        let mut files = self.files.keys().filter(|file| !is_cargos(file));
        files.any(|file| modified(file).is_some_and(|time| time > start))
    }

    /// The same for equal files in any place.
    pub fn content_digest(&self) -> u64 {
        digest(self.files.values().collect::<Vec<_>>())
    }
}

/// Where cargo and rustup look for their configuration.
pub fn settings_files(request: &Request) -> impl Iterator<Item = PathBuf> {
    let above =
        request.cargo.directory.ancestors().flat_map(|it| SETTINGS.map(|name| it.join(name)));
    let home = request.cargo_config.cargo_home().into_iter();
    above.chain(home.flat_map(|home| ["config.toml", "config"].map(|it| home.join(it))))
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Changes whenever a file that is too large to read on every run is written again.
pub fn identity(file: &Path) -> u64 {
    digest((file, modified(file), fs::metadata(file).map(|it| it.len()).ok()))
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|metadata| metadata.modified()).ok()
}

fn file_digest(file: &Path) -> u64 {
    digest(fs::read(file).ok())
}

fn layout_digest(directory: &Path) -> u64 {
    let entries = |of: &Path| of.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let members = entries(directory).map(|it| it.join("Cargo.toml"));
    let crates = ["build.rs", "src/lib.rs", "src/main.rs"].map(|it| directory.join(it));
    let found = members.chain(crates).filter(|it| it.exists());
    digest(BTreeSet::from_iter(found.chain(entries(&directory.join("src/bin")))))
}

fn variable_digest(name: &str) -> u64 {
    static VARIABLES: LazyLock<BTreeMap<OsString, OsString>> =
        LazyLock::new(|| environment().collect());
    digest(VARIABLES.get(OsStr::new(name)))
}
