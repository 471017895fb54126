//! Changes one object, under its resourceVersion, and leaves its fields with their owners.

use std::time::Duration;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Change;
use crdsmith_core::model::CRD_KIND;
use crdsmith_core::path::FieldPath;
use http::Method;
use serde_json::Value;

use super::object::{is_in_status, missing, with_status_of};
use crate::cluster::api::client::{Answer, Client};
use crate::cluster::api::collection::Collection;
use crate::cluster::ownership::managers::{Managers, OUR_NAME};
use crate::cluster::rules::{OBJECT_REFUSED, OBJECT_UNMIGRATED, VALUE_WOULD_BE_LOST};

const ATTEMPTS: u32 = 30;

/// What an object should become.
pub struct Goal {
    pub object: Value,
    pub ownership: Ownership,
}

/// How to tell whose the changed fields are.
pub enum Ownership {
    Follows(Vec<Change>),
    /// They go to their present owners, and to those that had them in an earlier state.
    AsBefore(Managers),
}

pub enum Outcome {
    Unchanged,
    Changed,
    Deleted,
    Failed(Box<Finding>),
}

/// Why an attempt ended early.
pub enum Stop {
    Conflict,
    Deleted,
    Failed(Box<Finding>),
    Fatal(anyhow::Error),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Failed(finding.into())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Main,
    Status,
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
    ) -> Result<Outcome> {
        for round in 0..ATTEMPTS {
            let fresh = match attempt(&object) {
                Ok(false) if round == 0 => return Ok(Outcome::Unchanged),
                Ok(_) => return Ok(Outcome::Changed),
                Err(Stop::Conflict) => {
                    std::thread::sleep(Duration::from_millis(10) * round);
                    self.client.wait_for_turn();
                    self.get(&object)
                }
                Err(stop) => Err(stop),
            };
            match fresh {
                Ok(fresh) => object = fresh,
                Err(Stop::Conflict) => {}
                Err(Stop::Deleted) => return Ok(Outcome::Deleted),
                Err(Stop::Failed(finding)) => return Ok(Outcome::Failed(finding)),
                Err(Stop::Fatal(error)) => return Err(error),
            }
        }
        let message = format!("something else wrote it first, {ATTEMPTS} times in a row");
        let finding = self.collection.finding(&OBJECT_UNMIGRATED, &object, message);
        Ok(Outcome::Failed(finding.help("pause that writer, and run the command again").into()))
    }

    /// Takes `now` to `goal`. Each write leaves a state from which another run can go on.
    pub fn reach(self, now: &Value, goal: &Goal) -> Result<bool, Stop> {
        let main = if self.collection.has_status {
            with_status_of(&goal.object, now)
        } else {
            goal.object.clone()
        };
        let (main_differs, status_differs) = (main != *now, main != goal.object);
        if !main_differs && !status_differs {
            return self.settle(now);
        }
        let status_first = self.is_status_first(now, goal)?;
        let mut managers = Managers::of(now);
        let (owned_in, changes) = match &goal.ownership {
            Ownership::Follows(changes) => (now, changes.as_slice()),
            Ownership::AsBefore(earlier) => {
                managers.recall(earlier.clone());
                (&goal.object, [].as_slice())
            }
        };
        if main_differs {
            managers.owe(owned_in, changes, &self.put(Part::Main, &main, true)?);
        }
        if status_differs {
            let preview = self.put(Part::Status, &with_status_of(now, &goal.object), true)?;
            managers.owe(owned_in, changes, &preview);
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
        self.settle(&written).map(|_| true)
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

    fn settle(self, object: &Value) -> Result<bool, Stop> {
        if !Managers::are_unsettled(object) {
            return Ok(false);
        }
        let (mut managers, mut object) = (Managers::of(object), object.clone());
        managers.settle();
        managers.write_to(&mut object);
        self.put(Part::Main, &object, false).map(|_| true)
    }

    pub fn get(self, object: &Value) -> Result<Value, Stop> {
        self.accepted(self.client.get(&self.collection.path_of(object))?, object)
    }

    /// Writes strictly, and makes sure that the server kept every field.
    pub fn put(self, part: Part, object: &Value, dry_run: bool) -> Result<Value, Stop> {
        let path = format!(
            "{}{}?fieldManager={OUR_NAME}&fieldValidation=Strict{}",
            self.collection.path_of(object),
            if part == Part::Status { "/status" } else { "" },
            if dry_run { "&dryRun=All" } else { "" },
        );
        let written = self.accepted(self.client.send(Method::PUT, &path, Some(object))?, object)?;
        let is_sent = |path: &FieldPath| {
            !self.collection.has_status || is_in_status(path) == (part == Part::Status)
        };
        let lost = missing(object, &written).into_iter().find(is_sent);
        // A CRD is a built-in kind, whose zero values the server leaves out.
        let Some(path) = lost.filter(|_| self.collection.kind != CRD_KIND) else {
            return Ok(written);
        };
        let message = match dry_run {
            true => format!("the server would accept the write, but not keep {path}"),
            false => format!(
                "the server accepted the write, but did not keep {path}; it is in the backup"
            ),
        };
        let help =
            "look for a webhook that does not know the field, or a storage version that lacks it";
        let finding =
            self.collection.finding(&VALUE_WOULD_BE_LOST, object, message).path(path).help(help);
        Err(if dry_run {
            finding.into()
        } else {
            Stop::Fatal(crdsmith_core::finding::Failure(vec![finding]).into())
        })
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
            401 | 404 | 500 if !message.contains("too large") => Err(Stop::Fatal(anyhow::anyhow!(
                "cannot go on with {}: {message}; run the command again once that is mended",
                self.collection.crd
            ))),
            _ => Err(self.collection.finding(&OBJECT_REFUSED, object, message).into()),
        }
    }
}
