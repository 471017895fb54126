//! Migrates the text of a file, changing only the lines that must change.
//!
//! Each step runs on the parsed values first. Its changes are then made in the text, the text is
//! read again, and unless it now means exactly what the engine made, the file is refused.

mod assign;
mod draft;
mod findings;
mod lines;
mod objects;
mod pass;
mod piece;
mod render;
mod reshape;
mod sharing;
mod slot;
mod splice;
mod style;
#[cfg(test)]
pub mod tests;
mod transcribe;
mod unified;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::{Account, Conflict, Direction, Hints, Migration};
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::{Document, NodeKind};

use self::objects::Objects;
pub use self::objects::{Scope, may_hold_objects};
use self::pass::Pending;
pub use self::splice::{Kept, line_break};
pub use self::style::{Habits, Indents};
use self::transcribe::Cause;
pub use self::unified::Hunks;
use super::stage::{Stage, Staged};
use super::variables;

/// A migrated file.
pub struct Rewritten<'t> {
    pub text: Cow<'t, str>,
    pub documents: Vec<Document>,
    /// How many objects a migration's target matched, and how many of them changed.
    pub matched: usize,
    pub changed: usize,
    /// One for each value that was dropped or left.
    pub findings: Vec<Staged>,
    pub kept: Vec<Kept>,
    habits: Option<Habits<'t>>,
}

#[cfg(any(fuzzing, test))]
impl Rewritten<'_> {
    /// The hunks of a unified diff from `original`, which in its file comes after `bom`.
    pub fn hunks(&self, original: &str, bom: &'static str) -> String {
        Hunks::of_edit([original.into(), self.text.to_string()], &self.kept, bom).to_string()
    }
}

/// A path in one of a file's documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub document: usize,
    pub path: FieldPath,
}

#[cfg(any(fuzzing, test))]
pub fn rewrite<'t>(
    text: &'t str,
    documents: Vec<Document>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    rewrite_in(&Scope::default(), text, documents, migrations, direction)
}

/// Runs `migrations`, in the order given, over `text`, which reads as `documents`. Findings have
/// lines of `text`, but no file.
pub fn rewrite_in<'t>(
    scope: &Scope<'t>,
    text: &'t str,
    documents: Vec<Document>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    let objects = Objects::of(&documents, scope, migrations, direction);
    let kept = vec![Kept { old: 0, new: 0, length: text.len() }];
    let mut file = Rewritten {
        text: text.into(),
        documents,
        matched: 0,
        changed: 0,
        findings: Vec::new(),
        kept,
        habits: scope.habits,
    };
    let (mut matched, mut changed) = (BTreeSet::<&Location>::new(), BTreeSet::new());
    let (mut accounts, mut unknown) = (BTreeMap::<_, Account>::new(), Vec::new());
    for (index, migration) in migrations.iter().enumerate() {
        let targets = objects.targets(&file.documents, index);
        if targets.is_empty() {
            continue;
        }
        matched.extend(&targets);
        for (step, cause) in causes(migration, direction).enumerate() {
            let mut pending = Vec::new();
            for &location in &targets {
                let Ok((account, left)) = run_step(&mut file.documents, &objects, location, cause)
                else {
                    return Err(findings::conflicts(text, scope, migrations, direction));
                };
                unknown.extend(Stage::Variables(index, step).of(left).map(|one| (location, one)));
                if !account.changes.is_empty() {
                    changed.insert(location);
                    pending.push(Pending { location, changes: account.changes.clone().into() });
                }
                if account != Account::default() {
                    accounts.entry(location).or_default().append(account);
                }
            }
            if pending.is_empty() {
                continue;
            }
            let (edited, documents) = pass::write_changes(
                &file.text,
                file.documents,
                pending,
                cause,
                file.habits,
                &mut file.kept,
            )
            .map_err(|mismatch| vec![findings::refusal(text, mismatch)])?;
            (file.text, file.documents) = (edited.into(), documents);
        }
    }
    if !changed.is_empty() && scope.subject.is_none() {
        check_idempotent(text, &mut file.documents, scope, migrations, direction)?;
    }
    let lost = accounts.iter().flat_map(|(location, account)| {
        account.entries.iter().map(|entry| (*location, (Stage::Losses, entry.finding())))
    });
    file.findings = findings::located(text, lost.chain(unknown));
    Ok(Rewritten { matched: matched.len(), changed: changed.len(), ..file })
}

fn causes(migration: &Migration, direction: Direction) -> impl Iterator<Item = Cause<'_>> {
    let indices = migration.steps_in(direction).map(|(index, _)| Some(index)).chain([None]);
    indices.map(move |index| Cause { migration: Some(migration), index, direction })
}

/// Changes the value, and leaves the layout as it is. Gives a finding for each variable in the way.
fn run_step(
    documents: &mut [Document],
    objects: &Objects<'_>,
    location: &Location,
    cause: Cause<'_>,
) -> Result<(Account, Vec<Finding>), Conflict> {
    let Document { value, layout, .. } = &mut documents[location.document];
    let object = tree::get_mut(value, location.path.segments());
    let Some((object, migration)) = object.zip(cause.migration) else {
        return Ok(Default::default());
    };
    let Some(step) = cause.step() else {
        let is_own = migration.target.matches(object, cause.direction);
        let change = is_own.then(|| migration.relabel(object, cause.direction)).flatten();
        return Ok((Vec::from_iter(change).into(), Vec::new()));
    };
    if migration.target.is_any() && !objects.takes(location, object, step) {
        return Ok(Default::default());
    }
    let written_order = |path: &FieldPath| match layout
        .at(&location.path.join(path.segments()))
        .map(|node| &node.kind)
    {
        Some(NodeKind::Mapping { entries, .. }) => {
            entries.iter().map(|entry| entry.name.clone()).collect()
        }
        _ => Vec::new(),
    };
    let hints = Hints { order: &written_order, ..Hints::default() };
    let (account, unknown) = variables::apply(step, object, cause.direction, &hints)?;
    Ok((account, unknown.into_iter().map(|path| variables::finding(step, path)).collect()))
}

/// Refuses a result that a second run would change. Loading catches what is wrong with a
/// migration itself; this catches what depends on the values, and files given out of order.
fn check_idempotent(
    text: &str,
    documents: &mut [Document],
    scope: &Scope<'_>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<(), Vec<Finding>> {
    // Found anew, since a step may have moved an object that is inside another.
    let objects = Objects::of(documents, scope, migrations, direction);
    for (index, migration) in migrations.iter().enumerate() {
        for location in objects.targets(documents, index) {
            let acts = |cause: &Cause<'_>| {
                let made = run_step(documents, &objects, location, *cause);
                !made.is_ok_and(|(account, _)| account.changes.is_empty())
            };
            if let Some(cause) = causes(migration, direction).find(acts) {
                return Err(vec![findings::not_idempotent(text, location, migration, cause)]);
            }
        }
    }
    Ok(())
}
