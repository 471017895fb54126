//! What became of each value of an object.
//!
//! An account holds only the losses that the migration file asks for. Any other loss is a
//! [`Conflict`](super::Conflict), which leaves the object as it was.

use super::Change;
use crate::finding::Finding;
use crate::migration::rules::{VALUE_DROPPED, VALUE_LEFT_BEHIND, VALUE_UNMAPPED};
use crate::path::{FieldPath, Segment};

/// What some steps did to one object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Account {
    /// In the order in which they were made.
    pub changes: Vec<Change>,
    /// The values that did not come through. Every other one was kept, moved or converted.
    pub entries: Vec<Entry>,
    /// Where a step found a value of the kind that it makes. An earlier step need not know that one.
    pub known: Vec<FieldPath>,
}

/// A value that is gone, or that a step should have taken along and did not.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Where the value was before the first step.
    pub path: FieldPath,
    /// The step's key in the file.
    pub step: &'static str,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Moved {
        to: FieldPath,
    },
    /// It has another form, and is all or part of the value at `to`.
    Converted {
        to: FieldPath,
    },
    /// All or some of it is gone, as the step says.
    Dropped,
    /// It is gone, because `keepExisting` prefers the value at `by`.
    Displaced {
        by: FieldPath,
    },
    /// It stays as it is, because `mapValues` does not list it.
    Unmapped,
    /// It stays at a path that the step vacates, because `when` is false for it.
    LeftBehind,
}

impl Fate {
    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Dropped | Self::Displaced { .. })
    }

    pub fn is_left(&self) -> bool {
        matches!(self, Self::Unmapped | Self::LeftBehind)
    }
}

impl Account {
    /// Whether the steps changed nothing, and left nothing undone.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.entries.iter().all(|entry| !entry.fate.is_left())
    }

    /// What became of the value that the input had at `path`.
    pub fn fate_of(&self, path: &FieldPath) -> Fate {
        let entry = self.entries.iter().find(|entry| path.starts_with(&entry.path));
        entry.map_or_else(|| self.follow(path), |entry| entry.fate.clone())
    }

    /// Adds the account of the steps that ran next.
    pub fn append(&mut self, later: Self) {
        let mut entries = std::mem::take(&mut self.entries);
        // A later step may take care of a value that an earlier one left.
        entries.retain(|entry| {
            let Some(now) = entry.fate.is_left().then(|| self.place_of(&entry.path)) else {
                return true;
            };
            match later.follow(&now) {
                _ if entry.fate == Fate::Unmapped && later.known.contains(&now) => false,
                Fate::Kept => true,
                Fate::Moved { .. } => entry.fate == Fate::Unmapped,
                _ => false,
            }
        });
        let traced = |entry: Entry| Entry { path: self.source_of(entry.path), ..entry };
        entries.extend(later.entries.into_iter().map(traced));
        self.entries = entries;
        let known: Vec<_> = later.known.into_iter().map(|path| self.source_of(path)).collect();
        self.known.extend(known);
        self.changes.extend(later.changes);
    }

    pub(super) fn note(&mut self, path: FieldPath, fate: Fate) {
        self.entries.push(Entry { path, step: "", fate });
    }

    /// The fate of a value, as far as the changes alone show it.
    fn follow(&self, path: &FieldPath) -> Fate {
        let (mut at, mut is_converted) = (path.clone(), false);
        for change in &self.changes {
            match change {
                Change::Moved { from, to, .. } => at = rebased(at, from, to),
                Change::Removed { path, .. } if at.starts_with(path) => return Fate::Dropped,
                Change::Removed { path, .. } => at = shifted(at, path, -1),
                Change::Added { path, .. } => at = shifted(at, path, 1),
                Change::Replaced { path, .. } | Change::Reshaped { path, .. } => {
                    if at.starts_with(path) {
                        (at, is_converted) = (path.clone(), true);
                    }
                }
            }
        }
        match is_converted {
            true => Fate::Converted { to: at },
            false if at == *path => Fate::Kept,
            false => Fate::Moved { to: at },
        }
    }

    fn place_of(&self, path: &FieldPath) -> FieldPath {
        match self.follow(path) {
            Fate::Moved { to } | Fate::Converted { to } => to,
            _ => path.clone(),
        }
    }

    /// Where the input had the value that is now at `path`.
    fn source_of(&self, path: FieldPath) -> FieldPath {
        self.changes.iter().rev().fold(path, |at, change| match change {
            Change::Moved { from, to, .. } => rebased(at, to, from),
            Change::Removed { path, .. } => shifted(at, path, 1),
            Change::Added { path, .. } if !at.starts_with(path) => shifted(at, path, -1),
            Change::Replaced { path, .. } | Change::Reshaped { path, .. }
                if at.starts_with(path) =>
            {
                path.clone()
            }
            Change::Added { .. } | Change::Replaced { .. } | Change::Reshaped { .. } => at,
        })
    }
}

impl From<Vec<Change>> for Account {
    fn from(changes: Vec<Change>) -> Self {
        Self { changes, ..Self::default() }
    }
}

impl Entry {
    /// Names the value by its path alone, since it may be secret.
    pub fn finding(&self) -> Finding {
        let step = self.step;
        let finding = match &self.fate {
            Fate::Unmapped => {
                let message = format!("`{step}` does not list this value, so it stays");
                Finding::new(&VALUE_UNMAPPED, message)
                    .help("list it, or give the step an `otherwise`")
            }
            Fate::LeftBehind => {
                let message = format!("the `when` of `{step}` leaves this value at its old path");
                Finding::new(&VALUE_LEFT_BEHIND, message)
                    .help("add a step that takes the value along, or a `remove` if it may go")
            }
            _ => Finding::new(&VALUE_DROPPED, format!("`{step}` loses this value")),
        };
        finding.path(self.path.clone())
    }
}

/// `path` once the value at `from` is at `to`.
fn rebased(path: FieldPath, from: &FieldPath, to: &FieldPath) -> FieldPath {
    path.segments().strip_prefix(from.segments()).map(|below| to.join(below)).unwrap_or(path)
}

/// `path` once the list items from `item` on have moved `by` so many places.
fn shifted(path: FieldPath, item: &FieldPath, by: isize) -> FieldPath {
    let Some((Segment::Index(first), list)) = item.segments().split_last() else { return path };
    match path.segments().strip_prefix(list) {
        Some([Segment::Index(index), below @ ..]) if index >= first => {
            FieldPath::from(list).index(index.saturating_add_signed(by)).join(below)
        }
        _ => path,
    }
}
