//! Writes one step's changes into the text, and proves the result by reading it again.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};

use crdsmith_core::json::first_difference;
use crdsmith_core::migration::Change;
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use super::Location;
use super::draft::Draft;
use super::sharing::Shared;
use super::splice::{Kept, Splices, line_break};
use super::style::{Habits, Indents, Style};
use super::transcribe::Cause;

/// The changes of one object that are still to be written.
pub struct Pending<'p> {
    pub location: &'p Location,
    pub changes: VecDeque<Change>,
}

/// Where the edited text would not mean what the engine made, and the anchor to blame, if any.
pub struct Mismatch {
    pub location: Location,
    pub anchor: Option<String>,
}

/// `documents` has the layout of `text` and the values that the step made.
pub fn write_changes(
    text: &str,
    mut documents: Vec<Document>,
    mut pending: Vec<Pending<'_>>,
    cause: Cause<'_>,
    habits: Option<Habits<'_>>,
    kept: &mut Vec<Kept>,
) -> Result<(String, Vec<Document>), Mismatch> {
    let expected: Vec<Value> = documents.iter_mut().map(|document| document.value.take()).collect();
    let line_break = habits.map_or_else(|| line_break(text), |habits| habits.line_break);
    // Every line has an end while lines move about. The last one loses it again below.
    let added = if text.ends_with('\n') { "" } else { line_break };
    let mut edited = [text, added].concat();
    let mut suspect = None;
    loop {
        let splices = next_round(&edited, &documents, &mut pending, cause, habits, &mut suspect);
        let blame = |suspect: Option<Mismatch>| {
            suspect.unwrap_or(Mismatch { location: Location::default(), anchor: None })
        };
        let Some(new) = splices.apply(&edited, line_break, kept) else {
            return Err(blame(suspect));
        };
        edited = new;
        // A layout is many times the size of its text, so the old one goes before the new one comes.
        documents.clear();
        pending.retain(|object| !object.changes.is_empty());
        // Blank lines that a last block scalar keeps need theirs, though.
        if pending.is_empty()
            && !added.is_empty()
            && let Some(bare) = edited.strip_suffix(added)
            && let Ok(read) = yaml::read(bare)
            && read.iter().map(|document| &document.value).eq(&expected)
        {
            return Ok((bare.to_owned(), read));
        }
        documents = match yaml::read(&edited) {
            Ok(read) if read.len() == expected.len() => read,
            _ => return Err(blame(suspect)),
        };
        if pending.is_empty() {
            break;
        }
    }
    let Some(document) = (0..expected.len()).find(|at| documents[*at].value != expected[*at])
    else {
        return Ok((edited, documents));
    };
    let path = first_difference(&documents[document].value, &expected[document]);
    let anchor = Shared::along(&edited, &documents[document].layout, &path).0;
    let anchor = anchor.or_else(|| suspect.filter(|one| one.location.document == document)?.anchor);
    Err(Mismatch { location: Location { document, path }, anchor })
}

/// The splices for as many changes as do not touch the same text. A change that would go through
/// an alias is passed over: the same change at its anchor may well cover it.
fn next_round(
    text: &str,
    documents: &[Document],
    pending: &mut [Pending<'_>],
    cause: Cause<'_>,
    habits: Option<Habits<'_>>,
    suspect: &mut Option<Mismatch>,
) -> Splices {
    let file_indents = OnceCell::new();
    let has_anchors = text.contains('&');
    let mut splices = Splices::default();
    let mut last_style: Option<(usize, Style)> = None;
    for Pending { location, changes } in pending {
        let layout = &documents[location.document].layout;
        let style = match last_style {
            Some((document, style)) if document == location.document => style,
            _ => {
                let mut indents = Indents::of(text, [layout]);
                if let Some(habits) = habits {
                    indents = (habits.indents)(indents);
                } else if !indents.is_complete() {
                    let all = || Indents::of(text, documents.iter().map(|one| &one.layout));
                    indents = indents.or(*file_indents.get_or_init(all));
                }
                Style::of(text, layout, indents)
            }
        };
        last_style = Some((location.document, style));
        // The items of a list that is itself an alias are written elsewhere.
        let Some(root) = layout.at(&location.path) else {
            changes.clear();
            continue;
        };
        let mut scopes = BTreeSet::new();
        while let Some(change) = changes.front() {
            let mut draft = Draft { text, root, style, splices: Splices::default() };
            let scope = FieldPath::from(draft.scope(change));
            if overlaps(&scopes, &scope) {
                break;
            }
            let shared = match draft.transcribe(change, cause) {
                Ok(()) => {
                    let node = has_anchors.then(|| draft.node(change.origin().segments()).ok());
                    splices.absorb(draft.splices);
                    node.flatten().map(|node| Shared::within(text, node)).unwrap_or_default()
                }
                Err(shared) => shared,
            };
            if suspect.as_ref().is_none_or(|one| one.anchor.is_none() && shared.0.is_some()) {
                let location = Location {
                    document: location.document,
                    path: location.path.join(change.origin().segments()),
                };
                *suspect = Some(Mismatch { location, anchor: shared.0 });
            }
            scopes.insert(scope);
            changes.pop_front();
        }
    }
    splices
}

fn overlaps(scopes: &BTreeSet<FieldPath>, scope: &FieldPath) -> bool {
    // Scopes in the set are apart, so only the neighbours in sorted order can hold or be held.
    scopes.range(scope..).next().is_some_and(|after| after.starts_with(scope))
        || scopes.range(..scope).next_back().is_some_and(|before| scope.starts_with(before))
}
