//! The annotation from which `contract` brings back the defaults and constraints that were lifted.

use anyhow::{Result, ensure};
use crdsmith_core::conversion::kept::{self, Entry};
use crdsmith_core::migration::{Migration, steps_of};
use crdsmith_core::model::Crd;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const ANNOTATION: &str = "crdsmith/contract";
const VERSION: u32 = 1;
/// All annotations share 256 KiB, with last-applied among them.
const MOST_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
pub struct Note {
    version: u32,
    steps: Vec<String>,
    lifted: Vec<Entry>,
}

impl Note {
    /// The text of the note that leads from `stripped` to `done`, unless it is too large.
    pub fn text(migrations: &[Migration], done: &Crd, stripped: &Crd) -> Option<String> {
        let versions = |crd: &Crd| json!({"spec": {"versions": crd.spec.versions}});
        let lifted = kept::bare_entries(&versions(done), &versions(stripped));
        let note = Self { version: VERSION, steps: steps(migrations), lifted };
        serde_json::to_string(&note).ok().filter(|text| text.len() <= MOST_BYTES)
    }

    /// The CRD's note, if it is for these migrations.
    pub fn on(crd: &Crd, migrations: &[Migration]) -> Result<Option<Self>> {
        let Some(text) = crd.metadata.annotations.get(ANNOTATION) else { return Ok(None) };
        let note: Value = serde_json::from_str(text).unwrap_or_default();
        ensure!(
            note["version"].as_u64().is_none_or(|found| found <= VERSION.into()),
            "the annotation {ANNOTATION} of {} has version {}, and this crdsmith reads version \
             {VERSION}; upgrade crdsmith",
            crd.name(),
            note["version"]
        );
        let note = serde_json::from_value::<Self>(note).ok();
        Ok(note.filter(|note| note.steps == steps(migrations)))
    }

    pub fn restore(&self, stripped: &Crd) -> Result<Crd> {
        let mut value = stripped.to_value();
        kept::restore(&mut value, &self.lifted, &[]);
        Ok(Crd::from_value(&value)?)
    }
}

fn steps(migrations: &[Migration]) -> Vec<String> {
    steps_of(migrations).map(ToString::to_string).collect()
}
