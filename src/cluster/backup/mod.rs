//! Backups: one JSON record a line, only ever appended to.
//!
//! The first line is the header. The CRDs follow, then every object as users saw it before the
//! run's first write. An object that reads otherwise later is recorded again before it is rewritten.

pub mod earlier;
pub mod history;
pub mod put_back;
mod reader;
#[cfg(test)]
mod released;
pub mod undo;

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::reader::Reader;

const FORMAT: &str = "crdsmith-backup";
const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u64,
    pub created: String,
    pub server: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "camelCase")]
pub enum Record {
    Crd(CrdRecord),
    Object(ObjectRecord),
    /// Every object has been recorded once.
    Complete,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CrdRecord {
    /// As the run found it.
    pub found: Value,
    /// As it was while the objects were read: it holds both of their shapes.
    pub expanded: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ObjectRecord {
    pub crd: String,
    pub object: Value,
    /// What the migration makes of it, if it changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migrated: Option<Value>,
}

pub struct Backup {
    pub path: PathBuf,
    /// After a failure, its cause. The file may end within a record, which a reader forgives only
    /// on the last line.
    file: Mutex<Result<File, String>>,
    /// By a hash of each object's version and uid: a hash of its latest state, and where that is.
    recorded: Mutex<HashMap<u64, (u64, u64)>>,
    reader: Mutex<Option<Reader>>,
}

impl Backup {
    /// Starts a new file that only its owner can read.
    pub fn create(directory: &Path, server: &str) -> Result<Self> {
        let now = jiff::Timestamp::now();
        let (path, file) = create_private(directory, &now.strftime("%Y%m%dT%H%M%SZ").to_string())
            .with_context(|| {
            format!("cannot start a backup in {}; name another --backup-dir", directory.display())
        })?;
        let (recorded, reader) = Default::default();
        let backup = Self { path, file: Mutex::new(Ok(file)), recorded, reader };
        let (format, created) = (FORMAT.to_owned(), format!("{now:.0}"));
        let header = Header { format, version: VERSION, created, server: server.to_owned() };
        backup.append(&header).inspect_err(|_| backup.discard())?;
        // Makes the file's name last through a power cut, where the system can.
        let _ = File::open(directory.join(".")).and_then(|directory| directory.sync_all());
        Ok(backup)
    }

    pub fn add_crd(&self, found: &Value, expanded: &Value) -> Result<()> {
        let record = CrdRecord { found: found.clone(), expanded: expanded.clone() };
        self.append(&Record::Crd(record)).map(drop)
    }

    /// Returns once this state of the object is on the disk.
    pub fn secure(&self, crd: &str, object: &Value, migrated: &Value) -> Result<()> {
        if self.add_object(crd, object, Some(migrated))? { self.sync() } else { Ok(()) }
    }

    /// Records this state of the object unless it is recorded already, and says whether it did.
    pub fn add_object(&self, crd: &str, object: &Value, migrated: Option<&Value>) -> Result<bool> {
        let (key, state) = (identity(object), hash((object, migrated.is_some())));
        if self.entry(key).is_some_and(|(recorded, _)| recorded == state) {
            return Ok(false);
        }
        let mut migrated = migrated.cloned();
        let metadata = migrated.as_mut().and_then(|migrated| migrated["metadata"].as_object_mut());
        metadata.map(|metadata| metadata.remove("managedFields"));
        let record = ObjectRecord { crd: crd.to_owned(), object: object.clone(), migrated };
        let position = self.append(&Record::Object(record))?;
        self.recorded.lock().unwrap_or_else(PoisonError::into_inner).insert(key, (state, position));
        Ok(true)
    }

    /// The latest recorded state of an object, read from the file so that memory stays flat.
    pub fn recorded(&self, object: &Value) -> Result<Option<Value>> {
        let Some((_, position)) = self.entry(identity(object)) else { return Ok(None) };
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = match &mut *reader {
            Some(reader) => reader,
            unopened => unopened.insert(Reader::open(&self.path)?.0),
        };
        Ok(Some(reader.object_at(position)?.object))
    }

    fn entry(&self, key: u64) -> Option<(u64, u64)> {
        self.recorded.lock().unwrap_or_else(PoisonError::into_inner).get(&key).copied()
    }

    /// For a run that ends before its first write.
    pub fn discard(&self) {
        let _ = fs::remove_file(&self.path);
    }

    pub fn complete(&self) -> Result<()> {
        self.append(&Record::Complete)?;
        self.sync()
    }

    /// Returns once what was recorded is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.with_file(|file| file.sync_all())
    }

    /// Returns where the record starts.
    fn append(&self, record: &impl Serialize) -> Result<u64> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        let mut position = 0;
        self.with_file(|file| {
            position = file.seek(SeekFrom::End(0))?;
            file.write_all(&line)
        })?;
        Ok(position)
    }

    fn with_file(&self, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(Err(error)) = file.as_mut().map(write) {
            *file = Err(error.to_string());
        }
        let Err(cause) = &*file else { return Ok(()) };
        bail!(
            "cannot write the backup {}: {cause}. No object was changed without a backup; make \
             room or name another --backup-dir, and run the command again",
            self.path.display()
        )
    }
}

fn identity(object: &Value) -> u64 {
    hash([&object["apiVersion"], &object["metadata"]["uid"]])
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn create_private(directory: &Path, time: &str) -> std::io::Result<(PathBuf, File)> {
    let (mut folder, mut options) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    folder.recursive(true).create(directory)?;
    options.append(true).create_new(true);
    let mut number = 1;
    loop {
        let path = directory.join(format!("{FORMAT}-{time}-{number}.jsonl"));
        match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            opened => return opened.map(|file| (path, file)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_follows_a_record_that_a_full_disk_cut_short() {
        let directory = tempfile::tempdir().unwrap();
        let backup = Backup::create(directory.path(), "server").unwrap();
        backup.complete().unwrap();
        let cut_short = |file: &mut File| {
            file.write_all(br#"{"record":"obj"#).and(Err(ErrorKind::StorageFull.into()))
        };
        assert!(backup.with_file(cut_short).is_err());
        // Another writer's record would fit.
        assert!(backup.secure("crd", &Value::Null, &serde_json::json!({})).is_err());

        let mut records = Vec::new();
        Reader::open(&backup.path).unwrap().0.for_each(|_, record| records.push(record)).unwrap();
        assert!(matches!(records[..], [Record::Complete]));
    }
}
