//! The files of one crate that cargo built, found from the names that cargo reports.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::Artifact;

/// Whether its source is a path, and so can change under the same version.
pub fn is_local(artifact: &Artifact) -> bool {
    artifact.package_id.repr.starts_with("path+")
}

/// A package ID specification ends in the version.
pub fn version(artifact: &Artifact) -> &str {
    artifact.package_id.repr.rsplit(['@', '#']).next().unwrap_or_default()
}

/// rustc's own output, which has the crate's metadata. For the package itself, cargo also reports
/// a copy of the rlib, which all its builds share.
pub fn metadata_file(artifact: &Artifact) -> &Path {
    let files = &artifact.filenames;
    let with = |extension| files.iter().find(|file| file.extension() == Some(extension));
    with("rmeta").or(with("rlib")).or(files.first()).map_or(Path::new(""), |it| it.as_std_path())
}

pub fn rlib(artifact: &Artifact) -> PathBuf {
    metadata_file(artifact).with_extension("rlib")
}

/// What `--extern` has to name. An rlib may leave its metadata to the rmeta.
pub fn extern_files(artifact: &Artifact) -> Vec<PathBuf> {
    let mut files = vec![rlib(artifact), metadata_file(artifact).to_owned()];
    files.dedup();
    files
}

/// rustc's list of what it read, which lies beside its output and is named after it.
pub fn dep_info(artifact: &Artifact) -> Option<String> {
    let output = metadata_file(artifact);
    let directory = output.parent()?;
    if artifact.target.is_custom_build() {
        let mut files = fs::read_dir(directory).ok()?.flatten().map(|entry| entry.path());
        return fs::read_to_string(files.find(|it| it.extension() == Some("d".as_ref()))?).ok();
    }
    let stem = output.file_stem()?.to_str()?;
    let name = format!("{}.d", stem.strip_prefix("lib").unwrap_or(stem));
    // Of a library that is also a cdylib, cargo reports only its copy.
    let candidates = [directory.join(&name), directory.join("deps").join(&name)];
    candidates.iter().find_map(|file| fs::read_to_string(file).ok())
}
