//! Migrates the text of a file, changing only the lines that must change.
//!
//! Each step runs on the parsed values first. Its changes are then made in the text, the text is
//! read again, and unless it now means exactly what the engine made, the file is refused.

mod assign;
mod draft;
mod findings;
mod lines;
mod pass;
mod piece;
mod render;
mod reshape;
mod sharing;
mod slot;
mod splice;
mod style;
#[cfg(test)]
mod tests;
mod transcribe;
mod unified;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::document::list_items;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::{Account, Conflict, Direction, Hints, Migration};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::{Document, NodeKind};
use serde_json::Value;

use self::pass::Pending;
use self::splice::Kept;
use self::transcribe::Cause;
pub use self::unified::searched_hunks;

/// A migrated file.
pub struct Rewritten<'t> {
    pub text: Cow<'t, str>,
    pub documents: Vec<Document>,
    /// How many objects a migration's target matched, and how many of them changed.
    pub matched: usize,
    pub changed: usize,
    /// A warning for each value that was dropped, or that `mapValues` does not list.
    pub warnings: Vec<Finding>,
    kept: Vec<Kept>,
}

impl Rewritten<'_> {
    /// The hunks of a unified diff from `original`, which in its file comes after `bom`.
    pub fn hunks(&self, original: &str, bom: &str) -> String {
        unified::hunks(original, &self.text, &self.kept, bom)
    }
}

/// A path in one of a file's documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Location {
    document: usize,
    path: FieldPath,
}

/// Runs `migrations`, in the order given, over `text`, which reads as `documents`. Findings have
/// lines of `text`, but no file.
pub fn rewrite<'t>(
    text: &'t str,
    documents: Vec<Document>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    rewrite_as(None, text, documents, migrations, direction)
}

/// Like `rewrite`, but takes every document to have the `apiVersion` and `kind` of `subject`, as
/// kustomize does with a patch that has a `target`.
pub fn rewrite_as<'t>(
    mut subject: Option<Value>,
    text: &'t str,
    documents: Vec<Document>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    let objects = objects(&documents);
    let kept = vec![Kept { old: 0, new: 0, length: text.len() }];
    let mut file = Rewritten {
        text: text.into(),
        documents,
        matched: 0,
        changed: 0,
        warnings: Vec::new(),
        kept,
    };
    let (mut matched, mut changed) = (BTreeSet::<&Location>::new(), BTreeSet::new());
    let mut accounts = BTreeMap::<_, Account>::new();
    for migration in migrations {
        let targets = match &mut subject {
            None => targets(&objects, &file.documents, migration, direction),
            Some(subject) if migration.target.matches(subject, direction) => {
                migration.relabel(subject, direction);
                objects.iter().collect()
            }
            Some(_) => continue,
        };
        matched.extend(&targets);
        for cause in causes(migration, direction) {
            let Ok(made) = run_step(&mut file.documents, &targets, cause) else {
                return Err(findings::conflicts(text, &objects, migrations, direction));
            };
            let mut pending = Vec::new();
            for (location, account) in made {
                if !account.changes.is_empty() {
                    changed.insert(location);
                    pending.push(Pending { location, changes: account.changes.clone().into() });
                }
                accounts.entry(location).or_default().append(account);
            }
            if pending.is_empty() {
                continue;
            }
            let (edited, documents) =
                pass::write_changes(&file.text, file.documents, pending, cause, &mut file.kept)
                    .map_err(|mismatch| vec![findings::refusal(text, mismatch)])?;
            (file.text, file.documents) = (edited.into(), documents);
        }
    }
    if !changed.is_empty() && subject.is_none() {
        check_idempotent(text, &mut file.documents, &objects, migrations, direction)?;
    }
    file.warnings = findings::of_accounts(text, &accounts);
    Ok(Rewritten { matched: matched.len(), changed: changed.len(), ..file })
}

/// Each document, or in place of a `kind: List` its items.
fn objects(documents: &[Document]) -> Vec<Location> {
    fn unpack(value: &Value, location: Location, found: &mut Vec<Location>) {
        let Some(items) = list_items(value) else { return found.push(location) };
        for (index, item) in items.iter().enumerate() {
            let path = location.path.join(&[Segment::key("items"), Segment::Index(index)]);
            unpack(item, Location { document: location.document, path }, found);
        }
    }
    let mut found = Vec::new();
    for (document, read) in documents.iter().enumerate() {
        unpack(&read.value, Location { document, path: FieldPath::root() }, &mut found);
    }
    found
}

fn targets<'p>(
    objects: &'p [Location],
    documents: &[Document],
    migration: &Migration,
    direction: Direction,
) -> Vec<&'p Location> {
    let matches = |location: &&Location| {
        let object = tree::get(&documents[location.document].value, location.path.segments());
        object.is_some_and(|object| migration.target.matches(object, direction))
    };
    objects.iter().filter(matches).collect()
}

fn causes(migration: &Migration, direction: Direction) -> impl Iterator<Item = Cause<'_>> {
    let indices = migration.steps_in(direction).map(|(index, _)| Some(index)).chain([None]);
    indices.map(move |index| Cause { migration: Some(migration), index, direction })
}

/// Changes the values, and leaves the layouts as they are.
fn run_step<'p>(
    documents: &mut [Document],
    targets: &[&'p Location],
    cause: Cause<'_>,
) -> Result<Vec<(&'p Location, Account)>, Conflict> {
    let mut made = Vec::new();
    for location in targets {
        let Document { value, layout, .. } = &mut documents[location.document];
        let Some(object) = tree::get_mut(value, location.path.segments()) else { continue };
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
        let account = match (cause.step(), cause.migration) {
            (Some(step), _) => step.apply_with(object, cause.direction, &hints)?,
            (None, Some(migration)) if migration.target.matches(object, cause.direction) => {
                Vec::from_iter(migration.relabel(object, cause.direction)).into()
            }
            (None, _) => Account::default(),
        };
        if account != Account::default() {
            made.push((*location, account));
        }
    }
    Ok(made)
}

/// Refuses a result that a second run would change. Loading catches what is wrong with a
/// migration itself; this catches what depends on the values, and files given out of order.
fn check_idempotent(
    text: &str,
    documents: &mut [Document],
    objects: &[Location],
    migrations: &[Migration],
    direction: Direction,
) -> Result<(), Vec<Finding>> {
    for migration in migrations {
        for location in targets(objects, documents, migration, direction) {
            let acts = |cause: &Cause<'_>| {
                let made = run_step(documents, &[location], *cause);
                !made.is_ok_and(|made| made.iter().all(|(_, account)| account.changes.is_empty()))
            };
            if let Some(cause) = causes(migration, direction).find(acts) {
                return Err(vec![findings::not_idempotent(text, location, migration, cause)]);
            }
        }
    }
    Ok(())
}
