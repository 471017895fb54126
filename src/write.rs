//! The one way that files are replaced: all of a batch or none, each by an atomic rename.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use anyhow::{Context, Result, ensure};

/// Temporary files that an interrupt has to remove. Holding the lock also holds off the interrupt.
static STAGED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn staged() -> MutexGuard<'static, Vec<PathBuf>> {
    STAGED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clean_up_on_interrupt() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // Without a handler the targets are still safe; only temporary files would stay behind.
        let _ = ctrlc::set_handler(|| {
            let staged = staged();
            for temporary in staged.iter() {
                let _ = fs::remove_file(temporary);
            }
            std::process::exit(130);
        });
    });
}

/// Files written beside their targets, which take their places only on `commit`.
///
/// Whatever can fail for lack of space or permission fails in `stage`, while every target is
/// still untouched. Dropping the batch removes what it staged.
#[derive(Debug, Default)]
pub struct Batch {
    /// Temporary file and target.
    files: Vec<(PathBuf, PathBuf)>,
    new_directories: Vec<PathBuf>,
}

impl Batch {
    /// Prepares `content` for `path`. An existing file keeps its mode, and a symlink stays one.
    pub fn stage(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        self.try_stage(path, content)
            .with_context(|| format!("cannot write {} (no file was changed)", path.display()))
    }

    fn try_stage(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        clean_up_on_interrupt();
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = fs::metadata(&target).ok();
        ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
        let directory = target.parent().context("it has no parent directory")?;
        let missing = directory.ancestors().take_while(|ancestor| !ancestor.exists());
        let missing: Vec<_> = missing.map(Path::to_owned).collect();
        self.new_directories.extend(missing.into_iter().rev());
        fs::create_dir_all(directory)?;

        let mut file = {
            let mut staged = staged();
            let mut builder = tempfile::Builder::new();
            builder.prefix(".crdsmith-").suffix(".tmp");
            // `create_new` applies the umask, where tempfile's own mode would be private.
            let created = builder.make_in(directory, |path| fs::File::create_new(path))?;
            let (file, temporary) = created.keep()?;
            staged.push(temporary.clone());
            self.files.push((temporary, target));
            file
        };
        if let Some(existing) = existing {
            keep_owner(&file, &existing);
            file.set_permissions(existing.permissions())?;
        }
        Ok(file.write_all(content)?)
    }

    /// Takes over what `other` staged, so that threads can stage apart and commit together.
    pub fn absorb(&mut self, mut other: Batch) {
        self.files.append(&mut other.files);
        self.new_directories.append(&mut other.new_directories);
    }

    pub fn commit(mut self) -> Result<()> {
        let _uninterrupted = staged();
        for (done, (temporary, target)) in self.files.iter().enumerate() {
            fs::rename(temporary, target).with_context(|| {
                let (target, total) = (target.display(), self.files.len());
                format!(
                    "cannot replace {target} after {done} of {total} files; run the command again"
                )
            })?;
        }
        self.files.clear();
        self.new_directories.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for (temporary, _) in &self.files {
            let _ = fs::remove_file(temporary);
        }
        for directory in self.new_directories.iter().rev() {
            let _ = fs::remove_dir(directory);
        }
    }
}

/// Only root may give a file away; for anyone else the new file is theirs, as after any editor.
#[cfg(unix)]
fn keep_owner(file: &fs::File, existing: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(existing.uid()), Some(existing.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &fs::File, _: &fs::Metadata) {}

/// Where a write to `path` would land, even if it does not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = absolute.ancestors().find_map(|ancestor| {
        let rest = absolute.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    existing.unwrap_or(absolute)
}

/// Replaces one file atomically.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.stage(path, content)?;
    batch.commit()
}

/// Deletes a file, which another run may have done already.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot delete {}", path.display())),
    }
}
