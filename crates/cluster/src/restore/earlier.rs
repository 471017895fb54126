//! The CRD from before a migration that took several runs. Only the first run's backup has it.

use std::path::Path;

use crdsmith_core::model::Crd;

use crate::backup::{BackupStore, CrdRecord, Reader, Record};
use crate::crds::{contract_note, record};
use crate::object::uid;

/// Whether the run found a CRD that an earlier run had expanded already.
pub fn was_expanded_before(found: &Crd, expanded: &Crd) -> bool {
    let has = |key| found.metadata.annotations.contains_key(key);
    let has_same_record = found.metadata.annotations.get(record::ANNOTATION)
        == expanded.metadata.annotations.get(record::ANNOTATION);
    found.spec.versions == expanded.spec.versions
        && (has(contract_note::ANNOTATION) || has(record::ANNOTATION))
        && has_same_record
}

/// The CRD as that earlier run found it, from the latest such backup beside `backup`.
pub fn crd_before(store: &dyn BackupStore, backup: &Path, own: &CrdRecord) -> Option<Crd> {
    let generation = |record: &CrdRecord| record.found["metadata"]["generation"].as_u64();
    let versions = Crd::from_value(&own.found).ok()?.spec.versions;
    let leads_here = |earlier: &CrdRecord| {
        uid(&earlier.found) == uid(&own.found)
            && generation(earlier) < generation(own)
            && Crd::from_value(&earlier.expanded).is_ok_and(|crd| crd.spec.versions == versions)
            && Crd::from_value(&earlier.found).is_ok_and(|crd| crd.spec.versions != versions)
    };
    let files = store.list_beside(backup).ok()?.into_iter();
    let records = files.flat_map(|file| crds_in(store, &file)).filter(leads_here);
    Crd::from_value(&records.max_by_key(generation)?.found).ok()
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
