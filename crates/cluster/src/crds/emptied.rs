//! The annotation that says when a run last saw no value at an old path inside an atomic value.
//! No object names such a value once it is hidden, so only the time of its last edit can clear it.

use std::collections::BTreeMap;

use crdsmith_core::migration::{Step, steps_of};
use crdsmith_core::model::{Crd, MapType, Schema, SchemaType, Version};
use crdsmith_core::path::FieldPath;
use serde::{Deserialize, Serialize};

use super::CrdMigration;
use crate::access::Installed;
use crate::api::{Client, Writes, permissions};
use crate::object::keeps;
use crate::record;
use crate::{Progress, Result};

pub const ANNOTATION: &str = "crdsmith/emptied";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Emptied {
    version: u32,
    /// The times are spelled as in managedFields, and so compare as text.
    pub paths: BTreeMap<FieldPath, String>,
}

impl Emptied {
    pub fn on(crd: &Crd) -> Result<Self> {
        Ok(record::versioned(crd, ANNOTATION, VERSION)?.unwrap_or_default())
    }
}

/// Whether managedFields end at or above `path`.
pub fn is_atomic(root: &Schema, path: &FieldPath) -> bool {
    path.ancestors().filter_map(|above| root.at(&above)).any(|node| {
        node.map_type == Some(MapType::Atomic)
            || (node.is(SchemaType::Array) && !node.is_map_list())
    })
}

/// For a command that has just found every object in the new shape.
pub fn note(client: &Client, crd_migration: &mut CrdMigration) -> Result<()> {
    let live = &crd_migration.installed.crd;
    let leaves_no_trace = |path: &&FieldPath| {
        let mut roots = live.spec.versions.iter().filter_map(Version::root);
        roots.any(|root| keeps(root, path) && is_atomic(root, &path.parent().unwrap_or_default()))
    };
    let moves = steps_of(&crd_migration.same_version).filter(|step| step.destination().is_some());
    let paths: Vec<_> = moves.map(Step::path).filter(leaves_no_trace).cloned().collect();
    if paths.is_empty() {
        return Ok(());
    }
    let (mut emptied, now) = (Emptied::on(live)?, format!("{:.0}", jiff::Timestamp::now()));
    emptied.paths.extend(paths.into_iter().map(|path| (path, now.clone())));
    let text = serde_json::json!(Emptied { version: VERSION, ..emptied }).to_string();
    write(client, &mut crd_migration.installed, text, "noted that the old paths are empty")
}

/// For a command that puts old values back.
pub fn forget(client: &Client, installed: &mut Installed) -> Result<()> {
    if !installed.crd.metadata.annotations.contains_key(ANNOTATION) {
        return Ok(());
    }
    write(client, installed, String::new(), "noted that the old paths are in use again")
}

fn write(client: &Client, installed: &mut Installed, text: String, purpose: &str) -> Result<()> {
    let mut crd = installed.crd.clone();
    let writes = Writes { crd: true, ..Writes::default() };
    if !permissions::missing(client, crd.name(), writes)?.is_empty() {
        let note = format!("you may not update the CRD {}, so it has not {purpose}", crd.name());
        client.report(Progress::Note(note));
        return Ok(());
    }
    crd.metadata.annotations.insert(ANNOTATION.into(), text);
    installed.install(client, &crd, purpose)
}
