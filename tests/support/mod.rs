//! What the test suites share. Each suite uses a part of it.
#![allow(dead_code)]

mod example_api;
pub mod offers;
pub mod random_json;
pub mod reported;
mod run;
pub mod rust_crate;
mod scratch;
pub mod widget;

use std::path::{Path, PathBuf};

#[allow(unused_imports)]
pub use self::{run::Run, scratch::Scratch, scratch::shared_target_dir};

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path in the corpus of real CRDs and objects, which only `make conformance` may need.
pub fn corpus(path: &str) -> PathBuf {
    let root =
        std::env::var_os("CORPUS").map_or_else(|| repository("../shared/corpus"), PathBuf::from);
    let path = root.join(path);
    assert!(
        path.exists(),
        "{} is missing; docs/internals/corpus.md says where it comes from",
        path.display()
    );
    path
}

/// The release, such as `1.32.3`, that `E2E_KUBE_VERSION` gives both the server and crdsmith.
pub fn other_kube_version() -> Option<String> {
    std::env::var("E2E_KUBE_VERSION").ok().filter(|version| !version.is_empty())
}

/// The files below `directory`, sorted.
pub fn files_under(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() { files.extend(files_under(&path)) } else { files.push(path) }
    }
    files.sort();
    files
}

/// Compares with a golden file. `UPDATE_GOLDEN=1` rewrites it instead.
#[track_caller]
pub fn assert_golden(file: &Path, actual: &str) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        return std::fs::write(file, actual).unwrap();
    }
    let expected = std::fs::read_to_string(file).unwrap_or_default();
    pretty_assertions::assert_eq!(
        expected,
        actual,
        "{} differs; if that is intended, run with UPDATE_GOLDEN=1",
        file.display()
    );
}
