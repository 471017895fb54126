//! The files and variables that a build depends on, so that a later run can see whether any
//! changed without starting cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::cargo::environment;
use super::request::Request;
use crate::syntax::content_digest;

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
    pub incomplete: bool,
}

impl Inputs {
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

    pub fn add_file(&mut self, file: PathBuf) {
        self.files.entry(file).or_insert_with_key(|file| file_digest(file));
    }

    /// Adds a file by the digest of the bytes that were used, whatever it holds now.
    pub fn add_read(&mut self, file: PathBuf, digest: u64) {
        self.files.insert(file, digest);
    }

    pub fn add_variable(&mut self, name: &str) {
        self.variables.insert(name.to_owned(), variable_digest(name));
    }

    pub fn are_unchanged(&self) -> bool {
        !self.incomplete
            && self.variables.iter().all(|(name, seen)| variable_digest(name) == *seen)
            && self.files.iter().all(|(file, seen)| file_digest(file) == *seen)
            && self.layouts.iter().all(|(package, seen)| layout_digest(package) == *seen)
    }

    /// The files that changed after `start`, but for those that cargo writes itself. Their digests
    /// might be newer than what was built.
    pub fn edited_since(&self, start: SystemTime, target_directory: &Path) -> Vec<&PathBuf> {
        let is_cargos =
            |file: &&PathBuf| file.ends_with("Cargo.lock") || file.starts_with(target_directory);
        let files = self.files.keys().filter(|file| !is_cargos(file));
        files.filter(|file| changed(file).is_some_and(|time| time > start)).collect()
    }

    /// The same for equal files in any place.
    pub fn digest_of_files(&self) -> u64 {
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

pub fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|metadata| metadata.modified()).ok()
}

/// Unlike the time of modification, this also moves when a file is renamed or given an older time.
#[cfg(unix)]
fn changed(file: &Path) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let metadata = fs::metadata(file).ok()?;
    let (seconds, nanos) = (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into());
    Some(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, nanos.ok()?))
}

#[cfg(not(unix))]
fn changed(file: &Path) -> Option<SystemTime> {
    modified(file)
}

fn file_digest(file: &Path) -> u64 {
    content_digest(fs::read(file).ok().as_deref())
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
