//! The CRDs that a commit holds.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::document::{CrdSet, Text};
use rayon::prelude::*;
use serde_json::Value;

use super::commit::{Commit, TreeFile};
use super::git::Repository;
use super::{Side, access};
use crate::config::{Destination, Output, Project};
use crate::generate::in_place::Holder;
use crate::input::{has_manifest_extension, kustomize};
use crate::report;

/// The CRDs at `path`, which is from the current directory or else, as git has it, from the top.
/// `None` if the commit has no such path.
pub fn path(commit: &Commit, path: &Path, renders: bool) -> Result<Option<Side>> {
    let label = format!("{}:{}", commit.label, path.display());
    let repository = &commit.repository;
    let from_here = repository.inside(&repository.prefix.join(path));
    for candidate in from_here.into_iter().chain(repository.inside(path)) {
        let mut files = commit.files(&candidate)?;
        if files.is_empty() {
            continue;
        }
        let is_own = |file: &TreeFile| file.path.parent() == Some(&candidate);
        if renders && files.iter().any(|file| is_own(file) && is_kustomization(&file.path)) {
            let set = rendered(commit, &candidate, files)
                .with_context(|| format!("cannot render {label}"))?;
            return Ok(Some(Side::of_files(label, set)?.without_positions()));
        }
        let is_hidden =
            |inside: &Path| inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        files.retain(|TreeFile { path, .. }| {
            *path == candidate
                || (has_manifest_extension(path)
                    && !path.strip_prefix(&candidate).is_ok_and(is_hidden))
        });
        return Side::of_files(label, read(commit, &files, &[])?).map(Some);
    }
    Ok(None)
}

fn is_kustomization(path: &Path) -> bool {
    kustomize::FILE_NAMES.iter().any(|name| path.ends_with(name))
}

/// Writes out what a kustomization may read, which lies below one, and renders it there.
fn rendered(
    commit: &Commit,
    directory: &Path,
    mut files: Vec<TreeFile>,
) -> Result<(CrdSet, Option<Vec<Value>>)> {
    let entries = commit.entries(Path::new(""), true)?;
    let roots = entries.iter().filter(|entry| is_kustomization(&entry.path));
    let roots: HashSet<_> =
        roots.filter_map(|entry| entry.path.parent().map(Path::to_owned)).collect();
    files.extend(commit.files_of(entries.into_iter().filter(|entry| {
        entry.path.ancestors().any(|above| roots.contains(above))
            && !directory.starts_with(&entry.path)
    })));
    let copy = tempfile::tempdir().context("cannot make a temporary directory")?;
    // The renderer reports a file that it needs and that could not be read.
    for (file, content) in files.iter().zip(commit.read_each(&files)?) {
        let (Some(inside), Ok(content)) = (commit.repository.inside(&file.path), content) else {
            continue;
        };
        let target = copy.path().join(inside);
        std::fs::create_dir_all(target.parent().unwrap_or(copy.path()))?;
        std::fs::write(target, content)?;
    }
    let text = kustomize::render(&copy.path().join(directory), &[])?;
    Ok(access::with_crds(
        vec![Text::from_bytes(directory, text.into()).and_then(Text::parse)].into_par_iter(),
    ))
}

/// The CRDs in the outputs of the config as it was at the commit, or else as it is now.
pub fn outputs(commit: &Commit, current: &Project) -> Result<Side> {
    let earlier = config_at(commit, current)?;
    let project = earlier.as_ref().filter(|it| !crd_outputs(it).is_empty()).unwrap_or(current);
    ensure!(
        !crd_outputs(project).is_empty(),
        "{} has no `dir` or `file` output of CRDs to read from git; add one, or name OLD as \
         `git:REF:PATH`",
        current.file.display()
    );
    let ignores = project.ignore_test()?;

    let mut all = CrdSet::default();
    let (mut seen, mut unknown, mut has_every_kind) = (HashSet::new(), None, false);
    let mut wrapped = HashSet::new();
    for (entry, output) in crd_outputs(project) {
        if has_every_kind && entry.is_wrapped() {
            break;
        }
        let mut files = Vec::new();
        for root in locations(&commit.repository, output) {
            files = commit.files(&root)?;
            files.retain(|TreeFile { path, .. }| {
                let inside = path.strip_prefix(&root).unwrap_or(path);
                *path == root
                    || (inside.iter().count() == 1
                        && has_manifest_extension(path)
                        && !ignores(output, inside))
            });
            if !files.is_empty() {
                break;
            }
        }
        if files.is_empty() {
            let is_directory = matches!(entry.destination(), Destination::Dir(_));
            let why = why_not_in_git(&commit.repository, output, is_directory)?;
            unknown = unknown.or(why.map(|why| (output, why)));
        } else {
            has_every_kind |= entry.kinds.is_empty();
        }
        // A file that is edited in place may hold other projects' CRDs too.
        let kinds = if entry.in_place { entry.kinds.as_slice() } else { &[] };
        let (mut set, _) = read(commit, &files, kinds)?;
        set.crds.retain(|it| kinds.is_empty() || kinds.iter().any(|kind| it.crd.is_called(kind)));
        if entry.template.as_ref().is_some_and(|it| it.keep != Some(false)) {
            for found in &mut set.crds {
                found.crd.metadata.annotations.remove("helm.sh/resource-policy");
            }
        }
        // Outputs are copies of each other, so the first that has a CRD speaks for the rest.
        set.crds.retain(|found| seen.insert(found.crd.name().to_owned()));
        if entry.is_wrapped() {
            wrapped.extend(set.crds.iter().map(|found| found.crd.name().to_owned()));
        }
        all.crds.extend(set.crds);
        all.findings.extend(set.findings);
    }
    if let Some((output, why)) = unknown.filter(|_| !has_every_kind) {
        bail!(
            "cannot know which CRDs {} had: the output {} {why}; commit a copy of the CRDs, or give \
             the earlier ones as a file, a directory or `cluster:`",
            commit.label,
            output.display()
        );
    }
    let projects: Vec<_> = earlier.iter().chain([current]).collect();
    let mut side = Side::of_files(commit.label.clone(), (all, access::at(commit, &projects)?))?;
    side.drop_output_metadata(project);
    side.wrapped = wrapped;
    side.commit = Some(commit.clone());
    Ok(side)
}

/// Those of plain CRDs come first.
fn crd_outputs(project: &Project) -> Vec<(&Output, &Path)> {
    let outputs = project.config.outputs.iter();
    let mut outputs: Vec<_> = outputs.filter_map(|it| Some((it, it.crd_path()?))).collect();
    outputs.sort_by_key(|(output, _)| output.is_wrapped());
    outputs
}

/// An output from the top: as the config spells it, and where links on disk lead.
pub(super) fn locations(repository: &Repository, output: &Path) -> impl Iterator<Item = PathBuf> {
    let spelled = repository.prefix.join(output);
    let followed = repository.top().join(&spelled).canonicalize().ok();
    [Some(spelled), followed].into_iter().flatten().filter_map(|path| repository.inside(&path))
}

/// Why an output may have held CRDs although the commit has none there.
fn why_not_in_git(
    repository: &Repository,
    output: &Path,
    is_directory: bool,
) -> Result<Option<&'static str>> {
    let Some(inside) = locations(repository, output).last() else {
        return Ok(Some("lies outside the repository"));
    };
    let on_disk = repository.top().join(&inside);
    let holder = on_disk.ancestors().find(|above| above.is_dir()).map(Repository::around);
    if !holder.is_some_and(|holder| holder.is_ok_and(|it| it.top() == repository.top())) {
        return Ok(Some("lies outside the repository, or in another one"));
    }
    let mut files =
        vec![if is_directory { inside.join("example.com_widgets.yaml") } else { inside.clone() }];
    for entry in std::fs::read_dir(&on_disk).into_iter().flatten().flatten() {
        files.extend(has_manifest_extension(&entry.path()).then(|| inside.join(entry.file_name())));
    }
    for file in files {
        if repository.ignores(&file)? {
            return Ok(Some("is ignored by git"));
        }
    }
    Ok(None)
}

pub fn config_at(commit: &Commit, current: &Project) -> Result<Option<Project>> {
    let name = current.file.file_name().context("the config has no file name")?;
    let file = commit.repository.prefix.join(name);
    let files = commit.files(&file)?;
    if !matches!(files.as_slice(), [only] if only.path == file) {
        return Ok(None);
    }
    let bytes = commit.read(&files)?.pop().unwrap_or_default();
    let project = Text::from_bytes(&file, bytes).ok().and_then(|text| Project::parse(text).ok());
    if project.is_none() {
        let (file, label) = (file.display(), &commit.label);
        report::note(format_args!("cannot read {file} at {label}; looking in today's outputs"));
    }
    Ok(project)
}

/// Of a template, only the CRDs that `kinds` name are read, or all if it is empty.
pub(super) fn read(
    commit: &Commit,
    files: &[TreeFile],
    kinds: &[String],
) -> Result<(CrdSet, Option<Vec<Value>>)> {
    let parse = |(file, bytes): (&TreeFile, _)| {
        let text = Text::from_bytes(&file.path, bytes)?;
        Holder::new(text, file.path.iter().any(|name| name == "templates")).parse(kinds)
    };
    let (mut set, access) = access::with_crds(files.par_iter().zip(commit.read(files)?).map(parse));
    for finding in &mut set.findings {
        finding.message += &format!(" (at {})", commit.label);
    }
    Ok((set, access))
}
