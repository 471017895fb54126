//! Reads a backup, a record at a time.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{BackupFile, BackupStore, FORMAT, Header, ObjectRecord, Record, VERSION};
use crate::{Error, Result};

pub struct Reader {
    path: PathBuf,
    file: BufReader<Box<dyn BackupFile>>,
}

impl Reader {
    pub fn open(store: &dyn BackupStore, path: &Path) -> Result<(Self, Header)> {
        let name = path.display();
        let file = store.open(path).map_err(unreadable(path))?;
        let mut reader = Self { path: path.to_owned(), file: BufReader::new(file) };
        let line = reader.line()?;
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
        let first: Value = serde_json::from_slice(line).unwrap_or_default();
        if first["format"] != FORMAT {
            return Err(Error::Invalid(format!(
                "{name} does not start as a crdsmith backup does; name a {FORMAT}-*.jsonl file just \
                 as `migrate cluster` wrote it"
            )));
        }
        if first["version"] != VERSION {
            return Err(Error::Invalid(format!(
                "{name} is a version {} backup, and this crdsmith reads version {VERSION}; upgrade it",
                first["version"]
            )));
        }
        let header = serde_json::from_value(first).map_err(|error| reader.damaged(1, error))?;
        Ok((reader, header))
    }

    /// Visits each record, with the position at which [`Self::object_at`] finds it again.
    pub fn for_each(&mut self, mut visit: impl FnMut(u64, Record)) -> Result<()> {
        for number in 2.. {
            let position = self.file.stream_position().map_err(unreadable(&self.path))?;
            let line = self.line()?;
            match serde_json::from_slice(&line) {
                Ok(record) => visit(position, record),
                // A run that was killed within a record never wrote that object.
                Err(_) if !line.ends_with(b"\n") => break,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Err(self.damaged(number, error)),
            }
        }
        Ok(())
    }

    pub fn object_at(&mut self, position: u64) -> Result<ObjectRecord> {
        self.file.seek(SeekFrom::Start(position)).map_err(unreadable(&self.path))?;
        match serde_json::from_slice(&self.line()?) {
            Ok(Record::Object(record)) => Ok(record),
            _ => Err(Error::Invalid(format!(
                "{} changed while it was being read",
                self.path.display()
            ))),
        }
    }

    pub fn line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        self.file.read_until(b'\n', &mut line).map_err(unreadable(&self.path))?;
        Ok(line)
    }

    fn damaged(&self, line: usize, error: serde_json::Error) -> Error {
        Error::Invalid(format!("{}:{line} is damaged: {error}", self.path.display()))
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Invalid(format!("cannot read {}: {error}", path.display()))
}
