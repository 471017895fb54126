//! Backups: one JSON record a line, only ever appended to.
//!
//! The first line is the header. The CRDs follow, then every object as users saw it before the
//! run's first write. An object that reads otherwise later is recorded again before it is rewritten.

mod history;
mod reader;
mod store;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crdsmith_core::migration::Migration;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::history::{History, Objects};
pub use self::reader::Reader;
pub use self::store::{BackupDirectory, BackupFile, BackupStore};
use crate::record;
use crate::{Error, Result};

const FORMAT: &str = "crdsmith-backup";
const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u64,
    pub created: String,
    pub server: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
}

/// How far the run was asked to go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// It waits for the controller, and rewrites no object.
    Expand,
    Rewrite,
    Restore,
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
    /// The newest migration of the run: its file's name, and its text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    migration: Option<(String, String)>,
}

impl CrdRecord {
    pub fn migration(&self) -> Option<Migration> {
        self.migration.as_ref().and_then(|(file, text)| record::parse(file, text.clone()))
    }

    /// Whether the run was in charge of the CRD.
    pub fn was_installed(&self) -> bool {
        self.found != self.expanded
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ObjectRecord {
    pub crd: String,
    pub object: Value,
    /// What the migration makes of it, if it changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migrated: Option<Value>,
}

pub struct Backup<'a> {
    store: &'a dyn BackupStore,
    pub path: PathBuf,
    /// After a failure, its cause. The file may end within a record, which a reader forgives only
    /// on the last line.
    file: Mutex<Result<Box<dyn BackupFile>, String>>,
    /// By a hash of each object's version and uid: a hash of its latest state, and where that is.
    recorded: Mutex<HashMap<u64, (u64, u64)>>,
    reader: Mutex<Option<Reader>>,
}

impl<'a> Backup<'a> {
    pub fn create(store: &'a dyn BackupStore, server: &str, stage: Stage) -> Result<Self> {
        let now = jiff::Timestamp::now();
        let name = format!("{FORMAT}-{}", now.strftime("%Y%m%dT%H%M%SZ"));
        let (path, file) = store
            .create(&name)
            .map_err(|cause| Error::BackupNotWritten(format!("cannot start a backup: {cause}")))?;
        let (recorded, reader) = Default::default();
        let backup = Self { store, path, file: Mutex::new(Ok(file)), recorded, reader };
        let (format, created) = (FORMAT.to_owned(), format!("{now:.0}"));
        let (server, stage) = (server.to_owned(), Some(stage));
        let header = Header { format, version: VERSION, created, server, stage };
        backup.append(&header).inspect_err(|_| backup.discard())?;

        Ok(backup)
    }

    pub fn add_crd(&self, found: &Value, expanded: &Value, last: Option<&Migration>) -> Result<()> {
        let migration = last.map(record::source);
        let record = CrdRecord { found: found.clone(), expanded: expanded.clone(), migration };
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
            unopened => unopened.insert(Reader::open(self.store, &self.path)?.0),
        };
        Ok(Some(reader.object_at(position)?.object))
    }

    fn entry(&self, key: u64) -> Option<(u64, u64)> {
        self.recorded.lock().unwrap_or_else(PoisonError::into_inner).get(&key).copied()
    }

    /// For a run that ends before its first write.
    pub fn discard(&self) {
        let _ = self.store.remove(&self.path);
    }

    pub fn complete(&self) -> Result<()> {
        self.append(&Record::Complete)?;
        self.sync()
    }

    /// Returns once what was recorded is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.with_file(|file| file.sync())
    }

    /// Returns where the record starts.
    fn append(&self, record: &impl Serialize) -> Result<u64> {
        let mut line = serde_json::to_vec(record).expect("a record has only string keys");
        line.push(b'\n');
        let mut position = 0;
        self.with_file(|file| {
            position = file.seek(SeekFrom::End(0))?;
            file.write_all(&line)
        })?;
        Ok(position)
    }

    fn with_file(&self, write: impl FnOnce(&mut dyn BackupFile) -> io::Result<()>) -> Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(Err(error)) = file.as_mut().map(|file| write(&mut **file)) {
            *file = Err(error.to_string());
        }
        let Err(cause) = &*file else { return Ok(()) };
        Err(Error::BackupNotWritten(format!(
            "cannot write the backup {}: {cause}. No object was changed without a backup",
            self.path.display()
        )))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_follows_a_record_that_a_full_disk_cut_short() {
        let directory = tempfile::tempdir().unwrap();
        let store = BackupDirectory(directory.path().into());
        let backup = Backup::create(&store, "server", Stage::Rewrite).unwrap();
        backup.complete().unwrap();
        let cut_short = |file: &mut dyn BackupFile| {
            file.write_all(br#"{"record":"obj"#).and(Err(io::ErrorKind::StorageFull.into()))
        };
        assert!(backup.with_file(cut_short).is_err());
        // Another writer's record would fit.
        assert!(backup.secure("crd", &Value::Null, &serde_json::json!({})).is_err());

        let mut records = Vec::new();
        Reader::open(&store, &backup.path)
            .unwrap()
            .0
            .for_each(|_, record| records.push(record))
            .unwrap();
        assert!(matches!(records[..], [Record::Complete]));
    }
}
