//! The annotation that says which migrations a CRD has been through, and how far.
//!
//! It holds the migrations themselves, so that a run needs no earlier release's files.

use std::collections::BTreeMap;

use crdsmith_core::document::Text;
use crdsmith_core::migration::{Listed, Migration, Phase};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

pub const ANNOTATION: &str = "crdsmith/migrations";
const VERSION: u32 = 1;
/// All annotations share 256 KiB, with last-applied among them. The oldest entries make room.
const MOST_BYTES: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    migrations: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    file: String,
    /// `tombstone` and `done` also say that a run found every object in the new shape.
    #[serde(with = "PhaseName")]
    phase: Phase,
    text: String,
    /// Those at the ends of its moves. Once the CRD is expanded, nothing else tells of them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    defaults: BTreeMap<FieldPath, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Phase", rename_all = "lowercase")]
enum PhaseName {
    Expand,
    Tombstone,
    Done,
}

/// Oldest first.
pub fn read(crd: &Crd) -> Result<Vec<Listed>> {
    if !crd.metadata.annotations.contains_key(ANNOTATION) {
        return Ok(Vec::new());
    }
    let damaged = || {
        let name = crd.name();
        Error::Invalid(format!("the annotation {ANNOTATION} of {name} is damaged; delete it"))
    };
    let record: Record = versioned(crd, ANNOTATION, VERSION)?.ok_or_else(damaged)?;
    let listed = |Entry { file, phase, text, defaults }| {
        let migration = Migration { defaults, ..parse(&file, text).ok_or_else(damaged)? };
        Ok(Listed { migration, phase })
    };
    record.migrations.into_iter().map(listed).collect()
}

pub fn write<'a>(crd: &mut Crd, migrations: impl Iterator<Item = (&'a Migration, Phase)>) {
    let entry = |(migration, phase)| {
        let (file, text) = source(migration);
        Entry { file, phase, text, defaults: migration.defaults.clone() }
    };
    let mut record = Record { version: VERSION, migrations: migrations.map(entry).collect() };
    let text = loop {
        match serde_json::to_string(&record) {
            _ if record.migrations.is_empty() => break String::new(),
            Ok(text) if text.len() <= MOST_BYTES => break text,
            _ => drop(record.migrations.remove(0)),
        }
    };
    crd.metadata.annotations.insert(ANNOTATION.into(), text);
}

/// The file's name and the text from which [`parse`] gives the migration back.
pub fn source(Migration { file, text, layout, .. }: &Migration) -> (String, String) {
    let line_start = text[..layout.span.start].rfind('\n').map_or(0, |at| at + 1);
    let file = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    (file, format!("{}\n", text[line_start..layout.span.end].trim_end()))
}

/// The migration in a text of one document.
pub fn parse(file: &str, text: String) -> Option<Migration> {
    Migration::parse(&Text::from_bytes(file.as_ref(), text.into()).ok()?).ok()?.pop()
}

/// A JSON annotation with a `version`. Nothing if it is absent or damaged.
pub fn versioned<T: DeserializeOwned>(crd: &Crd, key: &str, known: u32) -> Result<Option<T>> {
    let text = crd.metadata.annotations.get(key);
    let value: Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    if let Some(found) = value["version"].as_u64().filter(|found| *found > known.into()) {
        return Err(Error::Invalid(format!(
            "the annotation {key} of {} has version {found}, and this crdsmith reads version \
             {known}; upgrade crdsmith",
            crd.name()
        )));
    }
    Ok(serde_json::from_value(value).ok())
}
