//! An index of a backup: for each object, its last state before each part was rewritten.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::{BackupStore, CrdRecord, Header, ObjectRecord, Reader, Record, Stage};
use crate::object::{uid, with_status_of};
use crate::{Error, Result};

/// Positions in the file. The status has its own, since a run can stop between the two writes.
#[derive(Clone, Copy)]
pub struct Positions {
    latest: u64,
    main: Option<u64>,
    status: Option<u64>,
}

impl Positions {
    pub fn was_migrated(self) -> bool {
        self.main.is_some() || self.status.is_some()
    }

    pub fn has_status(self) -> bool {
        self.status.is_some()
    }
}

/// By uid.
pub type Objects = HashMap<String, Positions>;

pub struct History {
    pub path: PathBuf,
    pub header: Header,
    pub crds: Vec<CrdRecord>,
    /// By CRD and `apiVersion`.
    pub objects: BTreeMap<(String, String), Objects>,
    pub is_complete: bool,
    /// Whether it began with the objects as they were, which a restore does not.
    has_snapshot: bool,
    reader: Mutex<Reader>,
}

impl History {
    pub fn read(store: &dyn BackupStore, path: &Path) -> Result<Self> {
        let (mut reader, header) = Reader::open(store, path)?;
        let (mut crds, mut objects, mut is_complete) =
            (Vec::new(), BTreeMap::<_, Objects>::new(), false);
        let mut has_snapshot = false;
        reader.for_each(|position, record| match record {
            Record::Crd(crd) => crds.push(crd),
            Record::Complete => is_complete = true,
            Record::Object(ObjectRecord { crd, object, migrated }) => {
                has_snapshot |= !is_complete;
                let api_version = object["apiVersion"].as_str().unwrap_or_default().to_owned();
                let positions =
                    objects.entry((crd, api_version)).or_default().entry(uid(&object).to_owned());
                let positions =
                    positions.or_insert(Positions { latest: position, main: None, status: None });
                positions.latest = position;
                let Some(mut migrated) = migrated.filter(|one| one["metadata"].is_object()) else {
                    return;
                };
                if let Some(managers) = object["metadata"].get("managedFields") {
                    migrated["metadata"]["managedFields"] = managers.clone();
                }
                if with_status_of(&migrated, &object) != object {
                    positions.main = Some(position);
                }
                if migrated.get("status") != object.get("status") {
                    positions.status = Some(position);
                }
            }
        })?;
        if crds.is_empty() {
            let fault = "holds nothing: its run ended before it changed anything";
            return Err(Error::Invalid(format!("{} {fault}", path.display())));
        }
        let (path, reader) = (path.to_owned(), reader.into());
        Ok(Self { path, header, crds, objects, is_complete, has_snapshot, reader })
    }

    pub fn is_of_restore(&self) -> bool {
        let has_only_changes = !self.has_snapshot && !self.objects.is_empty();
        self.header.stage.map_or(has_only_changes, |stage| stage == Stage::Restore)
    }

    /// Sorts backups by age. Those of one second are numbered.
    pub fn order(&self) -> (&str, usize, &OsStr) {
        let name = self.path.file_name().unwrap_or_default();
        (&self.header.created, name.len(), name)
    }

    /// The object before the migration, and after it.
    pub fn states(&self, positions: Positions) -> Result<(Value, Value)> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut read = |position: Option<u64>| {
            let ObjectRecord { object, migrated, .. } =
                reader.object_at(position.unwrap_or(positions.latest))?;
            Result::<_>::Ok((migrated.unwrap_or_else(|| object.clone()), object))
        };
        let ((main_after, main_before), (status_after, status_before)) =
            (read(positions.main)?, read(positions.status)?);
        Ok((
            with_status_of(&main_before, &status_before),
            with_status_of(&main_after, &status_after),
        ))
    }
}
