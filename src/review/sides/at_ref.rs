//! The CRDs that a commit holds.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::document::{CrdSet, Text};
use rayon::prelude::*;

use super::Side;
use super::git::Commit;
use crate::config::Project;
use crate::input::has_manifest_extension;
use crate::report;

/// The CRDs at `path`, which is from the current directory or else, as git has it, from the top.
pub fn path(commit: &Commit<'_>, path: &Path) -> Result<Side> {
    let label = format!("{}:{}", commit.label, path.display());
    let from_here = from_top(commit, &commit.repository.prefix.join(path));
    for candidate in from_here.into_iter().chain(from_top(commit, path)) {
        let mut files = commit.files(&candidate)?;
        if !files.is_empty() {
            let is_hidden =
                |inside: &Path| inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
            files.retain(|file| {
                *file == candidate
                    || (has_manifest_extension(file)
                        && !file.strip_prefix(&candidate).is_ok_and(is_hidden))
            });
            return Side::of_files(label, read(commit, &files)?);
        }
    }
    bail!("{} has no {}; check the path, and that it was committed", commit.label, path.display())
}

/// The CRDs in the outputs of the config as it was at the commit, or else as it is now.
pub fn outputs(commit: &Commit<'_>, current: &Project) -> Result<Side> {
    let earlier = config_at(commit, current)?;
    let project =
        earlier.as_ref().filter(|it| it.crd_outputs().next().is_some()).unwrap_or(current);
    ensure!(
        project.crd_outputs().next().is_some(),
        "{} has no `dir` or `file` output of plain CRDs to read from git; add one, or name OLD as \
         `git:REF:PATH`",
        current.file.display()
    );
    let ignores = project.ignore_test()?;

    let mut all = CrdSet::default();
    let mut seen = HashSet::new();
    for output in project.crd_outputs() {
        let Some(place) = from_top(commit, &commit.repository.prefix.join(output)) else {
            continue;
        };
        let mut files = commit.files(&place)?;
        files.retain(|file| {
            let inside = file.strip_prefix(&place).unwrap_or(file);
            *file == place
                || (inside.iter().count() == 1
                    && has_manifest_extension(file)
                    && !ignores(output, inside))
        });
        // Outputs are copies of each other, so the first that has a CRD speaks for the rest.
        let mut set = read(commit, &files)?;
        set.crds.retain(|found| seen.insert(found.crd.name().to_owned()));
        all.crds.extend(set.crds);
        all.findings.extend(set.findings);
    }
    if all.crds.is_empty() && all.findings.is_empty() {
        report::note(format_args!("{} has no generated CRDs, so every CRD is new", commit.label));
    }
    let mut side = Side::of_files(commit.label.clone(), all)?;
    side.drop_output_metadata(project);
    Ok(side)
}

fn config_at(commit: &Commit<'_>, current: &Project) -> Result<Option<Project>> {
    let name = current.file.file_name().context("the config has no file name")?;
    let file = commit.repository.prefix.join(name);
    if commit.files(&file)? != [file.clone()] {
        return Ok(None);
    }
    let bytes = commit.read(std::slice::from_ref(&file))?.pop().unwrap_or_default();
    let project = Text::from_bytes(&file, bytes).ok().and_then(|text| Project::parse(text).ok());
    if project.is_none() {
        let (file, label) = (file.display(), &commit.label);
        report::note(format_args!("cannot read {file} at {label}; looking in today's outputs"));
    }
    Ok(project)
}

fn read(commit: &Commit<'_>, files: &[PathBuf]) -> Result<CrdSet> {
    let parse = |(file, bytes): (&PathBuf, Vec<u8>)| {
        let mut set = (Text::from_bytes(file, bytes).and_then(Text::parse))
            .map_or_else(CrdSet::unreadable, CrdSet::of);
        for finding in &mut set.findings {
            finding.message += &format!(" (at {})", commit.label);
        }
        set
    };
    let sets: Vec<_> = files.par_iter().zip(commit.read(files)?).map(parse).collect();
    Ok(sets.into_iter().collect())
}

/// `path` without `.` and `..`, unless it leaves the repository.
fn from_top(commit: &Commit<'_>, path: &Path) -> Option<PathBuf> {
    let mut tidy = PathBuf::new();
    for part in path.strip_prefix(commit.repository.top()).unwrap_or(path).components() {
        match part {
            Component::Normal(name) => tidy.push(name),
            Component::CurDir => {}
            Component::ParentDir => tidy.pop().then_some(())?,
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(tidy)
}
