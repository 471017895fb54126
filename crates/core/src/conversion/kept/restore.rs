//! Puts kept values back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::{Entry, Step, unkeyed};
use crate::conversion::item_key::{ItemKey, key_of, positions};
use crate::path::{FieldPath, Segment};

/// Puts back what `entries` kept. `unseen_parents` are objects that the other version does not
/// have, so that their absence is nobody's edit.
pub fn restore(object: &mut Value, entries: &[Entry], unseen_parents: &[FieldPath]) {
    let allowed: Vec<_> = entries.iter().filter(|entry| entry.is_allowed()).collect();
    if let Value::Object(fields) = object {
        Walk { unseen_parents, at: FieldPath::root() }.fields(fields, &allowed);
    }
}

/// Each method gets the entries at and below `at`.
struct Walk<'a> {
    unseen_parents: &'a [FieldPath],
    at: FieldPath,
}

impl Walk<'_> {
    fn depth(&self) -> usize {
        self.at.segments().len()
    }

    fn child(
        &mut self,
        step: Segment,
        mut now: Option<Value>,
        entries: &[&Entry],
    ) -> Option<Value> {
        self.at.push(step);
        let (own, inner): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| entry.at.len() == self.depth());
        if now.is_none() && self.is_unseen_parent_of(&inner) {
            now = Some(Map::new().into());
        }
        match &mut now {
            Some(Value::Object(fields)) => self.fields(fields, &inner),
            Some(Value::Array(items)) => self.items(items, &inner),
            _ => {}
        }
        self.at.pop();
        own.into_iter().fold(now, |now, entry| entry.applied_to(now))
    }

    fn is_unseen_parent_of(&self, entries: &[&Entry]) -> bool {
        let depth = self.depth();
        let is_here = |path: &FieldPath| path.segments().len() == depth && path.covers(&self.at);
        let adds_field = |entry: &&Entry| {
            entry.expect.is_none()
                && entry.at[depth - 1..].iter().all(|step| matches!(step, Step::Field(_)))
        };
        self.unseen_parents.iter().any(is_here) && entries.iter().any(adds_field)
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, entries: &[&Entry]) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            if let Step::Field(name) = &entry.at[self.depth()] {
                by_name.entry(name).or_default().push(*entry);
            }
        }
        for (name, entries) in by_name {
            let value = self.child(Segment::key(name), fields.remove(name), &entries);
            fields.extend(value.map(|value| (name.clone(), value)));
        }
    }

    fn items(&mut self, items: &mut Vec<Value>, entries: &[&Entry]) {
        if entries.is_empty() {
            return;
        }
        let depth = self.depth();
        let (mut keys, mut places) = (Vec::new(), Vec::new());
        for entry in entries {
            match &entry.at[depth] {
                Step::Keyed { key } => keys.push(key),
                Step::Unkeyed(place) => places.push(place),
                Step::Field(_) => {}
            }
        }
        let (by_key, by_place) =
            (positions(items, &fields_of(keys)), unkeyed::pair(&places, items));
        let mut slots: Vec<_> = items.drain(..).map(|item| (Some(item), Vec::new())).collect();
        for entry in entries {
            let step = &entry.at[depth];
            let index = match step {
                Step::Keyed { key } => by_key.get(key),
                Step::Unkeyed(place) => by_place.get(&place.index),
                Step::Field(_) => None,
            };
            match index {
                Some(index) => slots[*index].1.push(*entry),
                None if matches!(step, Step::Keyed { .. }) => slots.push((None, vec![*entry])),
                None => {}
            }
        }
        for (item, entries) in slots {
            items.extend(self.child(Segment::Items, item, &entries));
        }
    }
}

fn fields_of<'a>(keys: impl IntoIterator<Item = &'a ItemKey>) -> Vec<String> {
    let fields: BTreeSet<_> = keys.into_iter().flat_map(ItemKey::keys).collect();
    fields.into_iter().cloned().collect()
}

impl Entry {
    /// Anyone who can write the object can write its annotations, and the server fails a whole
    /// list whose conversion changes an object's identity.
    fn is_allowed(&self) -> bool {
        let field = |index: usize| match self.at.get(index) {
            Some(Step::Field(name)) => name.as_str(),
            _ => "",
        };
        match field(0) {
            "" | "apiVersion" | "kind" => false,
            "metadata" => ["labels", "annotations"].contains(&field(1)),
            _ => true,
        }
    }

    fn applied_to(&self, mut now: Option<Value>) -> Option<Value> {
        match (&mut now, &self.value) {
            (Some(Value::Array(items)), _) if !self.order.is_empty() => {
                let (fields, ranks): (_, HashMap<_, usize>) =
                    (fields_of(&self.order), self.order.iter().zip(0..).collect());
                let rank = |item: &Value| ranks.get(&key_of(item, &fields)).copied();
                items.sort_by_cached_key(|item| rank(item).unwrap_or(usize::MAX));
            }
            (Some(now), Some(kept)) if self.expect.is_none() => fill_gaps(now, kept.clone()),
            (now, kept) if *now == self.expect => now.clone_from(kept),
            _ => {}
        }
        now
    }
}

/// An object that was kept whole meets one that an edit has created since.
fn fill_gaps(now: &mut Value, kept: Value) {
    let (Value::Object(now), Value::Object(kept)) = (now, kept) else { return };
    for (key, value) in kept {
        match now.get_mut(&key) {
            Some(now) => fill_gaps(now, value),
            None => drop(now.insert(key, value)),
        }
    }
}
