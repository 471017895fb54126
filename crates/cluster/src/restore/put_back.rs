//! Puts the objects of a backup back.

use std::collections::{BTreeSet, HashSet};

use crdsmith_core::apiserver::validate;
use crdsmith_core::model::Schema;
use crdsmith_core::path::Segment;
use serde_json::{Map, Value};

use super::RestoreOptions;
use super::undo::{States, Undo};
use crate::Result;
use crate::access::{Goal, Installed, Ownership, Stop, Tally, Writer, pass};
use crate::api::Part;
use crate::backup::{Backup, History, Objects};
use crate::object::{uid, with_status_of};
use crate::objects::hidden::Hidden;
use crate::ownership::Managers;
use crate::rules::{RESTORE_CONFLICT, RESTORE_INCOMPLETE};

pub struct PutBack<'a> {
    pub writer: Writer<'a>,
    pub history: &'a History,
    pub objects: &'a Objects,
    pub schema: Option<&'a Schema>,
    pub options: &'a RestoreOptions<'a>,
    /// Where the states that this replaces go. There is none in a plan.
    pub backup: Option<&'a Backup<'a>>,
}

impl PutBack<'_> {
    pub fn run(&self, installed: &Installed) -> Result<Tally> {
        let (client, collection) = (self.writer.client, self.writer.collection);
        let mut gone: HashSet<_> = self.objects.keys().map(String::as_str).collect();
        let mut has_work = |object: &Value| {
            gone.remove(uid(object));
            self.objects.get(uid(object)).is_some_and(|positions| positions.was_migrated())
        };
        let mut tally = Tally::default();
        if let Some(backup) = self.backup {
            let attempt = |now: &Value| {
                let goal = self.goal(now)?;
                if goal.object != *now {
                    if !self.options.force {
                        let help = "install a CRD that has the field, or pass --force to erase it";
                        let checked = Hidden::default().check(&installed.crd, collection, now);
                        checked.map_err(|finding| finding.help(help))?;
                    }
                    backup.secure(&collection.crd, now, &goal.object)?;
                }
                self.writer.update(now, &goal)
            };
            tally = pass::write(self.writer, installed, "restoring", has_work, attempt)?;
        } else {
            tally.objects =
                pass::read(client, collection, "reading", |now| match has_work(&now) {
                    true => tally.count(self.goal(&now).map(|goal| goal.object != now)),
                    false => Ok(()),
                })?;
        }
        let mut gone: Vec<_> = gone.into_iter().map(|uid| self.objects[uid]).collect();
        gone.sort_by_key(|positions| positions.order());
        for positions in gone {
            self.bring_back(&self.history.states(positions)?.0, &mut tally)?;
        }
        Ok(tally)
    }

    /// For an object that has been deleted since the backup.
    fn bring_back(&self, object: &Value, tally: &mut Tally) -> Result<()> {
        let incomplete = |why| self.writer.collection.finding(&RESTORE_INCOMPLETE, object, why);
        if !object["metadata"].is_object() || object["metadata"]["deletionTimestamp"].is_string() {
            return Ok(());
        }
        if !self.options.recreate {
            let help = "pass --recreate to create it again";
            tally.findings.push(incomplete("it has been deleted since").help(help));
            return Ok(());
        }
        match if self.backup.is_some() { self.recreate(object) } else { Ok(true) } {
            Err(Stop::Conflict | Stop::Deleted) => {
                let why = "another object has its name, or wrote to it while it was being created";
                tally.findings.push(incomplete(why));
                Ok(())
            }
            outcome => tally.count(outcome),
        }
    }

    fn goal(&self, now: &Value) -> Result<Goal, Stop> {
        let Some(positions) = self.objects.get(uid(now)) else { return Err(Stop::Deleted) };
        let (original, mut migrated) = self.history.states(*positions)?;
        if let Some(schema) = self.schema {
            // The server has filled in the defaults below the new path.
            validate::decode(&mut migrated, schema);
        }
        let (mut undo, mut object) = (Undo::default(), now.clone());
        let keys = [&original, now].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        for key in keys.collect::<BTreeSet<_>>() {
            if !validate::is_resource_key(key) {
                let states = States {
                    original: original.get(key),
                    migrated: migrated.get(key),
                    now: now.get(key),
                };
                set(&mut object, key, undo.child(Segment::key(key), states, self.schema));
            }
        }
        if let Some(path) = undo.conflicts.first().filter(|_| !self.options.force) {
            let finding = self.writer.collection.finding(
                &RESTORE_CONFLICT,
                now,
                format!("{path} has been edited since the backup"),
            );
            return Err(finding
                .path(path.clone())
                .help("pass --force to overwrite that edit")
                .into());
        }
        for key in ["labels", "annotations"] {
            let [original, migrated, now] =
                [&original, &migrated, now].map(|state| state["metadata"].get(key));
            let mut undo = Undo::default();
            let undone = undo.child(Segment::key(key), States { original, migrated, now }, None);
            // A manifest that has been applied since stays the last applied one.
            if undo.conflicts.is_empty() || self.options.force {
                set(&mut object["metadata"], key, undone);
            }
        }
        Ok(Goal { object, ownership: Ownership::AsBefore(Managers::of(&original)) })
    }

    fn recreate(&self, original: &Value) -> Result<bool, Stop> {
        let Writer { client, collection } = self.writer;
        let mut object = original.clone();
        for key in ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"] {
            set(&mut object["metadata"], key, None);
        }
        client.wait_for_turn()?;
        let mut created = self.writer.accepted(collection.create(client, &object)?, &object)?;
        if collection.has_status && original.get("status").is_some() {
            created = self.writer.put(Part::Status, &with_status_of(&created, original), false)?;
        }
        Managers::of(original).write_to(&mut created);
        self.writer.put(Part::Main, &created, false).map(|_| true)
    }
}

fn set(parent: &mut Value, key: &str, value: Option<Value>) {
    if let Some(fields) = parent.as_object_mut() {
        fields.remove(key);
        fields.extend(value.map(|value| (key.to_owned(), value)));
    }
}
