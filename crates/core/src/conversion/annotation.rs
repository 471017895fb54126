//! The annotation in which an object carries what its present version cannot hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::kept::Entry;
use super::{Fault, FaultKind};
use crate::path::FieldPath;

pub const ANNOTATION: &str = "crdsmith/conversion";
const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Annotation {
    version: u32,
    /// By the version that they belong to. Those under `v1/refused` are never restored.
    pub kept: BTreeMap<String, Vec<Entry>>,
    /// Text that this release cannot read. Failing on it would fail every list of the kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unread: Option<String>,
}

impl Annotation {
    pub fn take(object: &mut Value) -> Self {
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
            return Self::default();
        };
        let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
        let Some(Value::String(text)) = annotations.and_then(|all| all.remove(ANNOTATION)) else {
            return Self::default();
        };
        metadata.retain(|key, value| key != "annotations" || *value != Value::Object(Map::new()));
        Self::read(&text).unwrap_or_else(|| Self { unread: Some(text), ..Self::default() })
    }

    fn read(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|read| read.version == VERSION)
    }

    pub fn refuse(&mut self, version: &str, entry: &Entry) {
        let refused = self.kept.entry(format!("{version}/refused")).or_default();
        if !refused.contains(entry) {
            refused.push(entry.clone());
        }
    }

    pub fn refused(&self, version: &str) -> Vec<FieldPath> {
        self.kept
            .get(&format!("{version}/refused"))
            .into_iter()
            .flatten()
            .map(Entry::path)
            .collect()
    }

    pub fn put(mut self, object: &mut Value) {
        self.version = VERSION;
        self.kept.retain(|_, entries| !entries.is_empty());
        let text =
            if self.kept.is_empty() { self.unread } else { serde_json::to_string(&self).ok() };
        let Some(text) = text else { return };
        let annotations = ["metadata", "annotations"].into_iter().fold(object, |parent, key| {
            if !parent[key].is_object() {
                parent[key] = Map::new().into();
            }
            &mut parent[key]
        });
        annotations[ANNOTATION] = text.into();
    }
}

/// Says why a conversion of `object` will not restore its kept values, if it will not.
pub fn unreadable_annotation(object: &Value) -> Option<Fault> {
    let text = object["metadata"]["annotations"][ANNOTATION].as_str()?;
    if Annotation::read(text).is_some() {
        return None;
    }
    let found = serde_json::from_str::<Value>(text).ok().and_then(|read| read["version"].as_u64());
    let fault = match found.filter(|found| *found > VERSION.into()) {
        Some(found) => {
            format!(
                "has version {found}, and this crdsmith reads version {VERSION}; upgrade crdsmith"
            )
        }
        None => "is damaged; delete it".to_owned(),
    };
    Some(Fault {
        kind: FaultKind::Ignored,
        path: FieldPath::root().key("metadata").key("annotations").key(ANNOTATION),
        message: format!("restoring no value: its annotation {ANNOTATION} {fault}"),
    })
}
