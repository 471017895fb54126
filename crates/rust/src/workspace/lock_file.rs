//! Leaves Cargo.lock as it was, for a command that changes no file.
//!
//! Stable cargo has no other place for a lock file that is missing or out of date, and `--locked`
//! would refuse a library that commits none. So what cargo changes is changed back.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct LockFile {
    is_kept: bool,
    change: OnceCell<Change>,
}

struct Change {
    file: PathBuf,
    before: Option<(Vec<u8>, SystemTime)>,
    after: Vec<u8>,
}

impl LockFile {
    pub fn new(is_kept: bool) -> Self {
        Self { is_kept, change: OnceCell::new() }
    }

    /// Runs a cargo command that resolves the workspace in `root`.
    pub fn resolving<T>(&self, root: &Path, command: impl FnOnce() -> T) -> T {
        let file = root.join("Cargo.lock");
        let before = fs::read(&file).ok().zip(file.metadata().and_then(|it| it.modified()).ok());
        let outcome = command();
        if let Ok(after) = fs::read(&file)
            && before.as_ref().is_none_or(|(content, _)| *content != after)
        {
            let _ = self.change.set(Change { file, before, after });
        }
        outcome
    }
}

impl Change {
    /// What someone else has written since, during a long build, stays.
    fn undo(&self) -> io::Result<()> {
        if fs::read(&self.file)? != self.after {
            return Ok(());
        }
        let Some((content, modified)) = &self.before else { return fs::remove_file(&self.file) };
        let mut file = File::create(&self.file)?;
        file.write_all(content)?;
        file.set_modified(*modified)
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if let Some(change) = self.change.get().filter(|_| self.is_kept) {
            let _ = change.undo();
        }
    }
}
