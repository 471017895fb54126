//! Gives a text other values, where no step says how: the changes come from comparing the values.

use std::collections::VecDeque;

use crdsmith_core::finding::Finding;
use crdsmith_core::json::{Difference, Lists, differences};
use crdsmith_core::migration::{Change, Direction};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::pass::{self, Pending};
use super::transcribe::Cause;
use super::{Location, Rewritten, findings};

impl Rewritten<'_> {
    /// Edits the text until its documents have these values.
    pub fn assign(mut self, wanted: &[Value]) -> Result<Self, Vec<Finding>> {
        let roots: Vec<_> = (0..wanted.len())
            .map(|document| Location { document, path: FieldPath::root() })
            .collect();
        let mut pending = Vec::new();
        for ((location, document), wanted) in roots.iter().zip(&mut self.documents).zip(wanted) {
            let differences = differences(&document.value, wanted, Lists::AsEdits);
            let changes: VecDeque<_> = differences.into_iter().flat_map(changes_for).collect();
            if !changes.is_empty() {
                document.value = wanted.clone();
                pending.push(Pending { location, changes });
            }
        }
        if pending.is_empty() {
            return Ok(self);
        }
        self.changed = self.changed.max(pending.len());
        self.matched = self.matched.max(self.changed);
        let cause = Cause { migration: None, index: None, direction: Direction::Forward };
        let (text, documents) = pass::write_changes(
            &self.text,
            self.documents,
            pending,
            cause,
            self.habits,
            &mut self.kept,
        )
        .map_err(|mismatch| vec![findings::refusal(&self.text, mismatch)])?;
        Ok(Self { text: text.into(), documents, ..self })
    }
}

fn changes_for(Difference { path, old, new }: Difference<'_>) -> Vec<Change> {
    let replaced = |old: &Value, new: &Value| Change::Replaced {
        path: path.clone(),
        old: old.clone(),
        new: new.clone(),
    };
    match (old, new) {
        (Some(old), Some(new)) => vec![replaced(old, new)],
        // A new member starts as null, since `Added` carries no value.
        (None, Some(new)) => vec![
            Change::Added { path: path.clone(), created: path.clone() },
            replaced(&Value::Null, new),
        ],
        (old, None) => vec![Change::Removed { path, value: old.cloned().unwrap_or_default() }],
    }
}
