//! The one way that files are replaced: all of a batch or none, each by an atomic rename.

mod interrupt;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};

/// A flush or rename mostly waits for the disk, so a batch uses more threads than cores.
const THREADS: usize = 16;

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
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = fs::metadata(&target).ok();
        ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
        let directory = target.parent().context("it has no parent directory")?;
        if existing.is_none() {
            let missing = directory.ancestors().take_while(|ancestor| !ancestor.exists());
            let missing: Vec<_> = missing.map(Path::to_owned).collect();
            self.new_directories.extend(missing.into_iter().rev());
            fs::create_dir_all(directory)?;
        }

        let mut file = {
            let held_off = interrupt::hold_off();
            let mut builder = tempfile::Builder::new();
            builder.prefix(".crdsmith-").suffix(".tmp");
            // `create_new` applies the umask, where tempfile's own mode would be private.
            let created = builder.make_in(directory, |path| fs::File::create_new(path))?;
            let (file, temporary) = created.keep()?;
            held_off.remove_on_interrupt(temporary.clone());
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

    /// Once this returns, the files survive a power cut. Until then each is old or new, and whole.
    pub fn commit(mut self) -> Result<()> {
        // A rename may reach the disk before the content does.
        in_parallel(&self.files, |(temporary, target)| {
            flush(temporary)
                .with_context(|| format!("cannot write {} (no file was changed)", target.display()))
        })?;
        let _held_off = interrupt::hold_off();
        let (total, done) = (self.files.len(), AtomicUsize::new(0));
        let outcome = in_parallel(&self.files, |(temporary, target)| {
            fs::rename(temporary, target).map_err(|error| (error, target.clone()))?;
            done.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
        if let Err((error, target)) = outcome {
            let (target, done) = (target.display(), done.into_inner());
            return Err(error).context(format!(
                "cannot replace {target} after {done} of {total} files; run the command again"
            ));
        }
        let targets = self.files.drain(..).map(|(_, target)| target);
        let entries = targets.chain(self.new_directories.drain(..));
        let parents: BTreeSet<_> = entries.filter_map(|it| Some(it.parent()?.to_owned())).collect();
        // Only Unix can flush a directory.
        let parents = Vec::from_iter(parents.into_iter().filter(|_| cfg!(unix)));
        in_parallel(&parents, |directory| {
            flush(directory).with_context(|| format!("cannot flush {}", directory.display()))
        })
    }
}

fn flush(path: &Path) -> std::io::Result<()> {
    fs::File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
}

fn in_parallel<T: Sync, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let work_on = |share: &[T]| share.iter().try_for_each(&work);
    let mut shares = items.chunks(items.len().div_ceil(THREADS).max(1));
    std::thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| work_on(share))).collect();
        let others = threads.into_iter().map(|thread| thread.join().expect("no file call panics"));
        others.fold(work_on(own), Result::and)
    })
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

/// The same for a file that can be made again, which is not worth waiting for the disk.
pub fn replace_unflushed(path: &Path, content: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.stage(path, content)?;
    for (temporary, target) in &batch.files {
        fs::rename(temporary, target)
            .with_context(|| format!("cannot replace {}", target.display()))?;
    }
    batch.files.clear();
    batch.new_directories.clear();
    Ok(())
}

/// Deletes a file, which another run may have done already.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot delete {}", path.display())),
    }
}
