//! Makes kustomizations follow a migration, and proves that they do.
//!
//! `follow` walks each kustomization as kustomize would, with the objects that its patches meet,
//! and works out the new values of the files on the way. That walk only approximates kustomize, so
//! `prove` then asks the real one.

mod fields;
mod follow;
mod identity;
mod json_patch;
pub(super) mod merge_patch;
mod patch;
mod prove;
mod references;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::yaml::Document;
use serde_json::Value;

pub use self::fields::fits;
pub use self::json_patch::parts as pointer_parts;
pub use self::prove::prove;
use super::editor::{Rewritten, Scope};
use super::proof::shown;
use super::route::Run;
use super::stage::Stage;
use super::{embedded, patches};
use crate::input::kustomize::{FILE_NAMES, file_in};
use crate::input::passed_over::all_files;

/// What a kustomization, or a patch or transformer that it names, has to become.
pub struct Followed {
    /// For a patch with a `target`: the `apiVersion` and `kind` of the objects that it meets.
    subject: Option<Value>,
    pub documents: Vec<Value>,
    /// Whether it is a patch or a list of paths, and no kustomization or transformer that names some.
    is_leaf: bool,
    /// Whether it patches a Secret.
    pub is_secret: bool,
    pub findings: Vec<Finding>,
}

/// By canonical path.
#[derive(Default)]
pub struct FollowedFiles {
    edited: BTreeMap<PathBuf, Followed>,
    resources: BTreeSet<PathBuf>,
}

fn is_kustomization(file: &Path) -> bool {
    file.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known))
}

/// Follows the kustomizations among `files`.
pub fn follow(files: &[PathBuf], run: Run<'_>) -> FollowedFiles {
    let own = files.iter().filter(|file| is_kustomization(file));
    let directories: BTreeSet<_> = own.filter_map(|file| directory_of(file)).collect();
    if directories.is_empty() || !concern_objects(run.migrations) {
        return FollowedFiles::default();
    }
    follow::all(&directories, run)
}

impl FollowedFiles {
    pub fn get(&self, file: &Path) -> Option<&Followed> {
        self.edited.get(&(!self.edited.is_empty()).then(|| file.canonicalize().ok())??)
    }

    /// The files below `paths` that a kustomization reads, and that a walk passes over.
    pub fn unlisted(&self, files: &[PathBuf], paths: &[PathBuf]) -> Vec<PathBuf> {
        let listed: HashSet<_> = files.iter().collect();
        let directories = paths.iter().filter(|path| path.is_dir());
        let roots: Vec<_> =
            directories.filter_map(|it| Some((it, it.canonicalize().ok()?))).collect();
        let names = |file: &PathBuf| -> Vec<_> {
            roots
                .iter()
                .filter_map(|(path, real)| Some(path.join(file.strip_prefix(real).ok()?)))
                .collect()
        };
        let read: BTreeSet<_> = self.edited.keys().chain(&self.resources).collect();
        let unlisted =
            read.into_iter().map(names).filter(|names| names.iter().all(|it| !listed.contains(it)));
        unlisted.filter_map(|mut names| names.pop()).collect()
    }
}

/// The kustomizations that may read a file in `paths`: those of its git repository. Outside one,
/// they are those below the working directory, or else those beside the path's own.
pub fn in_repository(paths: &[PathBuf], migrations: &[Migration]) -> BTreeSet<PathBuf> {
    if !concern_objects(migrations) {
        return BTreeSet::new();
    }
    let root = |path: &PathBuf| {
        let real = path.canonicalize().ok()?;
        let own = if real.is_dir() { &real } else { real.parent()? };
        let repository = own.ancestors().find(|ancestor| ancestor.join(".git").exists());
        let here = Path::new(".")
            .canonicalize()
            .ok()
            .filter(|it| path.is_relative() && own.starts_with(it));
        let beside = own.parent().filter(|_| file_in(own).is_some()).unwrap_or(own);
        Some(repository.or(here.as_deref()).unwrap_or(beside).to_owned())
    };
    // A path that .gitignore excludes is not reached from its root.
    let own = paths.iter().filter(|path| path.is_dir()).filter_map(|path| path.canonicalize().ok());
    let roots: BTreeSet<_> = paths.iter().filter_map(root).chain(own).collect();
    let files = roots.into_iter().flat_map(|root| all_files(&root));
    files
        .filter(|file| is_kustomization(file))
        .filter_map(|file| Some(shown(&directory_of(&file)?.join(file.file_name()?))))
        .collect()
}

/// Whether one of them changes an API. One for any document, or for kustomizations, does not.
fn concern_objects(migrations: &[Migration]) -> bool {
    migrations.iter().any(|one| {
        !one.target.is_any() && !one.target.has_kind("kustomize.config.k8s.io", "Kustomization")
    })
}

fn directory_of(file: &Path) -> Option<PathBuf> {
    std::path::absolute(file).ok()?.parent()?.canonicalize().ok()
}

impl Followed {
    /// Runs the steps over the text, which carries comments along, and then edits what is left.
    pub fn rewrite<'t>(
        &self,
        text: &'t str,
        documents: Vec<Document>,
        run: Run<'_>,
    ) -> Result<Rewritten<'t>, Vec<Finding>> {
        let leaves = documents.iter().filter(|_| self.is_leaf);
        let inner: Vec<_> = leaves.flat_map(|one| patches::within_patch(one, run)).collect();
        let stays = documents.iter().map(|document| &document.value).eq(&self.documents);
        let run = if stays { Run { migrations: &[], ..run } } else { run };
        let scope = Scope { subject: self.subject.clone(), ..Scope::default() };
        let overrides = run.charts.overrides_within(&documents);
        let mut file =
            embedded::rewrite(text, documents, scope, &overrides, run)?.assign(&self.documents)?;
        // The walk has reported the values that a step leaves.
        file.findings.retain(|(_, one)| self.findings.iter().all(|own| own.rule != one.rule));
        file.findings.extend(Stage::Patches.of(inner));
        Ok(file)
    }
}
