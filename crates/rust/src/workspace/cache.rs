//! The last answer for a source, kept under cargo's target directory.
//!
//! Entries have no format version of their own: the key covers the executable that wrote them.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cargo::environment;
use super::inputs::{digest, identity};
use super::openapi;
use super::request::Request;

/// Set to anything, it makes every run ask cargo and the types again.
const DISABLE: &str = "CRDSMITH_NO_CACHE";

const DIRECTORY: &str = "crdsmith";
pub const BUILT: &str = "answer.json";
pub const READ: &str = "read.json";
pub const PACKAGES: &str = "packages.json";

pub fn load<T: DeserializeOwned>(
    request: &Request,
    file: &str,
    holds: impl Fn(&T) -> bool,
) -> Option<T> {
    if std::env::var_os(DISABLE).is_some() {
        return None;
    }
    // Only cargo knows the workspace's root, but an entry can only be in the right place.
    let target_directories = match &request.cargo_config.build.target_dir {
        Some(configured) => vec![request.cargo.directory.join(configured)],
        None => request.cargo.directory.ancestors().map(|it| it.join("target")).collect(),
    };
    target_directories.iter().find_map(|target_directory| {
        let text = fs::read_to_string(place(request, target_directory).join(file)).ok()?;
        serde_json::from_str(&text).ok().filter(&holds)
    })
}

/// An entry that cannot be saved only costs time.
pub fn save(request: &Request, target_directory: &Path, file: &str, entry: &impl Serialize) {
    if let Ok(text) = serde_json::to_vec(entry) {
        let _ = request.host.write(&place(request, target_directory).join(file), &text);
    }
}

pub fn directory(target_directory: &Path) -> PathBuf {
    target_directory.join(DIRECTORY)
}

/// Keeps other runs from rebuilding the package while this one links against it.
pub fn lock(request: &Request, package: &Package, target_directory: &Path) -> Result<File> {
    let directory = directory(target_directory);
    let name = &package.name;
    let path = directory.join(format!("{name}-{}.lock", package.version));
    let file =
        fs::create_dir_all(&directory).and_then(|()| File::create(&path)).with_context(|| {
            format!(
                "cannot write in {}; set CARGO_TARGET_DIR to a writable directory",
                directory.display()
            )
        })?;
    // Like cargo, go on without a lock on a file system that has none.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        request.host.note(format_args!("Waiting for another crdsmith that builds {name}"));
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    }
    Ok(file)
}

/// The directory for this request's entry and its program.
pub fn place(request: &Request, target_directory: &Path) -> PathBuf {
    let name = digest((&request.cargo.directory, request.build));
    directory(target_directory).join(format!("{name:016x}"))
}

/// What, besides files and the entry's own place, the answer depends on.
pub fn key(request: &Request) -> u64 {
    let mut variables: Vec<_> = environment()
        .filter(|(name, _)| {
            let name = name.to_string_lossy();
            let steers =
                name.starts_with("CARGO") || name.starts_with("RUST") || name == openapi::VARIABLE;
            steers && !["RUST_LOG", "RUST_BACKTRACE", "CARGO_MAKEFLAGS"].contains(&&*name)
        })
        .collect();
    variables.sort();
    digest((
        std::env::current_exe().ok().map(|program| identity(&program)),
        variables,
        (&request.types, &request.functions, &request.accounted_for),
        (request.configured_kube_version, request.kube_version),
    ))
}
