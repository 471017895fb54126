//! The runs of one migration. It usually takes two, and each has a backup of its own.

use std::path::Path;

use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use serde_json::Value;

use crate::backup::{BackupStore, CrdRecord, History, Reader, Record, Stage};
use crate::crds::contract_note;
use crate::object::uid;
use crate::record;
use crate::{Error, Result};

/// The other backups beside `named` that are of one of its migrations.
pub fn beside(store: &dyn BackupStore, named: &History) -> Result<Vec<History>> {
    let is_related = |file: &Path| {
        let records = crds_in(store, file);
        file.file_name() != named.path.file_name()
            && records.iter().any(|one| named.crds.iter().any(|own| is_same_migration(own, one)))
    };
    let files = store.list_beside(&named.path).map_err(|error| {
        Error::Invalid(format!("cannot list the backups beside {}: {error}", named.path.display()))
    })?;
    files.iter().filter(|file| is_related(file)).map(|file| History::read(store, file)).collect()
}

/// They come first in a backup. Nothing for any other file.
fn crds_in(store: &dyn BackupStore, file: &Path) -> Vec<CrdRecord> {
    let Ok((mut reader, _)) = Reader::open(store, file) else { return Vec::new() };
    let next = || match serde_json::from_slice(&reader.line().ok()?) {
        Ok(Record::Crd(crd)) => Some(crd),
        _ => None,
    };
    std::iter::from_fn(next).collect()
}

/// Its file may have been corrected between the runs. A backup that names no migration is known
/// by the CRD that held both shapes.
fn is_same_migration(a: &CrdRecord, b: &CrdRecord) -> bool {
    let versions = |record: &CrdRecord| Some(Crd::from_value(&record.expanded).ok()?.spec.versions);
    let is_same = |a: Migration, b: Migration| {
        let is_corrected = a.file == b.file && a.steps.iter().any(|step| b.steps.contains(step));
        a.target == b.target && (a.steps == b.steps || is_corrected)
    };
    uid(&a.found) == uid(&b.found)
        && match (a.migration(), b.migration()) {
            (Some(a), Some(b)) => is_same(a, b),
            _ => versions(a) == versions(b),
        }
}

/// The backups of one CRD's migration, oldest first.
pub struct Runs<'a>(pub Vec<(&'a History, &'a CrdRecord)>);

impl<'a> Runs<'a> {
    /// Leaves out the runs that a restore had undone before the `named` one began.
    pub fn of(named: &'a History, own: &'a CrdRecord, beside: &'a [History]) -> Self {
        let related = |history: &'a History| {
            Some((history, history.crds.iter().find(|one| is_same_migration(own, one))?))
        };
        let mut runs: Vec<_> = beside.iter().filter_map(related).collect();
        let undone =
            runs.iter().filter(|(run, _)| run.is_of_restore() && run.order() < named.order());
        let undone = undone.map(|(run, _)| run.order()).max();
        runs.retain(|(run, _)| {
            !named.is_of_restore() && !run.is_of_restore() && Some(run.order()) > undone
        });
        runs.push((named, own));
        runs.sort_by_key(|(run, _)| run.order());
        Self(runs)
    }

    /// The first run's record has the CRD from before the migration.
    pub fn first(&self) -> &'a CrdRecord {
        let mut records = self.0.iter().map(|(_, record)| *record);
        records.find(|record| record.was_installed()).unwrap_or(self.0[0].1)
    }

    /// The CRD that held both shapes, as the last run to change the schema made it.
    pub fn expanded(&self) -> &'a Value {
        let versions = |crd: &Value| Crd::from_value(crd).ok().map(|crd| crd.spec.versions);
        let mut records = self.0.iter().map(|(_, record)| *record);
        let last = records.rfind(|record| versions(&record.found) != versions(&record.expanded));
        &last.unwrap_or(self.first()).expanded
    }

    /// Whether each of them stopped to wait for the controller.
    pub fn have_only_waited(&self) -> bool {
        self.0.iter().all(|(run, _)| run.header.stage == Some(Stage::Expand))
    }
}

/// Whether the run found a CRD that an earlier run had expanded already.
pub fn was_expanded_before(found: &Crd, expanded: &Crd) -> bool {
    let has = |key| found.metadata.annotations.contains_key(key);
    let has_same_record = found.metadata.annotations.get(record::ANNOTATION)
        == expanded.metadata.annotations.get(record::ANNOTATION);
    found.spec.versions == expanded.spec.versions
        && (has(contract_note::ANNOTATION) || has(record::ANNOTATION))
        && has_same_record
}
