//! Reads a backup, a record at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{FORMAT, Header, ObjectRecord, Record, VERSION};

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

    pub fn line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        (self.file.read_until(b'\n', &mut line))
            .with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(line)
    }
}
