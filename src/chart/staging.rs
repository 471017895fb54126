//! A copy of a chart as it will be once `generate` has written its files.
//!
//! Rendered manifests depend on generated templates, and `check` may write nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::generate::FreshFile;
use crate::write::resolved;

/// Deeper than any chart; only a cycle of symlinks gets here.
const DEPTH: usize = 32;

pub fn stage(chart: &Path, fresh: &[FreshFile], pruned: &[PathBuf]) -> Result<TempDir> {
    let written = fresh.iter().map(|file| (resolved(&file.path), Some(file.text.as_str())));
    let changes = pruned.iter().map(|path| (resolved(path), None)).chain(written).collect();
    let copy = tempfile::tempdir().context("cannot make a temporary directory")?;
    copy_into(chart, copy.path(), &changes, 0)
        .with_context(|| format!("cannot copy the chart {}", chart.display()))?;
    Ok(copy)
}

/// Follows symlinks, as helm does; a chart's `crds` is often one.
fn copy_into(
    from: &Path,
    to: &Path,
    changes: &BTreeMap<PathBuf, Option<&str>>,
    depth: usize,
) -> Result<()> {
    ensure!(depth < DEPTH, "its symlinks form a cycle");
    let from = from.canonicalize()?;
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        match changes.get(&resolved(&source)) {
            Some(Some(text)) => fs::write(copy, text)?,
            Some(None) => {}
            None if source.is_file() => fs::write(copy, fs::read(&source)?)?,
            None if source.is_dir() && !is_never_rendered(&source) => {
                copy_into(&source, &copy, changes, depth + 1)?
            }
            None => {}
        }
    }
    for (path, text) in changes {
        if let (Ok(inside), Some(text)) = (path.strip_prefix(&from), text) {
            fs::create_dir_all(to.join(inside.parent().unwrap_or(inside)))?;
            fs::write(to.join(inside), text)?;
        }
    }
    Ok(())
}

/// A chart at the root of a repository has git's and cargo's directories inside it.
fn is_never_rendered(directory: &Path) -> bool {
    directory.ends_with(".git") || directory.join("CACHEDIR.TAG").exists()
}
