//! PATH arguments to files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::GitignoreBuilder;

use super::markdown::is_markdown;
use super::{is_stdin, passed_over};

/// Which of a directory's files a command takes.
#[derive(Debug, Default, clap::Args)]
pub struct Selection {
    /// Also take the YAML blocks of the Markdown files in directories
    #[arg(long)]
    markdown: bool,
    /// Pass over the files that match this pattern, written as in .gitignore; repeats
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

pub struct Selected {
    pub files: Vec<PathBuf>,
    /// The Markdown files that were not asked for, and the files that a walk does not take.
    pub passed_over: Vec<PathBuf>,
}

impl Selection {
    /// Like `manifest_files`, with Markdown and without what is excluded.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Selected> {
        let is_excluded = self.excluder(paths)?;
        let is_wanted = |file: &Path| {
            has_manifest_extension(file) || is_markdown(file) || file.ends_with("Kustomization")
        };
        let mut files = files_of(paths, is_wanted)?;
        let mut others = passed_over::others(paths, &files);
        [&mut files, &mut others].into_iter().for_each(|all| all.retain(|file| !is_excluded(file)));
        let is_taken = |file: &PathBuf| self.markdown || !is_markdown(file) || paths.contains(file);
        let (files, mut passed_over): (_, Vec<_>) = files.into_iter().partition(is_taken);
        passed_over.extend(others);
        Ok(Selected { files, passed_over })
    }

    /// A pattern counts from the working directory, and from each of `paths`.
    pub fn excluder<'a>(&self, paths: &'a [PathBuf]) -> Result<impl Fn(&Path) -> bool + use<'a>> {
        let mut patterns = GitignoreBuilder::new("");
        for pattern in &self.exclude {
            (patterns.add_line(None, pattern.trim_start_matches("./")))
                .with_context(|| format!("--exclude {pattern} is not a pattern"))?;
        }
        let patterns = patterns.build()?;
        Ok(move |file: &Path| {
            let whole =
                [".", "/"].iter().find_map(|start| file.strip_prefix(start).ok()).unwrap_or(file);
            let mut names =
                paths.iter().filter_map(|path| file.strip_prefix(path).ok()).chain([whole]);
            !patterns.is_empty()
                && names.any(|name| {
                    !name.has_root()
                        && patterns.matched_path_or_any_parents(name, false).is_ignore()
                })
        })
    }
}

/// The files that `paths` name, each once: a file as it is, `-` as `-`, and for a directory its
/// YAML and JSON files at any depth, sorted, without hidden files or what .gitignore excludes.
pub fn manifest_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files_of(paths, has_manifest_extension)
}

fn files_of(paths: &[PathBuf], is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            walk(path, is_wanted, &mut files)?;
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

pub(super) fn walker(directory: &Path) -> ignore::WalkBuilder {
    let mut walker = ignore::WalkBuilder::new(directory);
    // Ignore files of this machine alone would make results differ from CI's.
    walker.git_global(false).ignore(false).require_git(false).sort_by_file_name(Ord::cmp);
    // Outside a repository, a .gitignore further up is not about these files.
    let absolute = directory.canonicalize().unwrap_or_default();
    walker.parents(absolute.ancestors().any(|ancestor| ancestor.join(".git").exists()));
    walker
}

fn walk(directory: &Path, is_wanted: fn(&Path) -> bool, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in walker(directory).build() {
        let entry = entry.with_context(|| format!("cannot list {}", directory.display()))?;
        if is_wanted(entry.path()) && entry.path().is_file() {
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
