//! The annotation from which `contract` brings back the defaults and constraints that were lifted.

use crdsmith_core::conversion::kept::{self, Entry};
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::record;
use crate::{Error, Result};

pub const ANNOTATION: &str = "crdsmith/contract";
const VERSION: u32 = 1;
/// All annotations share 256 KiB, with last-applied among them.
const MOST_BYTES: usize = 16 << 10;

/// An old path, and the new one unless it is removed.
pub type OldPath = (FieldPath, Option<FieldPath>);

#[derive(Serialize, Deserialize)]
pub struct Note {
    version: u32,
    steps: Vec<String>,
    lifted: Vec<Entry>,
}

impl Note {
    /// The text of the note that leads from `stripped` to `done`, unless it is too large.
    pub fn text(migrations: &[&Migration], done: &Crd, stripped: &Crd) -> Option<String> {
        let versions = |crd: &Crd| json!({"spec": {"versions": crd.spec.versions}});
        let lifted = kept::bare_entries(&versions(done), &versions(stripped));
        let note = Self { version: VERSION, steps: steps(migrations), lifted };
        serde_json::to_string(&note).ok().filter(|text| text.len() <= MOST_BYTES)
    }

    pub fn on(crd: &Crd) -> Result<Option<Self>> {
        record::versioned(crd, ANNOTATION, VERSION)
    }

    /// Whether it is for all that is `under_way`, and for nothing that is not `known`.
    pub fn is_for(&self, under_way: &[&Migration], known: &[&Migration]) -> bool {
        let known = steps(known);
        steps(under_way).iter().all(|step| self.steps.contains(step))
            && self.steps.iter().all(|step| known.contains(step))
    }

    pub fn restore(&self, stripped: &Crd) -> Result<Crd> {
        let mut value = stripped.to_value();
        kept::restore(&mut value, &self.lifted);
        Crd::from_value(&value).map_err(|error| Error::Invalid(format!("{ANNOTATION}: {error}")))
    }

    pub fn old_paths(&self) -> Vec<OldPath> {
        self.steps.iter().filter_map(|step| old_path(step)).collect()
    }
}

/// Clusters store these texts and `old_path` reads them back, so their wording is a stored format.
fn steps(migrations: &[&Migration]) -> Vec<String> {
    migrations.iter().flat_map(|migration| &migration.steps).map(ToString::to_string).collect()
}

fn old_path(step: &str) -> Option<OldPath> {
    match step.strip_prefix("move ").and_then(|paths| paths.split_once(" to ")) {
        Some((from, to)) => Some((from.parse().ok()?, Some(to.parse().ok()?))),
        None => Some((step.strip_prefix("remove ")?.parse().ok()?, None)),
    }
}
