//! A copy of a chart as it will be once `generate` has written its files.
//!
//! Rendered manifests depend on generated templates, and `check` may write nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::values;
use crate::generate::FreshFile;
use crate::input::output_of;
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

/// Removes the nulls from the values.yaml of a staged chart and of its subcharts. Helm 4 drops
/// them and Helm 3 does not, so the two would render different bytes.
pub fn drop_null_defaults(chart: &Path) -> Result<()> {
    let defaults = values::defaults(chart)?;
    let cleaned = without_nulls(&defaults);
    if cleaned != defaults {
        fs::write(chart.join("values.yaml"), cleaned.to_string())?;
    }
    let entries = chart.join("charts").read_dir().into_iter().flatten().flatten();
    for subchart in Vec::from_iter(entries.map(|entry| entry.path())) {
        if subchart.is_dir() {
            drop_null_defaults(&subchart)?;
        } else if subchart.extension().is_some_and(|it| it == "tgz") {
            drop_null_defaults(&unpack(&subchart)?)?;
        }
    }
    Ok(())
}

fn without_nulls(values: &Value) -> Value {
    let Value::Object(entries) = values else { return values.clone() };
    let set = entries.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key, without_nulls(value))).collect()
}

/// Puts a directory in the place of a subchart's archive.
fn unpack(archive: &Path) -> Result<PathBuf> {
    let directory = archive.with_extension("unpacked");
    fs::create_dir(&directory)?;
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(archive).arg("--strip-components=1").arg("-C").arg(&directory);
    let name = archive.file_name().unwrap_or_default().display();
    output_of(&mut tar)
        .with_context(|| format!("rendering the subchart {name} needs `tar`; install it"))?
        .map_err(|said| anyhow!("cannot unpack the subchart {name}; fetch it again:\n{said}"))?;
    fs::remove_file(archive)?;
    Ok(directory)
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
