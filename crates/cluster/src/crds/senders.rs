//! The annotation that names the clients which a run has seen send an old shape.
//!
//! Once the objects are rewritten, nothing else in the cluster tells of those clients' manifests.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::migration::{Migration, steps_of};
use crdsmith_core::model::Crd;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::record;

pub const ANNOTATION: &str = "crdsmith/old-senders";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Senders {
    /// Field managers, by the path at which a step looks.
    managers: BTreeMap<String, BTreeSet<String>>,
}

impl Senders {
    pub fn on(crd: &Crd) -> Result<Self> {
        Ok(record::versioned(crd, ANNOTATION, VERSION)?.unwrap_or_default())
    }

    pub fn of(&self, migrations: &[Migration]) -> BTreeSet<String> {
        keys(migrations).filter_map(|key| self.managers.get(&key)).flatten().cloned().collect()
    }

    pub fn add(&mut self, migrations: &[Migration], managers: &[String]) {
        for key in keys(migrations).filter(|_| !managers.is_empty()) {
            self.managers.entry(key).or_default().extend(managers.iter().cloned());
        }
    }

    pub fn forget(&mut self, migrations: &[Migration]) {
        keys(migrations).for_each(|key| drop(self.managers.remove(&key)));
    }

    pub fn write(&self, crd: &mut Crd) {
        let text = json!({"version": VERSION, "managers": self.managers}).to_string();
        let text = if self.managers.is_empty() { String::new() } else { text };
        crd.metadata.annotations.insert(ANNOTATION.into(), text);
    }
}

fn keys(migrations: &[Migration]) -> impl Iterator<Item = String> {
    steps_of(migrations).map(|step| step.path().to_string())
}
