//! Merging and comparing JSON values.

use serde_json::{Map, Value};

use crate::path::{FieldPath, Segment};

/// The key of a strategic merge patch that says `replace` or `delete`.
pub const PATCH_DIRECTIVE: &str = "$patch";

/// Whose rules a merge follows. All merge maps key by key, and replace anything else whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// Helm's, between values files. A null stays.
    Helm,
    /// A JSON merge patch. A null deletes its key.
    Rfc7386,
    /// Like `Rfc7386`, with `$patch: replace`. `$patch: delete` empties a map.
    Strategic,
    /// Like `Strategic`, but `$patch: delete` deletes the map's key too.
    Kustomize,
}

pub fn merge(target: &mut Value, patch: &Value, rules: Merge) {
    let Value::Object(changes) = patch else { return target.clone_from(patch) };
    let has_directives = matches!(rules, Merge::Strategic | Merge::Kustomize);
    let directive = (patch[PATCH_DIRECTIVE].as_str()).filter(|word| {
        has_directives && (rules == Merge::Kustomize || ["replace", "delete"].contains(word))
    });
    let mut fields = match target.take() {
        Value::Object(fields) if !matches!(directive, Some("replace" | "delete")) => fields,
        _ => Map::new(),
    };
    for (key, change) in changes.iter().filter(|_| directive != Some("delete")) {
        let deletes = (change.is_null() && rules != Merge::Helm)
            || (change[PATCH_DIRECTIVE] == "delete" && rules == Merge::Kustomize);
        if deletes {
            fields.remove(key);
        } else if key != PATCH_DIRECTIVE || directive.is_none() {
            merge(fields.entry(key).or_insert(Value::Null), change, rules);
        }
    }
    *target = fields.into();
}

/// A place at which two values differ. `None` means that a side has nothing there.
pub struct Difference<'a> {
    pub path: FieldPath,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
}

/// How the items of two lists are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    ByIndex,
    /// Equal items at the end are left alone, and surplus items come last first. Made in order,
    /// the differences then turn the old list into the new one.
    AsEdits,
}

/// Every difference, each as deep as both values have the same shape.
pub fn differences<'a>(old: &'a Value, new: &'a Value, lists: Lists) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    let mut pending = vec![Difference { path: FieldPath::root(), old: Some(old), new: Some(new) }];
    while let Some(pair) = pending.pop() {
        let mut below = |segment, old, new| {
            if old != new {
                pending.push(Difference { path: pair.path.child(segment), old, new });
            }
        };
        // The last one that is pushed comes first.
        match (pair.old, pair.new) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
                keys.rev().for_each(|key| below(Segment::key(key), old.get(key), new.get(key)));
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                let ends = old.iter().rev().zip(new.iter().rev());
                let same = ends.take_while(|(a, b)| lists == Lists::AsEdits && a == b).count();
                let (old, new) = (&old[..old.len() - same], &new[..new.len() - same]);
                let mut indices = Vec::from_iter((0..old.len().max(new.len())).rev());
                if lists == Lists::AsEdits {
                    indices[..old.len().saturating_sub(new.len())].reverse();
                }
                indices
                    .into_iter()
                    .for_each(|at| below(Segment::Index(at), old.get(at), new.get(at)));
            }
            (old, new) if old != new => found.push(pair),
            _ => {}
        }
    }
    found
}

/// The first path at which two values differ, or the root if there is none.
pub fn first_difference(a: &Value, b: &Value) -> FieldPath {
    differences(b, a, Lists::ByIndex).into_iter().next().map(|first| first.path).unwrap_or_default()
}
