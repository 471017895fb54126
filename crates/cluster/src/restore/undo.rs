//! Takes a migration's changes out of an object, and keeps every edit made since.

use std::collections::{HashMap, HashSet};

use crdsmith_core::conversion::item_key::{key_fields, key_of, positions};
use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Map, Value};

use crate::objects::hidden::overlap;

/// One place in an object, at three times.
#[derive(Clone, Copy)]
pub struct States<'a> {
    pub original: Option<&'a Value>,
    pub migrated: Option<&'a Value>,
    pub now: Option<&'a Value>,
}

#[derive(Default)]
pub struct Undo {
    at: FieldPath,
    /// Where both the migration and a later edit changed the value. These get the original.
    pub conflicts: Vec<FieldPath>,
    /// At, above and below these, a later edit is no conflict, and stays.
    pub settled: Vec<FieldPath>,
}

impl Undo {
    fn child(
        &mut self,
        segment: Segment,
        states: States<'_>,
        parent: Option<&Schema>,
    ) -> Option<Value> {
        let schema = parent.and_then(|parent| parent.child(&segment));
        self.at.push(segment);
        let value = self.value(states, schema);
        self.at.pop();
        value
    }

    pub fn value(&mut self, states: States<'_>, schema: Option<&Schema>) -> Option<Value> {
        use Value::{Array, Object};
        let States { original, migrated, now } = states;
        if migrated == original || now == original {
            return now.cloned();
        }
        if now == migrated {
            return original.cloned();
        }
        let undone = match (original, migrated, now) {
            (Some(Object(original)), None | Some(Object(_)), Some(Object(now))) => {
                let keys = now.keys().chain(original.keys().filter(|key| !now.contains_key(*key)));
                let fields = keys.filter_map(|key| {
                    let migrated = migrated.and_then(|migrated| migrated.get(key));
                    let states =
                        States { original: original.get(key), migrated, now: now.get(key) };
                    Some((key.clone(), self.child(Segment::key(key), states, schema)?))
                });
                Some(Object(fields.collect::<Map<_, _>>()))
            }
            (Some(Array(original)), Some(Array(migrated)), Some(Array(now))) => {
                self.list(original, migrated, now, schema)
            }
            // It is in its old shape already, or was deleted since.
            (_, None, _) | (_, _, None) => return now.cloned(),
            _ => None,
        };
        undone.or_else(|| {
            if self.settled.iter().any(|path| overlap(path, &self.at)) {
                return now.cloned();
            }
            self.conflicts.push(self.at.clone());
            original.cloned()
        })
    }

    /// Nothing if the items cannot be paired.
    fn list(
        &mut self,
        original: &[Value],
        migrated: &[Value],
        now: &[Value],
        schema: Option<&Schema>,
    ) -> Option<Value> {
        if original.len() != migrated.len() {
            return None;
        }
        let sources: Vec<_> = match key_fields(&[migrated, now], schema, &[]) {
            Some(fields) => {
                let positions = positions(migrated, &fields);
                now.iter().map(|item| positions.get(&key_of(item, &fields)).copied()).collect()
            }
            None => sources_without_keys(original, migrated, now)?,
        };
        let items = now.iter().zip(sources).enumerate().filter_map(|(index, (item, source))| {
            let (original, migrated) =
                (source.map(|at| &original[at]), source.map(|at| &migrated[at]));
            self.child(
                Segment::Index(index),
                States { original, migrated, now: Some(item) },
                schema,
            )
        });
        Some(items.collect())
    }
}

/// An item is known by its content, or by its place where nothing has changed places.
fn sources_without_keys(
    original: &[Value],
    migrated: &[Value],
    now: &[Value],
) -> Option<Vec<Option<usize>>> {
    let first: HashMap<_, _> =
        migrated.iter().enumerate().rev().map(|(index, item)| (item, index)).collect();
    let source = |(index, item): (usize, &Value)| match migrated.get(index) {
        Some(same) if same == item => Some(index),
        _ => first.get(item).copied(),
    };
    let sources: Vec<_> = now.iter().enumerate().map(source).collect();
    let all_found = sources.iter().flatten().collect::<HashSet<_>>().len() == migrated.len();
    if all_found || sources.iter().all(Option::is_some) {
        return Some(sources);
    }
    let in_place =
        sources.iter().enumerate().all(|(index, source)| source.is_none_or(|at| at == index));
    let source = |index: usize| {
        let is_same = is_same_item(&original[index], &migrated[index], &now[index])?;
        Some(is_same.then_some(index))
    };
    (in_place && now.len() == migrated.len()).then(|| (0..now.len()).map(source).collect())?
}

/// Whether `now` is the item that was in its place, or one that has replaced it. Nothing if that
/// is unclear, since the wrong answer would give one item's value to another.
fn is_same_item(original: &Value, migrated: &Value, now: &Value) -> Option<bool> {
    let Some(fields) = migrated.as_object().filter(|_| original != migrated && migrated != now)
    else {
        return Some(true);
    };
    let shared = fields.iter().filter(|(key, _)| now.get(key).is_some());
    let (equal, unequal): (Vec<_>, Vec<_>) = shared.partition(|(key, value)| now[key] == **value);
    let is_migrated = |(key, value): &(&String, &Value)| original[key] != **value;
    if equal.iter().any(is_migrated) || (!equal.is_empty() && unequal.iter().all(is_migrated)) {
        return Some(true);
    }
    (equal.is_empty() && !unequal.iter().any(is_migrated)).then_some(false)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn undo(now: Value) -> (Value, Vec<String>) {
        let original = json!([{"name": "a", "old": {"x": 1}}, {"name": "b", "old": {"x": 2}}]);
        let migrated = json!([{"name": "a", "x": 1}, {"name": "b", "x": 2}]);
        let states =
            States { original: Some(&original), migrated: Some(&migrated), now: Some(&now) };
        let mut undo = Undo::default();
        let value = undo.child(Segment::key("l"), states, None).unwrap();
        (value, undo.conflicts.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn later_edits_elsewhere_stay() {
        let (value, conflicts) = undo(json!([{"name": "c"}, {"name": "b", "x": 2, "y": 3}]));
        assert_eq!(value, json!([{"name": "c"}, {"name": "b", "old": {"x": 2}, "y": 3}]));
        assert_eq!(conflicts, [""; 0]);
    }

    #[test]
    fn a_later_edit_of_the_moved_value_is_a_conflict() {
        let (value, conflicts) = undo(json!([{"name": "a", "x": 9}]));
        assert_eq!(value, json!([{"name": "a", "old": {"x": 1}}]));
        assert_eq!(conflicts, ["l[0].x"]);
    }

    #[test]
    fn an_erased_value_comes_back_and_an_edit_in_the_old_shape_stays() {
        let (value, conflicts) = undo(json!([{"name": "a"}, {"name": "b", "old": {"x": 7}}]));
        assert_eq!(value, json!([{"name": "a", "old": {"x": 1}}, {"name": "b", "old": {"x": 7}}]));
        assert_eq!(conflicts, [""; 0]);
    }
}
