//! PATH arguments to files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::is_stdin;

/// The files that `paths` name, each once: a file as it is, `-` as `-`, and for a directory its
/// YAML and JSON files at any depth, sorted, without hidden files or what .gitignore excludes.
pub fn manifest_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            walk(path, &mut files)?;
        } else {
            ensure!(
                is_stdin(path) || path.exists(),
                "{} does not exist; check the path",
                path.display()
            );
            files.push(path.clone());
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    }
    Ok(files)
}

fn walk(directory: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let mut walker = ignore::WalkBuilder::new(directory);
    // Ignore files of this machine alone would make results differ from CI's.
    walker.git_global(false).ignore(false).require_git(false).sort_by_file_name(Ord::cmp);
    // Outside a repository, a .gitignore further up is not about these files.
    let absolute = directory.canonicalize().unwrap_or_default();
    walker.parents(absolute.ancestors().any(|ancestor| ancestor.join(".git").exists()));
    for entry in walker.build() {
        let entry = entry.with_context(|| format!("cannot list {}", directory.display()))?;
        if has_manifest_extension(entry.path()) && entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(())
}

pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}
