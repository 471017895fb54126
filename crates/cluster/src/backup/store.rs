//! Where backups are kept.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Result, Seek, Write};
use std::path::{Path, PathBuf};

/// A place for backups. A path names one to the store and in messages; it need not be on a disk.
pub trait BackupStore: Sync {
    /// Starts an empty backup, with a new name that begins with `name`.
    fn create(&self, name: &str) -> Result<(PathBuf, Box<dyn BackupFile>)>;
    fn open(&self, path: &Path) -> Result<Box<dyn BackupFile>>;
    fn remove(&self, path: &Path) -> Result<()>;
    /// The backups that are kept together with this one.
    fn list_beside(&self, path: &Path) -> Result<Vec<PathBuf>>;
}

pub trait BackupFile: Read + Write + Seek + Send {
    /// Returns once what was written would survive a crash.
    fn sync(&mut self) -> Result<()>;
}

impl BackupFile for File {
    fn sync(&mut self) -> Result<()> {
        self.sync_all()
    }
}

/// Creates backups in a directory, as files that only their owner can read.
pub struct BackupDirectory(pub PathBuf);

impl BackupDirectory {
    fn create_private(&self, name: &str) -> Result<(PathBuf, File)> {
        let (mut folder, mut options) = (fs::DirBuilder::new(), File::options());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        folder.recursive(true).create(&self.0)?;
        options.append(true).create_new(true);
        let mut number = 1;
        loop {
            let path = self.0.join(format!("{name}-{number}.jsonl"));
            match options.open(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                opened => return opened.map(|file| (path, file)),
            }
        }
    }
}

impl BackupStore for BackupDirectory {
    fn create(&self, name: &str) -> Result<(PathBuf, Box<dyn BackupFile>)> {
        let with_place = |error| std::io::Error::other(format!("{}: {error}", self.0.display()));
        let (path, file) = self.create_private(name).map_err(with_place)?;
        // Makes the file's name last through a power cut, where the system can.
        let _ = File::open(self.0.join(".")).and_then(|directory| directory.sync_all());
        Ok((path, Box::new(file)))
    }

    fn open(&self, path: &Path) -> Result<Box<dyn BackupFile>> {
        Ok(Box::new(File::open(path)?))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        fs::remove_file(path)
    }

    fn list_beside(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let files = path.with_file_name(".").read_dir()?.flatten().map(|entry| entry.path());
        Ok(files.filter(|file| file.extension().is_some_and(|it| it == "jsonl")).collect())
    }
}
