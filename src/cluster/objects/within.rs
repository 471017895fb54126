//! Rewrites objects within one version, until a whole list shows nothing left to do.

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::wording::count;
use serde_json::Value;

use super::pass;
use super::rewrite::{Stop, Writer};
use super::tally::Tally;
use crate::cluster::api::client::Client;
use crate::cluster::backup::Backup;
use crate::cluster::ownership::managers::Managers;
use crate::cluster::rules::OBJECT_UNMIGRATED;
use crate::cluster::subject::{Subject, migrated};

/// Objects can return to the old shape behind a pass; a writer that keeps doing it has to change.
const PASSES: usize = 6;

fn has_work(migrations: &[Migration], object: &Value) -> bool {
    Managers::are_unsettled(object)
        || !migrated(migrations, object).is_ok_and(|goal| goal.object == *object)
}

/// The failures are those of the last pass, which changed nothing and so verified the others.
pub fn rewrite(client: &Client, subject: &Subject, backup: &Backup, first: &str) -> Result<Tally> {
    let mut total = Tally::default();
    for collection in subject.collections()? {
        let writer = Writer { client, collection: &collection };
        let attempt = |now: &Value| {
            let goal = migrated(&subject.within, now)
                .map_err(|conflict| Stop::from(collection.place(conflict.finding(now), now)))?;
            if goal.object != *now {
                backup.secure(subject.name(), now, &goal.object)?;
            }
            writer.reach(now, &goal)
        };
        for number in 1..=PASSES {
            let doing = if number == 1 { first } else { "verifying" };
            let mut tally = pass::write(
                writer,
                &subject.installed,
                doing,
                |object| has_work(&subject.within, object),
                attempt,
            )?;
            if tally.changed > 0 && number < PASSES {
                total.changed += tally.changed;
                continue;
            }
            if tally.changed > 0 {
                let message = format!(
                    "{} had the old shape again after {PASSES} passes",
                    count(tally.changed, "object")
                );
                let help =
                    "migrate or pause whatever writes the old shape, and run the command again";
                tally
                    .findings
                    .push(Finding::new(&OBJECT_UNMIGRATED, message).crd(subject.name()).help(help));
                tally.failed += tally.changed;
            }
            total.add(tally);
            break;
        }
    }
    Ok(total)
}
