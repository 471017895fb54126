//! Makes kustomizations follow a migration, and proves that they do.
//!
//! `follow` walks each kustomization as kustomize would, with the objects that its patches meet,
//! and works out the new values of the files on the way. That walk only approximates kustomize, so
//! `prove` then asks the real one.

mod fields;
mod follow;
mod json_patch;
mod merge_patch;
mod prove;
mod references;
mod route;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::yaml::Document;
use serde_json::Value;

pub use self::json_patch::parts as pointer_parts;
pub use self::prove::prove;
use super::editor::{self, Rewritten};
use crate::input::has_manifest_extension;
use crate::input::kustomize::{FILE_NAMES, file_in};

/// What a kustomization, or a patch or transformer that it names, has to become.
pub struct Followed {
    /// For a patch with a `target`: the `apiVersion` and `kind` of the objects that it meets.
    subject: Option<Value>,
    pub documents: Vec<Value>,
    pub findings: Vec<Finding>,
}

/// By canonical path.
pub type FollowedFiles = BTreeMap<PathBuf, Followed>;

fn is_kustomization(file: &Path) -> bool {
    file.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known))
}

/// Follows the kustomizations among `files`.
pub fn follow(files: &[PathBuf], migrations: &[Migration], direction: Direction) -> FollowedFiles {
    let own = files.iter().filter(|file| is_kustomization(file));
    let directories: BTreeSet<_> = own.filter_map(|file| directory_of(file)).collect();
    if directories.is_empty() || !concern_objects(migrations) {
        return FollowedFiles::new();
    }
    follow::all(&directories, route::Run { migrations, direction })
}

/// The patches below `paths` that a walk passes over, because of what their names end in.
pub fn unlisted(followed: &FollowedFiles, files: &[PathBuf], paths: &[PathBuf]) -> Vec<PathBuf> {
    let odd =
        followed.keys().filter(|file| !has_manifest_extension(file) && !is_kustomization(file));
    let as_given = |file: &PathBuf| {
        let mut directories = paths.iter().filter(|path| path.is_dir());
        directories
            .find_map(|path| Some(path.join(file.strip_prefix(path.canonicalize().ok()?).ok()?)))
    };
    odd.filter_map(as_given).filter(|file| !files.contains(file)).collect()
}

/// The kustomizations among `files`, and those beside the files that `paths` name one by one.
pub fn near(files: &[PathBuf], paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let named = paths.iter().filter(|path| path.is_file());
    let directories: BTreeSet<_> = named.filter_map(|file| file.parent()).collect();
    let among = files.iter().filter(|file| is_kustomization(file)).cloned();
    among.chain(directories.into_iter().filter_map(file_in)).collect()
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
        migrations: &[Migration],
        direction: Direction,
    ) -> Result<Rewritten<'t>, Vec<Finding>> {
        let stays = documents.iter().map(|document| &document.value).eq(&self.documents);
        let migrations = if stays { &[] } else { migrations };
        let subject = self.subject.clone();
        editor::rewrite_as(subject, text, documents, migrations, direction)?.assign(&self.documents)
    }
}
