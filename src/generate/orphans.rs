//! Files in output directories that the config no longer produces.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crdsmith_core::model::CRD_KIND;

use super::crd_text::NOTICE;
use super::from_markers;
use crate::config::{Destination, Project};
use crate::input::{has_manifest_extension, read_text};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Orphan {
    pub path: PathBuf,
    /// Pruning such a file would delete more than its output writes, so it is left to a person.
    pub holds_other_objects: bool,
}

/// `is_known` tells the files that the config produces or reads.
pub fn find(project: &Project, is_known: impl Fn(&Path) -> bool) -> Result<Vec<Orphan>> {
    let ignores = project.ignore_test()?;
    let mut orphans = Vec::new();
    for destination in project.config.outputs.iter().map(|output| output.destination()) {
        let (depth, judge): (_, fn(&Path) -> Option<Orphan>) = match destination {
            Destination::Bundle(_) | Destination::Service(_) => continue,
            // Without markers, no file is written.
            Destination::Rbac(file) | Destination::Webhooks(file) => {
                let path = project.path(file);
                if !ignores(Path::new(""), file) && !is_known(&path) {
                    orphans.extend(file_of(&path, from_markers::kinds(destination)));
                }
                continue;
            }
            Destination::Dir(_) => (1, |path| file_of(path, &[CRD_KIND])),
            Destination::Reference(_) => (1, noticed_file),
            Destination::JsonSchemas(_) => (2, noticed_file),
        };
        let directory = project.path(destination.path());
        for inside in files_in(&directory, depth)? {
            let path = directory.join(&inside);
            if !ignores(destination.path(), &inside) && !is_known(&path) {
                orphans.extend(judge(&path));
            }
        }
    }
    orphans.sort();
    orphans.dedup();
    Ok(orphans)
}

/// Relative to `directory`, which need not exist.
fn files_in(directory: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if depth == 0 || !directory.is_dir() {
        return Ok(files);
    }
    let unlisted = || format!("cannot list {}", directory.display());
    for entry in directory.read_dir().with_context(unlisted)? {
        let name = PathBuf::from(entry.with_context(unlisted)?.file_name());
        let path = directory.join(&name);
        files.extend(files_in(&path, depth - 1)?.iter().map(|inner| name.join(inner)));
        if path.is_file() {
            files.push(name);
        }
    }
    Ok(files)
}

/// A file with an object of one of these kinds.
fn file_of(path: &Path, own: &[&str]) -> Option<Orphan> {
    let (ours, others): (Vec<_>, Vec<_>) =
        kinds_in(path).into_iter().partition(|kind| own.contains(&kind.as_str()));
    (!ours.is_empty())
        .then(|| Orphan { path: path.to_owned(), holds_other_objects: !others.is_empty() })
}

/// The kind of each object in a file, which need not exist.
pub fn kinds_in(path: &Path) -> Vec<String> {
    let text = has_manifest_extension(path).then(|| read_text(path).ok()).flatten();
    let Some(text) = text else { return Vec::new() };
    match text.clone().parse() {
        Ok(file) => file.objects().iter().map(|object| object.kind().to_owned()).collect(),
        // A template, or a file with conflict markers.
        Err(_) => (text.text.lines().filter_map(|line| line.strip_prefix("kind:")))
            .map(|kind| kind.trim().to_owned())
            .collect(),
    }
}

/// Names an object of the file that is no CRD of these `groups`. The file need not exist.
pub fn foreign_object(path: &Path, groups: &[String]) -> Option<String> {
    let text = read_text(path).ok()?;
    let foreign = |kind: &str, group: &str| match kind {
        "" => None,
        CRD_KIND if group.is_empty() || groups.iter().any(|it| it == group) => None,
        CRD_KIND => Some(format!("a CRD of {group}")),
        _ => Some(format!("a {kind}")),
    };
    let documents = || text.text.split("\n---");
    // Parsing a large CRD is costly, and the first lines of a generated one tell enough.
    let is_own = |document: &str| {
        document.lines().all(|line| line.is_empty() || line.starts_with('#'))
            || (scalar_after("kind:", document) == CRD_KIND
                && groups.iter().any(|it| it == scalar_after("  group:", document)))
    };
    if documents().all(is_own) {
        return None;
    }
    let Ok(file) = text.clone().parse() else {
        // A template, or a file with conflict markers.
        return documents()
            .find_map(|it| foreign(scalar_after("kind:", it), scalar_after("  group:", it)));
    };
    file.objects().into_iter().find_map(|object| {
        foreign(object.kind(), object.value["spec"]["group"].as_str().unwrap_or_default())
    })
}

/// The word on the first line that starts with `key`. Empty if there is none.
fn scalar_after<'a>(key: &str, document: &'a str) -> &'a str {
    let rest = document.lines().find_map(|line| line.strip_prefix(key));
    rest.and_then(|it| it.split_whitespace().next()).unwrap_or_default().trim_matches(['"', '\''])
}

/// A page or schema that says crdsmith wrote it.
fn noticed_file(path: &Path) -> Option<Orphan> {
    let text = (path.extension()? == "md" || path.extension()? == "json")
        .then(|| read_text(path).ok())??;
    let is_ours = text.text.lines().take(2).any(|line| line.contains(NOTICE));
    is_ours.then(|| Orphan { path: path.to_owned(), holds_other_objects: false })
}
