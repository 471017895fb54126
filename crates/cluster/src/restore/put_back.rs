//! Puts the objects of a backup back.

use crdsmith_core::finding::Level;
use crdsmith_core::model::Schema;
use serde_json::Value;

use super::RestoreOptions;
use super::saved::{Saved, Undone};
use crate::Result;
use crate::access::{Goal, Installed, Ownership, Stop, Tally, Writer, pass};
use crate::api::Part;
use crate::backup::Backup;
use crate::object::{uid, with_status_of};
use crate::objects::hidden::Hidden;
use crate::ownership::Managers;
use crate::rules::{RESTORE_CONFLICT, RESTORE_INCOMPLETE};

pub struct PutBack<'a> {
    pub writer: Writer<'a>,
    pub saved: &'a Saved<'a>,
    pub schema: Option<&'a Schema>,
    pub options: &'a RestoreOptions<'a>,
    /// Where the states that this replaces go. There is none in a plan.
    pub backup: Option<&'a Backup<'a>>,
}

impl PutBack<'_> {
    pub fn run(&self, installed: &Installed) -> Result<Tally> {
        let (client, collection) = (self.writer.client, self.writer.collection);
        let mut gone = self.saved.uids();
        let mut has_work = |object: &Value| {
            gone.remove(uid(object));
            self.saved.was_migrated(uid(object))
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
        for uid in gone {
            if let Some(last) = self.saved.last_state(uid)? {
                self.bring_back(
                    &self.saved.undo(uid, &last, self.schema, true)?.object,
                    &mut tally,
                )?;
            }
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
            tally
                .findings
                .push(incomplete("it has been deleted since").level(Level::Warning).help(help));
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
        let Undone { object, conflicts, managers } =
            self.saved.undo(uid(now), now, self.schema, self.options.force)?;
        if let Some(path) = conflicts.first().filter(|_| !self.options.force) {
            let message = format!("{path} has been edited since the backup");
            let finding = self.writer.collection.finding(&RESTORE_CONFLICT, now, message);
            return Err(finding
                .path(path.clone())
                .help("pass --force to overwrite that edit")
                .into());
        }
        Ok(Goal { object, ownership: Ownership::AsBefore(managers) })
    }

    fn recreate(&self, original: &Value) -> Result<bool, Stop> {
        let Writer { client, collection } = self.writer;
        let mut object = original.clone();
        for key in ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"] {
            object["metadata"].as_object_mut().map(|metadata| metadata.remove(key));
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
