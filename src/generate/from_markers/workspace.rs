//! The marker lines in a cargo workspace. Nothing is compiled, and no dependency is resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crdsmith_core::finding::Failure;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::did_you_mean;
use crdsmith_rust::workspace::{self, Cargo, nearest_package, shown};
use rayon::prelude::*;

use super::comments;
use super::marker::{Generator, Line};
use crate::config::{self, Output, Project};

/// The workspaces that a config reads, each scanned once.
pub struct Workspaces<'a> {
    project: &'a Project,
    /// By the directory in which cargo was asked.
    scanned: BTreeMap<PathBuf, Packages>,
}

/// The marker lines of each member, by its name.
type Packages = BTreeMap<String, Vec<Line>>;

impl<'a> Workspaces<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, scanned: BTreeMap::new() }
    }

    /// The lines of the packages that `output`, which is `at` in the config, reads.
    pub fn lines_for(&mut self, output: &Output, at: &FieldPath) -> Result<Vec<Line>> {
        let project = self.project;
        let cargo = self.cargo(output.manifest_path.as_deref())?;
        if let Some(finding) = cargo.missing_manifest() {
            let finding = project.problem(at.clone(), finding.message);
            let help = "name the workspace's Cargo.toml in this output's `manifestPath`";
            return Err(Failure::from(finding.help(help)).into());
        }
        let packages = self.scan(&cargo)?;
        let names = || packages.keys().map(String::as_str);
        if let Some(index) = output.packages.iter().position(|name| !packages.contains_key(name)) {
            let name = &output.packages[index];
            let help = did_you_mean(name, names())
                .unwrap_or_else(|| format!("it has {}", Vec::from_iter(names()).join(", ")));
            let message = format!("the workspace has no package `{name}`");
            let finding = project.problem(at.key("packages").index(index), message);
            return Err(Failure::from(finding.help(help)).into());
        }
        let is_read =
            |line: &&Line| output.packages.is_empty() || output.packages.contains(&line.package);
        let mut lines: Vec<_> = packages.values().flatten().filter(is_read).cloned().collect();
        lines.sort();
        // Packages can share a file.
        lines.dedup_by(|a, b| (&a.file, a.number, &a.text) == (&b.file, b.number, &b.text));
        Ok(lines)
    }

    /// Every line, read by an output or not.
    pub fn all_lines(mut self) -> BTreeSet<Line> {
        let has_packages = self.project.config.sources.iter().any(|it| it.package.is_some());
        if self.scanned.is_empty() && has_packages {
            // No output needs this, so a workspace that cannot be scanned is no reason to stop.
            let _ = self.scan_if_marked();
        }
        self.scanned.into_values().flat_map(Packages::into_values).flatten().collect()
    }

    /// Most projects have no marker, and a look at their files is much quicker than cargo.
    fn scan_if_marked(&mut self) -> Result<()> {
        let cargo = self.cargo(None)?;
        let directory = nearest_package(&cargo.directory).context("there is no package")?;
        // What lies beside another config is that config's concern.
        if !lines_in(&rust_files(directory, config::FILE_NAME)?, "")?.is_empty() {
            self.scan(&cargo)?;
        }
        Ok(())
    }

    /// By default the workspace is the one around the config, or else that of its sources.
    fn cargo(&self, manifest: Option<&Path>) -> Result<Cargo> {
        let cargo = Cargo::at(&self.project.path(manifest.unwrap_or(Path::new(""))))?;
        let mut sources = self.project.config.sources.iter();
        match sources.find_map(|source| source.manifest_path.as_ref()) {
            Some(other) if manifest.is_none() && cargo.missing_manifest().is_some() => {
                Cargo::at(&self.project.path(other))
            }
            _ => Ok(cargo),
        }
    }

    fn scan(&mut self, cargo: &Cargo) -> Result<&Packages> {
        if !self.scanned.contains_key(&cargo.directory) {
            self.scanned.insert(cargo.directory.clone(), members(cargo)?);
        }
        Ok(&self.scanned[&cargo.directory])
    }
}

fn members(cargo: &Cargo) -> Result<Packages> {
    let mut packages = Packages::new();
    for package in workspace::members(cargo)?.packages {
        // A target may have its source outside the package's directory.
        let own = package.manifest_path.as_std_path().parent().unwrap_or(&cargo.directory);
        let roots =
            package.targets.iter().filter_map(|it| it.src_path.parent()?.canonicalize().ok());
        let outside: BTreeSet<_> = roots.filter(|root| !root.starts_with(own)).collect();
        let mut files = rust_files(own, "Cargo.toml")?;
        for root in outside {
            files.extend(rust_files(&root, "Cargo.toml")?);
        }
        packages.insert(package.name.to_string(), lines_in(&files, &package.name)?);
    }
    Ok(packages)
}

/// The Rust files below `directory`, but for hidden ones, what .gitignore excludes, build
/// directories, and directories that hold a file named `boundary`.
fn rust_files(directory: &Path, boundary: &'static str) -> Result<BTreeSet<PathBuf>> {
    let mut walker = ignore::WalkBuilder::new(directory);
    walker.git_global(false).git_exclude(false).ignore(false).parents(false).require_git(false);
    walker.follow_links(true).filter_entry(move |entry| {
        let is_directory = entry.file_type().is_some_and(|it| it.is_dir());
        !(is_directory
            && [boundary, "CACHEDIR.TAG"].iter().any(|it| entry.path().join(it).exists()))
    });
    let mut files = BTreeSet::new();
    for entry in walker.build() {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            // A link that is broken, or that leads back up, hides no source.
            Err(error)
                if error.io_error().is_none_or(|it| it.kind() == std::io::ErrorKind::NotFound) =>
            {
                continue;
            }
            Err(error) => {
                return Err(error).context(format!("cannot list {}", directory.display()));
            }
        };
        if path.extension().is_some_and(|it| it == "rs") && path.is_file() {
            files.insert(path.canonicalize().unwrap_or(path));
        }
    }
    Ok(files)
}

fn lines_in(files: &BTreeSet<PathBuf>, package: &str) -> Result<Vec<Line>> {
    let of_file = |path: &PathBuf| {
        let file = shown(path);
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", file.display()))?;
        let source = String::from_utf8_lossy(&bytes);
        if !Generator::may_be_in(&source) {
            return Ok(Vec::new());
        }
        let line = |(number, comment): (usize, &str)| {
            let has_plus = comment.starts_with('+');
            let text = comment
                .strip_prefix('+')
                .or(Generator::starts_marker(comment).then_some(comment))?;
            let generator = Generator::of(text)?;
            Some(Line {
                file: file.clone(),
                number,
                text: text.into(),
                has_plus,
                generator,
                package: package.into(),
            })
        };
        Ok(comments::lines(&source).into_iter().filter_map(line).collect())
    };
    Ok(files.par_iter().map(of_file).collect::<Result<Vec<Vec<_>>>>()?.concat())
}
