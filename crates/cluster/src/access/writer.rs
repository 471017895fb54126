//! Changes one object, under its resourceVersion, and leaves its fields with their owners.

use std::time::Duration;

use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::migration::Change;
use crdsmith_core::model::CRD_KIND;
use serde_json::Value;

use crate::api::{Answer, Client, Collection, Part};
use crate::object::{Difference, differences, is_in_metadata, is_in_status, with_status_of};
use crate::ownership::Managers;
use crate::rules::{OBJECT_REFUSED, OBJECT_UNMIGRATED, OWNERSHIP_LOST, VALUE_WOULD_BE_LOST};
use crate::{Error, Result};

const ATTEMPTS: u32 = 30;

/// What an object should become.
pub struct Goal {
    pub object: Value,
    pub ownership: Ownership,
}

impl Goal {
    /// For a write that moves no field.
    pub fn of(object: Value) -> Self {
        Self { object, ownership: Ownership::Follows(Vec::new()) }
    }
}

/// How to tell whose the changed fields are.
pub enum Ownership {
    Follows(Vec<Change>),
    /// They go to their present owners, and to those that had them in an earlier state.
    AsBefore(Managers),
}

pub enum WriteResult {
    Unchanged,
    Changed,
    Deleted,
    /// With a warning, the object was changed all the same.
    Failed(Box<Finding>),
}

/// Why an attempt ended early.
pub enum Stop {
    Conflict,
    Deleted,
    Failed(Box<Finding>),
    Fatal(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Failed(finding.into())
    }
}

impl From<Box<Finding>> for Stop {
    fn from(finding: Box<Finding>) -> Self {
        Self::Failed(finding)
    }
}

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub client: &'a Client,
    pub collection: &'a Collection,
}

impl Writer<'_> {
    /// Runs `attempt`, which says whether it changed anything, and again on a fresh copy after
    /// each conflict.
    pub fn retrying(
        self,
        mut object: Value,
        attempt: impl Fn(&Value) -> Result<bool, Stop>,
    ) -> Result<WriteResult> {
        for round in 0..ATTEMPTS {
            let fresh = match attempt(&object) {
                Ok(false) if round == 0 => return Ok(WriteResult::Unchanged),
                Ok(_) => return Ok(WriteResult::Changed),
                Err(Stop::Conflict) => {
                    self.client.sleep(Duration::from_millis(10) * round)?;
                    self.client.wait_for_turn()?;
                    self.get(&object)
                }
                Err(stop) => Err(stop),
            };
            match fresh {
                Ok(fresh) => object = fresh,
                Err(Stop::Conflict) => {}
                Err(Stop::Deleted) => return Ok(WriteResult::Deleted),
                Err(Stop::Failed(finding)) => return Ok(WriteResult::Failed(finding)),
                Err(Stop::Fatal(error)) => return Err(error),
            }
        }
        let message = format!("something else wrote it first, {ATTEMPTS} times in a row");
        let finding = self.collection.finding(&OBJECT_UNMIGRATED, &object, message);
        Ok(WriteResult::Failed(finding.help("pause that writer, and run the command again").into()))
    }

    /// Takes `now` to `goal`, and says whether that took a write.
    pub fn update(self, now: &Value, goal: &Goal) -> Result<bool, Stop> {
        Ok(self.write(now, goal)?.is_some())
    }

    /// Dry runs of the writes that take `now` to `goal`.
    pub fn previews(self, now: &Value, goal: &Goal) -> Result<Vec<Value>, Stop> {
        let (main, mut previews) = (self.main_part(now, goal), Vec::new());
        if main != *now {
            previews.push(self.put(Part::Main, &main, true)?);
        }
        if main != goal.object {
            previews.push(self.put(Part::Status, &with_status_of(now, &goal.object), true)?);
        }
        Ok(previews)
    }

    fn main_part(self, now: &Value, goal: &Goal) -> Value {
        match self.collection.has_status {
            true => with_status_of(&goal.object, now),
            false => goal.object.clone(),
        }
    }

    /// Like `update`, but gives the object as it was stored. Each write leaves a state from which
    /// another run can go on.
    pub fn write(self, now: &Value, goal: &Goal) -> Result<Option<Value>, Stop> {
        if goal.object == *now {
            return self.restore_owners(now);
        }
        let main = self.main_part(now, goal);
        let status_differs = main != goal.object;
        let status_first = self.is_status_first(now, goal)?;
        let mut managers = Managers::of(now);
        let (owned_in, changes) = match &goal.ownership {
            Ownership::Follows(changes) => (now, changes.as_slice()),
            Ownership::AsBefore(earlier) => {
                managers.recall(earlier.clone());
                (&goal.object, [].as_slice())
            }
        };
        for preview in self.previews(now, goal)? {
            managers.record_owners(owned_in, changes, &preview);
        }

        let mut first = if status_first { now.clone() } else { main.clone() };
        managers.write_to(&mut first);
        let mut written = self.put(Part::Main, &first, false)?;
        if status_differs {
            written = self.put(Part::Status, &with_status_of(&written, &goal.object), false)?;
        }
        if status_first {
            let mut last = with_status_of(&main, &written);
            for key in ["resourceVersion", "managedFields"] {
                last["metadata"][key] = written["metadata"][key].take();
            }
            written = self.put(Part::Main, &last, false)?;
        }
        if Managers::of(&written).0.is_empty() {
            return self.give_managers_back(managers, written).map(Some);
        }
        Ok(self.restore_owners(&written)?.or(Some(written)))
    }

    /// The server drops managedFields to make room when a write is too large for etcd, as one that
    /// also says what each manager is owed can be.
    fn give_managers_back(self, mut managers: Managers, mut object: Value) -> Result<Value, Stop> {
        managers.restore_owners_in(&object);
        if managers.0.is_empty() {
            return Ok(object);
        }
        managers.write_to(&mut object);
        match self.put(Part::Main, &object, false) {
            Ok(written) if !Managers::of(&written).0.is_empty() => Ok(written),
            Err(Stop::Fatal(error)) => Err(Stop::Fatal(error)),
            _ => {
                let message = "it was rewritten, but the server dropped its managedFields for size";
                let help = "apply its manifest again, with --force-conflicts if need be";
                Err(self.collection.finding(&OWNERSHIP_LOST, &object, message).help(help).into())
            }
        }
    }

    /// A value that crosses into or out of the status has to arrive before it leaves.
    fn is_status_first(self, now: &Value, goal: &Goal) -> Result<bool, Stop> {
        let Ownership::Follows(changes) = &goal.ownership else { return Ok(false) };
        let crosses = |inward: bool| {
            changes.iter().any(|change| {
                matches!(change, Change::Moved { from, to, .. }
                    if is_in_status(to) == inward && is_in_status(from) != inward)
            })
        };
        let is_first = self.collection.has_status && crosses(true);
        if is_first && crosses(false) {
            let message = "values move both into and out of the status, which no one write can do";
            let finding = self.collection.finding(&VALUE_WOULD_BE_LOST, now, message);
            return Err(finding.help("run the two directions as separate migrations").into());
        }
        Ok(is_first)
    }

    fn restore_owners(self, object: &Value) -> Result<Option<Value>, Stop> {
        if !Managers::need_restoring(object) {
            return Ok(None);
        }
        let (mut managers, mut object) = (Managers::of(object), object.clone());
        managers.restore_owners();
        managers.write_to(&mut object);
        self.put(Part::Main, &object, false).map(Some)
    }

    pub fn get(self, object: &Value) -> Result<Value, Stop> {
        self.accepted(self.collection.get(self.client, object)?, object)
    }

    /// Writes strictly, and makes sure that the server kept every value as it was sent.
    pub fn put(self, part: Part, object: &Value, dry_run: bool) -> Result<Value, Stop> {
        let answer = self.collection.replace(self.client, part, object, dry_run)?;
        let written = self.accepted(answer, object)?;
        // A CRD is a built-in kind, whose zero values the server leaves out.
        if self.collection.kind == CRD_KIND {
            return Ok(written);
        }
        let is_sent = |found: &Difference| {
            !self.collection.has_status || is_in_status(&found.path) == (part == Part::Status)
        };
        let mut unlike = differences(object, &written).into_iter().filter(is_sent);
        let Some(Difference { path, is_lost }) = unlike.find(|it| !is_stamp(it, &written)) else {
            return Ok(written);
        };
        let fault = if is_lost { "not keep" } else { "change" };
        let message = match dry_run {
            true => format!("the server would accept the write, but {fault} {path}"),
            false => format!(
                "the server accepted the write, but did {fault} {path}; it is in the backup"
            ),
        };
        let help = "look for a webhook or an admission policy that changes the field or does not \
                    know it, or a storage version that lacks it";
        let finding =
            self.collection.finding(&VALUE_WOULD_BE_LOST, object, message).path(path).help(help);
        Err(if dry_run { finding.into() } else { Stop::Fatal(Failure(vec![finding]).into()) })
    }

    pub fn accepted(self, answer: Answer, object: &Value) -> Result<Value, Stop> {
        let message = answer.message();
        match answer.status {
            _ if answer.is_success() => Ok(answer.body),
            404 if answer.body["details"]["name"] == object["metadata"]["name"] => {
                Err(Stop::Deleted)
            }
            404 if answer.body["details"]["kind"] == "namespaces" => {
                Err(self.collection.finding(&OBJECT_REFUSED, object, message).into())
            }
            409 => Err(Stop::Conflict),
            // These say nothing about this object, so every other would meet them too.
            401 | 404 | 500 if !message.contains("too large") => {
                Err(answer.refusal(format!("go on with {}", self.collection.crd)).into())
            }
            _ => Err(self.collection.finding(&OBJECT_REFUSED, object, message).into()),
        }
    }
}

/// Whether admission has renewed a label or an annotation of its own, such as who wrote last.
/// What it sets has no manager.
fn is_stamp(Difference { path, is_lost }: &Difference, written: &Value) -> bool {
    let is_unowned = || {
        let managers = Managers::of(written).0;
        !managers.is_empty() && managers.iter().all(|one| !one.fields.reaches(path))
    };
    !is_lost && is_in_metadata(path) && path.keys().is_some() && is_unowned()
}
