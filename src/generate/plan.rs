//! How the files on disk differ from fresh output. `generate` applies it; `check` prints it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::orphans::{self, Orphan};
use super::outputs::FreshFile;
use crate::config::Project;
use crate::write::{Batch, resolved};

#[derive(Debug, Default)]
pub struct Plan {
    pub missing: Vec<FreshFile>,
    /// Each with the bytes that are on disk.
    pub stale: Vec<(FreshFile, Vec<u8>)>,
    pub orphans: Vec<Orphan>,
    pub current: usize,
}

impl Plan {
    /// Compares each of `files` with the disk, never one copy with another.
    pub fn new(project: &Project, files: Vec<FreshFile>) -> Result<Self> {
        let inputs: Vec<_> = project.inputs().map(|path| resolved(&path)).collect();
        let is_input = |place: &Path| inputs.iter().any(|input| place.starts_with(input));
        let files = distinct(project, files, is_input)?;
        let orphans = orphans::find(project, |path| {
            let place = resolved(path);
            files.contains_key(&place) || is_input(&place)
        })?;
        let mut plan = Self { orphans, ..Self::default() };
        let on_disk = files.into_par_iter().map(|(_, file)| Ok((read(&file.path)?, file)));
        for (found, file) in on_disk.collect::<Result<Vec<_>>>()? {
            match found {
                None => plan.missing.push(file),
                Some(found) if agrees(&found, &file.text) => plan.current += 1,
                Some(found) => plan.stale.push((file, found)),
            }
        }
        Ok(plan)
    }

    pub fn to_write(&self) -> impl Iterator<Item = &FreshFile> {
        self.missing.iter().chain(self.stale.iter().map(|(file, _)| file))
    }

    /// The orphans that `--prune` deletes.
    pub fn prunable(&self) -> impl Iterator<Item = &Path> {
        self.orphans
            .iter()
            .filter(|orphan| !orphan.holds_other_objects)
            .map(|orphan| orphan.path.as_path())
    }

    /// Writes every missing and stale file, or none.
    pub fn write(&self) -> Result<()> {
        let mut batch = Batch::default();
        for file in self.to_write() {
            batch.stage(&file.path, file.text.as_bytes())?;
        }
        batch.commit()
    }
}

/// By where each file really lies, so that a symlinked directory counts once.
fn distinct(
    project: &Project,
    files: Vec<FreshFile>,
    is_input: impl Fn(&Path) -> bool,
) -> Result<BTreeMap<PathBuf, FreshFile>> {
    let (config, mut distinct) = (project.file.display(), BTreeMap::<_, FreshFile>::new());
    for file in files {
        let (place, path) = (resolved(&file.path), file.path.display());
        if is_input(&place) {
            bail!(
                "{path} would be written into a source; in {config}, keep outputs apart from inputs"
            );
        }
        if distinct.get(&place).is_some_and(|earlier| earlier.text != file.text) {
            bail!(
                "{path} would be written twice, with different content; in {config}, give each its own name"
            );
        }
        distinct.entry(place).or_insert(file);
    }
    Ok(distinct)
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// CRLF line ends do not count as drift.
fn agrees(found: &[u8], fresh: &str) -> bool {
    found == fresh.as_bytes()
        || (found.contains(&b'\r')
            && str::from_utf8(found).is_ok_and(|found| found.replace("\r\n", "\n") == fresh))
}
