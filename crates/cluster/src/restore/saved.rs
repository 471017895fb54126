//! What the backups of a migration hold of the objects in one version.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::apiserver::validate;
use crdsmith_core::json::{Lists, differences};
use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, exact};
use serde_json::{Value, json};

use super::runs::Runs;
use super::undo::{States, Undo};
use crate::Result;
use crate::backup::{History, Objects};
use crate::ownership::{Managers, last_applied};

/// Oldest first.
#[derive(Default)]
pub struct Saved<'a>(Vec<(&'a History, &'a Objects)>);

/// An object without the changes of any run.
pub struct Undone {
    pub object: Value,
    /// Where it has been edited since. There it has the backup's value.
    pub conflicts: Vec<FieldPath>,
    /// Who owned its fields before the runs.
    pub managers: Managers,
}

impl<'a> Saved<'a> {
    /// By `apiVersion`.
    pub fn of(runs: &Runs<'a>, crd: &str) -> BTreeMap<&'a str, Self> {
        let mut all = BTreeMap::<_, Self>::new();
        for &(history, _) in &runs.0 {
            for ((_, version), objects) in history.objects.iter().filter(|(key, _)| key.0 == crd) {
                all.entry(version.as_str()).or_default().0.push((history, objects));
            }
        }
        all
    }

    /// The objects that the first run found, and those that a later one migrated.
    pub fn uids(&self) -> BTreeSet<&'a str> {
        let of_run = |(index, &(_, objects)): (usize, &(&'a History, &'a Objects))| {
            let own = objects.iter().filter(move |(_, at)| index == 0 || at.was_migrated());
            own.map(|(uid, _)| uid.as_str())
        };
        self.0.iter().enumerate().flat_map(of_run).collect()
    }

    pub fn was_migrated(&self, uid: &str) -> bool {
        self.0.iter().any(|(_, objects)| objects.get(uid).is_some_and(|at| at.was_migrated()))
    }

    pub fn has_status(&self) -> bool {
        self.0.iter().flat_map(|(_, objects)| objects.values()).any(|at| at.has_status())
    }

    /// The object as the first run to see it found it.
    pub fn first_state(&self, uid: &str) -> Result<Option<Value>> {
        let first = self.0.iter().find_map(|(run, objects)| Some(run.states(*objects.get(uid)?)));
        Ok(first.transpose()?.map(|(original, _)| original))
    }

    /// The object as the last run to migrate it found it, or else the first run.
    pub fn last_state(&self, uid: &str) -> Result<Option<Value>> {
        match self.changes(uid).next() {
            Some(states) => Ok(Some(states?.0)),
            None => self.first_state(uid),
        }
    }

    /// The object before and after each run that migrates it, last first.
    fn changes(&self, uid: &str) -> impl Iterator<Item = Result<(Value, Value)>> {
        self.0.iter().rev().filter_map(move |(run, objects)| {
            Some(run.states(*objects.get(uid).filter(|at| at.was_migrated())?))
        })
    }

    /// Takes back each run, last first. Unless `is_forced`, a manifest that has been applied since
    /// stays the last applied one.
    pub fn undo(
        &self,
        uid: &str,
        now: &Value,
        schema: Option<&Schema>,
        is_forced: bool,
    ) -> Result<Undone> {
        let (mut object, mut managers) = (with_maps(now.clone()), Managers::default());
        let manifest = metadata().key("annotations").key(last_applied::ANNOTATION);
        let mut undo = Undo::default();
        undo.settled.extend((!is_forced).then_some(manifest));
        for states in self.changes(uid) {
            let (mut original, mut migrated) = states?;
            managers.0.extend(Managers::of(&original).0);
            exact::take(&mut original, metadata().key("managedFields").segments());
            if let Some(schema) = schema {
                // The server has filled in the defaults below the new path.
                validate::decode(&mut migrated, schema);
            }
            let (original, migrated) = (with_maps(original), with_maps(migrated));
            let states =
                States { original: Some(&original), migrated: Some(&migrated), now: Some(&object) };
            object = undo.value(states, schema).unwrap_or_default();
            // What an earlier run saw there is out of date.
            let changed = differences(&original, &migrated, Lists::ByIndex);
            undo.settled.extend(changed.iter().map(|found| found.path.generalized()));
        }
        for key in MAPS {
            if object["metadata"][key] == json!({}) {
                exact::take(&mut object, metadata().key(key).segments());
            }
        }
        Ok(Undone { object, conflicts: undo.conflicts, managers })
    }
}

/// The server leaves these out when they are empty. Their entries are undone one by one.
const MAPS: [&str; 2] = ["labels", "annotations"];

fn metadata() -> FieldPath {
    FieldPath::root().key("metadata")
}

fn with_maps(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for key in MAPS {
            metadata.entry(key).or_insert(json!({}));
        }
    }
    object
}
