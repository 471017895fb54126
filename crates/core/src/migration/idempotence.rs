//! Refuses migrations that a second run would take further.
//!
//! The check is by example: it builds small objects that set each step off, runs all steps twice,
//! and so can show the object that goes wrong.

use std::collections::BTreeSet;

use super::rules::MIGRATION_NOT_IDEMPOTENT;
use super::{Direction, Migration, Step, Target};
use crate::finding::Finding;
use crate::path::FieldPath;

const HELP: &str = "move each value straight to its final place, or migrate to a new version with \
                    `toVersion`";

/// A step, and where it was written.
type Located<'a> = (&'a Migration, usize, &'a Step);

fn located(migration: &Migration) -> impl Iterator<Item = Located<'_>> {
    migration.steps.iter().enumerate().map(move |(index, step)| (migration, index, step))
}

pub fn check_alone(migration: &Migration) -> Result<(), Box<Finding>> {
    if migration.target.to_version.is_some() {
        return Ok(());
    }
    // With `a` to `b` and `b` to `c`, a value at `b` may be an old one or a new one.
    for (_, index, step) in located(migration) {
        let Some(from) = step.destination().map(|_| step.path()) else { continue };
        let feeds = |other: &&Step| other.destination().is_some_and(|to| overlap(to, from));
        if let Some(feeder) = migration.steps.iter().filter(|other| *other != step).find(feeds) {
            let message = format!("{from} is the output of `{feeder}` and the input of `{step}`");
            let finding = Finding::new(&MIGRATION_NOT_IDEMPOTENT, message).help(HELP);
            return Err(migration.locate(finding, Some(index)).into());
        }
    }
    run_twice(&located(migration).collect::<Vec<_>>())
}

/// Checks the migrations that can meet in one object.
pub fn check_together(migrations: &[&Migration]) -> Result<(), Box<Finding>> {
    let within: Vec<_> = migrations.iter().filter(|one| one.target.to_version.is_none()).collect();
    let targets = || within.iter().map(|migration| &migration.target);
    // One target may name only the group, and another only the version.
    let named = |part: fn(&Target) -> &Option<String>| -> BTreeSet<_> {
        targets().map(|target| part(target).as_deref().unwrap_or_default()).collect()
    };
    let (groups, versions) = (named(|target| &target.group), named(|target| &target.version));
    let kinds = targets().flat_map(|target| &target.kinds).map(String::as_str).chain([""]);
    let mut meetings = BTreeSet::new();
    for kind in kinds.collect::<BTreeSet<_>>() {
        for (group, version) in groups.iter().flat_map(|a| versions.iter().map(move |b| (a, b))) {
            let meets = |index: &usize| {
                let target = &within[*index].target;
                target.has_kind(group, kind) && target.has_version(version)
            };
            meetings.insert(Vec::from_iter((0..within.len()).filter(meets)));
        }
    }
    meetings.iter().filter(|meeting| meeting.len() > 1).try_for_each(|meeting| {
        run_twice(&meeting.iter().flat_map(|index| located(within[*index])).collect::<Vec<_>>())
    })
}

fn overlap(a: &FieldPath, b: &FieldPath) -> bool {
    a.segments().len() == b.segments().len() && (a.covers(b) || b.covers(a))
}

fn run_twice(steps: &[Located<'_>]) -> Result<(), Box<Finding>> {
    for example in steps.iter().flat_map(|(_, _, step)| step.triggers()) {
        // Run backward, an example becomes an object from which later steps make that example.
        let mut earlier = example.clone();
        let sources = steps.iter().rev().filter_map(|(_, _, step)| {
            let changes = step.apply(&mut earlier, Direction::ReverseLossy).ok()?;
            (!changes.is_empty()).then(|| earlier.clone())
        });
        for start in [example].into_iter().chain(sources) {
            let mut object = start.clone();
            if steps.iter().any(|(_, _, step)| step.apply(&mut object, Direction::Forward).is_err())
            {
                continue;
            }
            let once = object.clone();
            let acts_again = |(_, _, step): &&Located<'_>| {
                !step.apply(&mut object, Direction::Forward).is_ok_and(|changes| changes.is_empty())
            };
            if let Some((migration, index, step)) = steps.iter().find(acts_again) {
                let message = format!(
                    "the output of this run is also its input: it turns {start} into {once}, \
                     which a second run would change again with `{step}`"
                );
                let finding = Finding::new(&MIGRATION_NOT_IDEMPOTENT, message).help(HELP);
                return Err(migration.locate(finding, Some(*index)).into());
            }
        }
    }
    Ok(())
}
