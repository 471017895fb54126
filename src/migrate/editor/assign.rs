//! Gives a text other values, where no step says how: the changes come from comparing the values.

use std::collections::VecDeque;

use crdsmith_core::finding::Finding;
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
            let mut changes = VecDeque::new();
            compare(&document.value, wanted, &FieldPath::root(), &mut changes);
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
        let (text, documents) =
            pass::write_changes(&self.text, self.documents, pending, cause, &mut self.kept)
                .map_err(|mismatch| vec![findings::refusal(&self.text, mismatch)])?;
        Ok(Self { text: text.into(), documents, ..self })
    }
}

fn compare(old: &Value, new: &Value, path: &FieldPath, changes: &mut VecDeque<Change>) {
    // A new member starts as null, since `Added` carries no value.
    let added = |path: FieldPath, new: &Value| {
        let filled = Change::Replaced { path: path.clone(), old: Value::Null, new: new.clone() };
        [Change::Added { path: path.clone(), created: path }, filled]
    };
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                match old.get(key) {
                    Some(before) => compare(before, value, &path.key(key), changes),
                    None => changes.extend(added(path.key(key), value)),
                }
            }
            let gone = old.iter().filter(|(key, _)| !new.contains_key(*key));
            changes.extend(
                gone.map(|(key, value)| Change::Removed {
                    path: path.key(key),
                    value: value.clone(),
                }),
            );
        }
        (Value::Array(old), Value::Array(new)) => {
            let same_end =
                old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
            let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
            for (index, item) in new.iter().enumerate() {
                match old.get(index) {
                    Some(before) => compare(before, item, &path.index(index), changes),
                    None => changes.extend(added(path.index(index), item)),
                }
            }
            let gone = old.iter().enumerate().skip(new.len()).rev();
            changes.extend(gone.map(|(index, item)| Change::Removed {
                path: path.index(index),
                value: item.clone(),
            }));
        }
        _ => changes.push_back(Change::Replaced {
            path: path.clone(),
            old: old.clone(),
            new: new.clone(),
        }),
    }
}
