//! Why a file is refused and what it loses, at the lines of its text as it was.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::{ANCHOR_SHARED, EDIT_UNSAFE, MIGRATION_NOT_IDEMPOTENT};
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::path::exact;
use crdsmith_core::yaml::{self, Document};

use super::objects::Objects;
use super::pass::Mismatch;
use super::transcribe::Cause;
use super::{Location, Scope, causes, run_step};
use crate::migrate::stage::Staged;

/// The text as it was. Only findings need it, so it is read again rather than kept.
fn original(text: &str) -> Vec<Document> {
    yaml::read(text).unwrap_or_default()
}

fn line_of(documents: &[Document], location: &Location) -> Option<usize> {
    Some(documents.get(location.document)?.layout.line_of(&location.path))
}

/// A finding for every object that has a conflict, and not only for the first.
pub fn conflicts(
    text: &str,
    scope: &Scope<'_>,
    migrations: &[Migration],
    direction: Direction,
) -> Vec<Finding> {
    let mut documents = original(text);
    if let Some(subject) = &scope.subject {
        // A conflict hides the values of what it knows to be a Secret.
        let patches = documents.iter_mut().filter_map(|one| one.value.as_object_mut());
        patches.for_each(|patch| drop(patch.insert("kind".into(), subject["kind"].clone())));
    }
    let objects = Objects::of(&documents, scope, migrations, direction);
    let (mut findings, mut failed) = (Vec::new(), BTreeSet::new());
    for (index, migration) in migrations.iter().enumerate() {
        for location in objects.targets(&documents, index) {
            let mut steps = causes(migration, direction).filter(|_| !failed.contains(location));
            let conflict =
                steps.find_map(|cause| run_step(&mut documents, &objects, location, cause).err());
            let Some(conflict) = conflict else { continue };
            let Document { value, layout, .. } = &documents[location.document];
            let object = exact::get(value, location.path.segments()).unwrap_or(value);
            let line = layout.line_of(&location.path.join(conflict.path.segments()));
            findings.push(conflict.finding(object).line(line));
            failed.insert(location);
        }
    }
    findings.sort_by_key(|finding| finding.line);
    if findings.is_empty() {
        findings.push(refusal(text, Mismatch { location: Location::default(), anchor: None }));
    }
    findings
}

/// Gives each finding about an object the line of its path.
pub fn located<'a>(text: &str, found: impl Iterator<Item = (&'a Location, Staged)>) -> Vec<Staged> {
    let documents = LazyCell::new(|| original(text));
    let locate = |(object, (stage, finding)): (&Location, Staged)| {
        let path = object.path.join(finding.path.as_ref().map_or(&[], |path| path.segments()));
        (stage, finding.line(line_of(&documents, &Location { document: object.document, path })))
    };
    found.map(locate).collect()
}

pub fn refusal(text: &str, Mismatch { location, anchor }: Mismatch) -> Finding {
    let documents = original(text);
    let repeated = documents.get(location.document).and_then(|one| one.repeated_keys.first());
    let finding = match (anchor, repeated) {
        (Some(anchor), _) => {
            let message = format!(
                "this value is shared through the anchor `&{anchor}`, and no edit is right for \
                 every alias or merge key that uses it"
            );
            Finding::new(&ANCHOR_SHARED, message)
                .help(format!("write the value out in place of `*{anchor}`, and run again"))
        }
        (None, repeated) => {
            let message = "the edited text would not mean what the migration makes of this value";
            Finding::new(&EDIT_UNSAFE, message).help(match repeated {
                Some((key, line)) => format!("`{key}` is given again on line {line}; remove one"),
                None if text.replace("\r\n", "").contains('\r') => {
                    "a line ends in a bare carriage return; save the file with LF or CRLF".into()
                }
                None if !text.ends_with('\n') => "end the file with a line break".into(),
                None => "write the value as plain `key: value` lines, or migrate it by hand".into(),
            })
        }
    };
    finding.line(line_of(&documents, &location)).path(location.path)
}

pub fn not_idempotent(
    text: &str,
    location: &Location,
    migration: &Migration,
    cause: Cause<'_>,
) -> Finding {
    let step = cause.step().map_or("toVersion".into(), ToString::to_string);
    let message = format!(
        "a second run would change this object again, with `{step}` of {}",
        migration.file.display()
    );
    Finding::new(&MIGRATION_NOT_IDEMPOTENT, message)
        .help("give migrations oldest first, or migrate this object by hand")
        .line(line_of(&original(text), location))
}
