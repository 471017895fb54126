//! Why a file is refused and what it loses, at the lines of its text as it was.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::rules::{ANCHOR_SHARED, EDIT_UNSAFE, MIGRATION_NOT_IDEMPOTENT};
use crdsmith_core::migration::{Account, Direction, Migration};
use crdsmith_core::yaml::{self, Document};

use super::Location;
use super::pass::Mismatch;
use super::transcribe::Cause;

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
    objects: &[Location],
    migrations: &[Migration],
    direction: Direction,
) -> Vec<Finding> {
    let mut documents = original(text);
    let mut findings = Vec::new();
    for location in objects {
        let Document { value, layout, .. } = &mut documents[location.document];
        let Some(object) = tree::get_mut(value, location.path.segments()) else { continue };
        if let Some(conflict) = migrations.iter().find_map(|one| one.apply(object, direction).err())
        {
            let line = layout.line_of(&location.path.join(conflict.path.segments()));
            findings.push(conflict.finding(object).line(line));
        }
    }
    if findings.is_empty() {
        findings.push(refusal(text, Mismatch { location: Location::default(), anchor: None }));
    }
    findings
}

/// A finding for each value that is gone, or was left.
pub fn of_accounts(text: &str, accounts: &BTreeMap<&Location, Account>) -> Vec<Finding> {
    let documents = LazyCell::new(|| original(text));
    let mut findings = Vec::new();
    for (object, account) in accounts {
        for entry in &account.entries {
            let path = object.path.join(entry.path.segments());
            let location = Location { document: object.document, path };
            findings.push(entry.finding().line(line_of(&documents, &location)));
        }
    }
    findings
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
