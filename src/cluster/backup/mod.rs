//! Backups: one JSON record a line, only ever appended to.
//!
//! The first line is the header. The CRDs follow, then every object as it was listed. An object
//! that someone changes after that is recorded again just before it is rewritten.

pub mod history;
pub mod put_back;
#[cfg(test)]
mod released;
pub mod undo;

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// A hash of each recorded object's uid and resourceVersion.
    recorded: Mutex<HashSet<u64>>,
}

impl Backup {
    /// Starts a new file that only its owner can read.
    pub fn create(directory: &Path, server: &str) -> Result<Self> {
        let now = jiff::Timestamp::now();
        let (path, file) = create_private(directory, &now.strftime("%Y%m%dT%H%M%SZ").to_string())
            .with_context(|| {
            format!("cannot start a backup in {}; name another --backup-dir", directory.display())
        })?;
        let backup = Self { path, file: Mutex::new(Ok(file)), recorded: Mutex::default() };
        let (format, created) = (FORMAT.to_owned(), format!("{now:.0}"));
        let header = Header { format, version: VERSION, created, server: server.to_owned() };
        backup.append(&header).inspect_err(|_| drop(fs::remove_file(&backup.path)))?;
        // Makes the file's name last through a power cut, where the system can.
        let _ = File::open(directory.join(".")).and_then(|directory| directory.sync_all());
        Ok(backup)
    }

    pub fn add_crd(&self, found: &Value, expanded: &Value) -> Result<()> {
        self.append(&Record::Crd(CrdRecord { found: found.clone(), expanded: expanded.clone() }))
    }

    /// Returns once this state of the object is on the disk.
    pub fn secure(&self, crd: &str, object: &Value, migrated: &Value) -> Result<()> {
        if self.add_object(crd, object, Some(migrated))? { self.sync() } else { Ok(()) }
    }

    /// Records this state of the object unless it is recorded already, and says whether it did.
    pub fn add_object(&self, crd: &str, object: &Value, migrated: Option<&Value>) -> Result<bool> {
        let mut hasher = DefaultHasher::new();
        let metadata = &object["metadata"];
        [&object["apiVersion"], &metadata["uid"], &metadata["resourceVersion"]].hash(&mut hasher);
        if !self.recorded.lock().unwrap_or_else(PoisonError::into_inner).insert(hasher.finish()) {
            return Ok(false);
        }
        let mut migrated = migrated.cloned();
        let metadata = migrated.as_mut().and_then(|migrated| migrated["metadata"].as_object_mut());
        metadata.map(|metadata| metadata.remove("managedFields"));
        let record = ObjectRecord { crd: crd.to_owned(), object: object.clone(), migrated };
        self.append(&Record::Object(record)).map(|()| true)
    }

    pub fn complete(&self) -> Result<()> {
        self.append(&Record::Complete)?;
        self.sync()
    }

    /// Returns once what was recorded is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.with_file(|file| file.sync_all())
    }

    fn append(&self, record: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.with_file(|file| file.write_all(&line))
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

pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(Self, Header)> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let mut reader = Self { path: path.to_owned(), file: BufReader::new(file) };
        let line = reader.line()?;
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
        let first: Value = serde_json::from_slice(line).unwrap_or_default();
        ensure!(
            first["format"] == FORMAT,
            "{name} does not start as a crdsmith backup does; name a {FORMAT}-*.jsonl file just \
             as `migrate cluster` wrote it"
        );
        ensure!(
            first["version"] == VERSION,
            "{name} is a version {} backup, and this crdsmith reads version {VERSION}; upgrade it",
            first["version"]
        );
        let header =
            serde_json::from_value(first).with_context(|| format!("{name}:1 is damaged"))?;
        Ok((reader, header))
    }

    /// Visits each record, with the position at which [`Self::object_at`] finds it again.
    pub fn for_each(&mut self, mut visit: impl FnMut(u64, Record)) -> Result<()> {
        for number in 2.. {
            let position = self.file.stream_position()?;
            let line = self.line()?;
            match serde_json::from_slice(&line) {
                Ok(record) => visit(position, record),
                // A run that was killed within a record never wrote that object.
                Err(_) if !line.ends_with(b"\n") => break,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => bail!("{}:{number} is damaged: {error}", self.path.display()),
            }
        }
        Ok(())
    }

    pub fn object_at(&mut self, position: u64) -> Result<ObjectRecord> {
        self.file.seek(SeekFrom::Start(position))?;
        match serde_json::from_slice(&self.line()?) {
            Ok(Record::Object(record)) => Ok(record),
            _ => bail!("{} changed while it was being read", self.path.display()),
        }
    }

    fn line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        (self.file.read_until(b'\n', &mut line))
            .with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(line)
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
