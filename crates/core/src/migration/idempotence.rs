//! Refuses migrations that a second run would take further.
//!
//! The check is by example: it builds small objects that set each step off, runs all steps twice,
//! and so can show the object that goes wrong.

use std::collections::BTreeSet;

use serde_json::Value;

use super::rules::MIGRATION_NOT_IDEMPOTENT;
use super::{Direction, Effect, Migration, Step, Target, groups};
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
    if migration.target.is_across() {
        return Ok(());
    }
    located(migration).try_for_each(|step| check_in_place(&step))?;
    for group in grouped(located(migration).collect()) {
        // With `a` to `b` and `b` to `c`, a value at `b` may be an old one or a new one.
        for (_, index, step) in group.iter().filter(|(_, _, step)| step.destination().is_some()) {
            let from = step.path();
            let feeds = |other: &&Step| other.destination().is_some_and(|to| overlap(to, from));
            let mut others = group.iter().map(|(_, _, other)| *other).filter(|other| other != step);
            if let Some(feeder) = others.find(feeds) {
                let message =
                    format!("{from} is the output of `{feeder}` and the input of `{step}`");
                let finding = Finding::new(&MIGRATION_NOT_IDEMPOTENT, message).help(HELP);
                return Err(migration.locate(finding, Some(*index)).into());
            }
        }
        run_twice(&group)?;
    }
    Ok(())
}

fn grouped(steps: Vec<Located<'_>>) -> Vec<Vec<Located<'_>>> {
    let groups = groups::independent(&steps.iter().map(|(_, _, step)| *step).collect::<Vec<_>>());
    groups.into_iter().map(|group| group.into_iter().map(|index| steps[index]).collect()).collect()
}

/// Refuses a `convert` in place that would convert its own result. With a `when`, only the values
/// that it picks say anything. Without one, some value has to show that the step comes to rest.
fn check_in_place((migration, index, step): &Located<'_>) -> Result<(), Box<Finding>> {
    let Effect::Computes(convert) = step.effect() else { return Ok(()) };
    if step.destination().is_some() {
        return Ok(());
    }
    let mut unguarded = convert.clone();
    unguarded.is_within_version = false;
    let unguarded = Step::Convert(unguarded).allowing_loss();
    let (mut has_run, mut cause) = (convert.when.is_some(), None);
    for start in step.triggers() {
        let mut once = start.clone();
        if unguarded.apply(&mut once, Direction::Forward).is_err() {
            continue;
        }
        has_run = true;
        let again = unguarded.apply(&mut once.clone(), Direction::Forward);
        if !again.is_ok_and(|account| account.changes.is_empty()) {
            cause.get_or_insert(format!(
                "it turns {start} into {once}, and would convert that again"
            ));
        }
    }
    let cause =
        cause.or_else(|| (!has_run).then(|| "nothing keeps it from converting its result".into()));
    let Some(cause) = cause else { return Ok(()) };
    let help = "add a `when` that holds only for old values, such as `type(self) == string`; or \
                give the result a path of its own with `to`";
    let finding =
        Finding::new(&MIGRATION_NOT_IDEMPOTENT, format!("`{step}` cannot run twice: {cause}"));
    Err(migration.locate(finding.help(help), Some(*index)).into())
}

/// Checks the migrations that can meet in one object.
pub fn check_together(migrations: &[&Migration]) -> Result<(), Box<Finding>> {
    let within: Vec<_> = migrations.iter().filter(|one| !one.target.is_across()).collect();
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
        let steps = meeting.iter().flat_map(|index| located(within[*index])).collect();
        grouped(steps).iter().try_for_each(|group| run_twice(group))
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
            let changes = step.apply(&mut earlier, Direction::ReverseLossy).ok()?.changes;
            (!changes.is_empty()).then(|| earlier.clone())
        });
        for start in [example].into_iter().chain(sources) {
            let mut object = start.clone();
            let run = |step: &Step, object: &mut Value| {
                step.allowing_loss().apply(object, Direction::Forward)
            };
            if steps.iter().any(|(_, _, step)| run(step, &mut object).is_err()) {
                continue;
            }
            let once = object.clone();
            let acts_again = |(_, _, step): &&Located<'_>| {
                !run(step, &mut object).is_ok_and(|account| account.changes.is_empty())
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
