//! Parts of an earlier commit on disk, for programs such as helm that read only files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::at_ref;
use super::commit::Commit;
use super::git::Repository;
use crate::config::Project;
#[cfg(feature = "rehearse")]
use crdsmith_core::model::Crd;

/// Deeper than any chart; only a cycle of links to directories gets here.
const DEPTH: usize = 32;

pub struct Checkout {
    commit: Commit,
    /// Stands for the top of the repository.
    top: TempDir,
    /// The commit's own config. Its paths lead into this checkout.
    pub project: Option<Project>,
}

impl Checkout {
    /// Of a git ref, or without one of the merge base. It is empty until `write` fills it.
    pub fn new(reference: Option<&str>, current: &Project) -> Result<Self> {
        let repository = Repository::around(current.root())?;
        let commit = match reference {
            Some(reference) => repository.commit(reference)?,
            None => repository.merge_base()?,
        };
        Self::of(commit, current)
    }

    pub(super) fn of(commit: Commit, current: &Project) -> Result<Self> {
        let top = tempfile::tempdir().context("cannot make a temporary directory")?;
        let mut project = at_ref::config_at(&commit, current)?;
        project.iter_mut().for_each(|project| project.file = top.path().join(&project.file));
        let checkout = Self { commit, top, project };
        fs::create_dir_all(checkout.root())?;
        Ok(checkout)
    }

    /// How the user knows the commit.
    pub fn label(&self) -> &str {
        &self.commit.label
    }

    /// The directory of the config.
    pub fn root(&self) -> PathBuf {
        self.top.path().join(&self.commit.repository.prefix)
    }

    /// Writes out the file or directory at `path` in this checkout, and gives its path without
    /// `..`. There is none if the commit lacks it.
    pub fn write(&self, path: &Path) -> Result<Option<PathBuf>> {
        let from_top = path.strip_prefix(self.top.path()).ok();
        let Some(inside) = from_top.and_then(|path| self.commit.repository.inside(path)) else {
            return Ok(None);
        };
        self.write_from_top(&inside, 0)?;
        Ok(Some(self.top.path().join(inside)).filter(|path| path.exists()))
    }

    pub(super) fn write_all(&self) -> Result<()> {
        self.write_from_top(Path::new(""), 0)
    }

    fn write_from_top(&self, path: &Path, depth: usize) -> Result<()> {
        let files = self.commit.files(path)?;
        for (file, content) in files.iter().zip(self.commit.read_each(&files)?) {
            let Some(inside) = self.commit.repository.inside(&file.path) else { continue };
            let content = match content {
                // A link to a directory, as a chart's `crds` often is.
                Err(_) if file.path != path && depth < DEPTH => {
                    self.write_from_top(&inside, depth + 1)?;
                    continue;
                }
                content => content?,
            };
            let target = self.top.path().join(inside);
            fs::create_dir_all(target.parent().unwrap_or(self.top.path()))?;
            fs::write(target, content)?;
        }
        Ok(())
    }

    /// The CRDs in the commit's outputs, or else its own form of those in `wanted`.
    #[cfg(feature = "rehearse")]
    pub fn crds(&self, current: &Project, wanted: &[Crd]) -> Result<Vec<Crd>> {
        let mut side = at_ref::outputs(&self.commit, current)?;
        if side.crds().is_empty() {
            let kube = current.config.kube_version.unwrap_or_default();
            side.complete(wanted.iter().collect(), Some(current), kube)?;
        }
        Ok(side.crds().into_iter().cloned().collect())
    }

    /// Where the commit has files of this name that mention `text`. They are not written out.
    pub fn find(&self, name: &str, text: &str) -> Result<Vec<PathBuf>> {
        let files = self.commit.grep(&[text.to_owned()], &[name, &format!("*/{name}")])?;
        Ok(files.iter().map(|file| self.top.path().join(&file.path)).collect())
    }
}
