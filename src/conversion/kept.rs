//! What a round trip would change, as entries that put it right on the way back.
//!
//! Each entry says what the way back gives if nobody edits the object. Where it gives something
//! else, someone has, and their edit wins.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::item_key::{ItemKey, key_fields, key_of, position};
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    at: Vec<Step>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    expect: Option<Value>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    /// Instead of a value: the order of a keyed list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    order: Vec<ItemKey>,
    /// Whether the other version may hold the value after all.
    #[serde(default, rename = "guess", skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Step {
    Field(String),
    Keyed {
        key: ItemKey,
    },
    /// An item without a key is known by its content, or by its place if that was edited.
    Placed {
        index: usize,
        of: usize,
        digest: u32,
    },
}

/// A null is a value too.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// The entries that turn `returned` into `original`.
pub fn entries(
    original: &Value,
    returned: &Value,
    schema: Option<&Schema>,
    key_hints: &[String],
) -> Vec<Entry> {
    let mut comparison = Comparison { key_hints, at: Vec::new(), entries: Vec::new() };
    comparison.values(Some(original), Some(returned), schema);
    comparison.entries
}

struct Comparison<'a> {
    key_hints: &'a [String],
    at: Vec<Step>,
    entries: Vec<Entry>,
}

impl Comparison<'_> {
    fn values(
        &mut self,
        original: Option<&Value>,
        returned: Option<&Value>,
        schema: Option<&Schema>,
    ) {
        match (original, returned) {
            _ if original == returned => {}
            (Some(Value::Object(original)), Some(Value::Object(returned))) => {
                let added = returned.keys().filter(|key| !original.contains_key(*key));
                for key in original.keys().chain(added) {
                    let schema = schema.and_then(|schema| schema.child(&Segment::key(key)));
                    self.child(
                        Step::Field(key.clone()),
                        original.get(key),
                        returned.get(key),
                        schema,
                    );
                }
            }
            (Some(Value::Array(original)), Some(Value::Array(returned)))
                if self.lists(original, returned, schema) => {}
            _ => self.entries.push(Entry {
                at: self.at.clone(),
                expect: returned.cloned(),
                value: original.cloned(),
                ..Entry::default()
            }),
        }
    }

    fn child(
        &mut self,
        step: Step,
        original: Option<&Value>,
        returned: Option<&Value>,
        schema: Option<&Schema>,
    ) {
        self.at.push(step);
        self.values(original, returned, schema);
        self.at.pop();
    }

    /// False if the items cannot be paired.
    fn lists(&mut self, original: &[Value], returned: &[Value], schema: Option<&Schema>) -> bool {
        let item_schema = schema.and_then(Schema::item_schema);
        let Some(fields) = key_fields(&[original, returned], schema, self.key_hints) else {
            let of = original.len();
            if of != returned.len() {
                return false;
            }
            for (index, (original, returned)) in original.iter().zip(returned).enumerate() {
                let step = Step::Placed { index, of, digest: digest(returned) };
                self.child(step, Some(original), Some(returned), item_schema);
            }
            return true;
        };
        let keys = |items: &[Value]| items.iter().map(|item| key_of(item, &fields)).collect();
        let (order, returned_order): (Vec<_>, Vec<_>) = (keys(original), keys(returned));
        let added = returned_order.iter().filter(|key| !order.contains(key));
        for key in order.iter().chain(added) {
            let [original, returned] =
                [original, returned].map(|items| position(items, key).map(|index| &items[index]));
            self.child(Step::Keyed { key: key.clone() }, original, returned, item_schema);
        }
        if !order.is_empty() && order != returned_order {
            self.entries.push(Entry { at: self.at.clone(), order, ..Entry::default() });
        }
        true
    }
}

/// FNV-1a, whatever the order of keys. It is stored, so it must never change.
fn digest(value: &Value) -> u32 {
    let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let text = |text: &str| text.bytes().fold(0x811c_9dc5, mix);
    let then = |hash: u32, child: &Value| digest(child).to_le_bytes().into_iter().fold(hash, mix);
    match value {
        Value::Object(fields) => (fields.iter())
            .fold(text("{"), |sum, (key, child)| sum.wrapping_add(then(text(key), child))),
        Value::Array(items) => items.iter().fold(text("["), then),
        scalar => text(&scalar.to_string()),
    }
}

/// Puts back what `entries` kept. `unseen_parents` are objects that the other version does not
/// have, so that their absence is nobody's edit.
pub fn restore(object: &mut Value, entries: &[Entry], unseen_parents: &[FieldPath]) {
    let mut pairings = Pairings { entries, lists: Vec::new() };
    let allowed = entries.iter().filter(|entry| entry.is_allowed());
    // Restoring one value changes its item's digest, so every item is found first.
    let pinned: Vec<_> = allowed.filter_map(|entry| entry.pinned(object, &mut pairings)).collect();
    for entry in pinned {
        entry.restore(object, unseen_parents);
    }
}

/// For each list without keys, the index that each remembered item has now.
struct Pairings<'a> {
    entries: &'a [Entry],
    lists: Vec<(Vec<Step>, BTreeMap<usize, usize>)>,
}

impl Pairings<'_> {
    fn index_now(&mut self, list: &[Step], items: &[Value], index: usize) -> Option<usize> {
        if let Some((_, pairs)) = self.lists.iter().find(|known| known.0.as_slice() == list) {
            return pairs.get(&index).copied();
        }
        let pairs = self.pair(list, items);
        let found = pairs.get(&index).copied();
        self.lists.push((list.to_vec(), pairs));
        found
    }

    /// Pairs the items that stayed, then those that moved, then those that were edited in place.
    /// No item is paired twice, or it would get the values of another.
    fn pair(&self, list: &[Step], items: &[Value]) -> BTreeMap<usize, usize> {
        let mut remembered = BTreeSet::new();
        for entry in self.entries.iter().filter(|entry| entry.at.starts_with(list)) {
            if let Some(Step::Placed { index, of, digest }) = entry.at.get(list.len()) {
                remembered.insert((*index, *of, *digest));
            }
        }
        let mut free: BTreeMap<usize, u32> = items.iter().map(digest).enumerate().collect();
        let mut pairs = BTreeMap::new();
        for round in [Fate::Stayed, Fate::Moved, Fate::Edited] {
            remembered.retain(|&(index, of, wanted)| {
                let found = match round {
                    Fate::Stayed => (free.get(&index) == Some(&wanted)).then_some(index),
                    Fate::Moved => free.iter().find(|item| *item.1 == wanted).map(|item| *item.0),
                    Fate::Edited => {
                        (items.len() == of && free.contains_key(&index)).then_some(index)
                    }
                };
                if let Some(now) = found {
                    free.remove(&now);
                    pairs.insert(index, now);
                }
                found.is_none()
            });
        }
        pairs
    }
}

#[derive(Clone, Copy)]
enum Fate {
    Stayed,
    Moved,
    Edited,
}

impl Step {
    /// Which item it is does not matter to a path with `[]`.
    fn segment(&self) -> Segment {
        if let Self::Field(name) = self { Segment::key(name) } else { Segment::Items }
    }
}

impl Entry {
    pub fn path(&self) -> FieldPath {
        self.at.iter().map(Step::segment).collect()
    }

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

    /// This entry with the indices that its items have in `object`.
    fn pinned(&self, object: &Value, pairings: &mut Pairings<'_>) -> Option<Self> {
        let (mut pinned, mut value) = (self.clone(), Some(object));
        for (depth, step) in pinned.at.iter_mut().enumerate() {
            value = match step {
                Step::Field(name) => value.and_then(|value| value.get(&*name)),
                Step::Keyed { key } => {
                    let items = value?.as_array()?;
                    position(items, key).map(|index| &items[index])
                }
                Step::Placed { index, .. } => {
                    let items = value?.as_array()?;
                    *index = pairings.index_now(&self.at[..depth], items, *index)?;
                    items.get(*index)
                }
            };
        }
        Some(pinned)
    }

    fn restore(self, object: &mut Value, unseen_parents: &[FieldPath]) -> Option<()> {
        let (last, parents) = self.at.split_last()?;
        let (mut parent, mut path) = (object, FieldPath::root());
        for step in parents {
            path.push(step.segment());
            let is_this = |unseen: &FieldPath| {
                unseen.segments().len() == path.segments().len() && unseen.covers(&path)
            };
            if let (Step::Field(name), Value::Object(fields)) = (step, &mut *parent)
                && self.expect.is_none()
                && unseen_parents.iter().any(is_this)
            {
                fields.entry(name).or_insert_with(|| Map::new().into());
            }
            parent = child(parent, step)?;
        }
        match (child(parent, last), self.value) {
            (Some(Value::Array(items)), _) if !self.order.is_empty() => {
                let rank = |key: &ItemKey, item: &Value| {
                    position(std::slice::from_ref(item), key).is_some()
                };
                items.sort_by_cached_key(|item| {
                    self.order.iter().position(|key| rank(key, item)).unwrap_or(usize::MAX)
                });
            }
            (Some(now), Some(value)) if self.expect.is_none() => fill_gaps(now, value),
            (now, _) if now.as_deref() != self.expect.as_ref() => {}
            (Some(now), Some(value)) => *now = value,
            (_, value) => match (parent, last, value) {
                (Value::Object(fields), Step::Field(name), Some(value)) => {
                    drop(fields.insert(name.clone(), value))
                }
                (Value::Object(fields), Step::Field(name), None) => drop(fields.remove(name)),
                (Value::Array(items), Step::Keyed { .. }, Some(value)) => items.push(value),
                (Value::Array(items), Step::Keyed { key }, None) => {
                    drop(items.remove(position(items, key)?))
                }
                _ => {}
            },
        }
        Some(())
    }
}

fn child<'a>(parent: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    match step {
        Step::Field(name) => parent.get_mut(name),
        Step::Keyed { key } => {
            let index = position(parent.as_array()?, key)?;
            parent.get_mut(index)
        }
        Step::Placed { index, .. } => parent.get_mut(*index),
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
