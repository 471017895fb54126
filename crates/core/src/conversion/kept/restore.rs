//! Puts kept values back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::unkeyed::{self, Found};
use super::{Entry, Plain, Step};
use crate::conversion::item_key::{ItemKey, key_of};
use crate::path::{FieldPath, Segment};

/// What an entry met at its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Met {
    /// Its place is gone.
    Nothing,
    Expected,
    /// An object that has other values for some of the entry's fields.
    Overlap,
    Other,
    /// A list in which its item may or may not be.
    UnsureItem,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Mode {
    Skip,
    /// What someone has set since stays.
    Gently,
    Overwrite,
}

pub struct Restorer<'a> {
    /// Objects that the other version does not have, so that their absence is nobody's edit.
    pub unseen_parents: &'a [FieldPath],
    pub plain: Plain<'a>,
}

/// Puts back what `entries` kept, where nobody has set another value.
pub fn restore(object: &mut Value, entries: &[Entry]) -> Vec<Met> {
    let restorer = Restorer { unseen_parents: &[], plain: &|_| None };
    restorer.restore(object, entries, &vec![Mode::Gently; entries.len()])
}

impl Restorer<'_> {
    /// There is one mode, and one result, for each entry.
    pub fn restore(&self, object: &mut Value, entries: &[Entry], modes: &[Mode]) -> Vec<Met> {
        let allowed: Vec<_> = entries.iter().enumerate().filter(|it| it.1.is_allowed()).collect();
        let met = vec![Met::Nothing; entries.len()];
        let mut walk = Walk { restorer: self, modes, at: FieldPath::root(), met };
        if let Value::Object(fields) = object {
            walk.fields(fields, &allowed);
        }
        walk.met
    }
}

type Numbered<'a> = (usize, &'a Entry);

/// Each method gets the entries at and below `at`.
struct Walk<'a, 'p> {
    restorer: &'a Restorer<'p>,
    modes: &'a [Mode],
    at: FieldPath,
    met: Vec<Met>,
}

impl Walk<'_, '_> {
    fn depth(&self) -> usize {
        self.at.segments().len()
    }

    fn child(
        &mut self,
        step: Segment,
        mut now: Option<Value>,
        entries: &[Numbered<'_>],
    ) -> Option<Value> {
        self.at.push(step);
        let (own, inner): (Vec<Numbered<'_>>, Vec<_>) =
            entries.iter().partition(|(_, entry)| entry.at.len() == self.depth());
        let is_made = now.is_none() && !inner.is_empty() && self.is_unseen_parent();
        if is_made {
            now = Some(Map::new().into());
        }
        match &mut now {
            Some(Value::Object(fields)) => self.fields(fields, &inner),
            Some(Value::Array(items)) => self.items(items, &inner),
            _ => {}
        }
        now.take_if(|now| is_made && now.as_object().is_some_and(Map::is_empty));
        self.at.pop();
        for (number, entry) in own {
            self.met[number] = entry.meets(now.as_ref());
            match (self.modes[number], self.met[number]) {
                (Mode::Skip, _) | (Mode::Gently, Met::Other) => {}
                (mode, _) => entry.apply(&mut now, mode),
            }
        }
        now
    }

    fn is_unseen_parent(&self) -> bool {
        let is_here =
            |path: &FieldPath| path.segments().len() == self.depth() && path.covers(&self.at);
        self.at.last_key().is_some() && self.restorer.unseen_parents.iter().any(is_here)
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, entries: &[Numbered<'_>]) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            if let Step::Field(name) = &entry.1.at[self.depth()] {
                by_name.entry(name).or_default().push(*entry);
            }
        }
        for (name, entries) in by_name {
            let value = self.child(Segment::key(name), fields.remove(name), &entries);
            fields.extend(value.map(|value| (name.clone(), value)));
        }
    }

    fn items(&mut self, items: &mut Vec<Value>, entries: &[Numbered<'_>]) {
        if entries.is_empty() {
            return;
        }
        let depth = self.depth();
        let (mut keys, mut places) = (Vec::new(), Vec::new());
        for (_, entry) in entries {
            match &entry.at[depth] {
                Step::Keyed { key } => keys.push(key),
                Step::Unkeyed(place) => places.push(place),
                Step::Field(_) => {}
            }
        }
        let (by_key, by_place) = (by_key(items, &fields_of(keys)), self.by_place(items, &places));
        let mut slots: Vec<_> = items.drain(..).map(|item| (Some(item), Vec::new())).collect();
        for entry in entries {
            let found = match &entry.1.at[depth] {
                Step::Keyed { key } => by_key.get(key).copied().unwrap_or_else(|| {
                    slots.push((None, Vec::new()));
                    Found::At(slots.len() - 1)
                }),
                Step::Unkeyed(place) => by_place[&place.index],
                Step::Field(_) => Found::Deleted,
            };
            match found {
                Found::At(index) => slots[index].1.push(*entry),
                Found::Unsure => self.met[entry.0] = Met::UnsureItem,
                Found::Deleted => {}
            }
        }
        for (index, (item, entries)) in slots.into_iter().enumerate() {
            items.extend(self.child(Segment::Index(index), item, &entries));
        }
    }

    /// Earlier releases took their digests from items with defaults and all.
    fn by_place(
        &self,
        items: &[Value],
        places: &[&unkeyed::ItemPosition],
    ) -> BTreeMap<usize, Found> {
        if places.is_empty() {
            return BTreeMap::new();
        }
        let plain = (self.restorer.plain)(&self.at).filter(|plain| plain.len() == items.len());
        let found = [items].into_iter().chain(plain).map(|items| unkeyed::find(places, items));
        let count = |found: &BTreeMap<usize, Found>| {
            found.values().filter(|found| matches!(found, Found::At(_))).count()
        };
        found.max_by_key(count).unwrap_or_default()
    }
}

fn by_key(items: &[Value], fields: &[String]) -> HashMap<ItemKey, Found> {
    let mut found = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        let slot = found.entry(key_of(item, fields));
        slot.and_modify(|found| *found = Found::Unsure).or_insert(Found::At(index));
    }
    found
}

fn fields_of<'a>(keys: impl IntoIterator<Item = &'a ItemKey>) -> Vec<String> {
    let fields: BTreeSet<_> = keys.into_iter().flat_map(ItemKey::keys).collect();
    fields.into_iter().cloned().collect()
}

impl Entry {
    /// The server fails a whole list whose conversion changes an object's identity.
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

    fn meets(&self, now: Option<&Value>) -> Met {
        match (now, &self.value) {
            _ if !self.order.is_empty() || now == self.expect.as_ref() => Met::Expected,
            (Some(Value::Object(_)), Some(Value::Object(_))) if self.expect.is_none() => {
                Met::Overlap
            }
            _ => Met::Other,
        }
    }

    fn apply(&self, now: &mut Option<Value>, mode: Mode) {
        match (now, &self.value) {
            (Some(Value::Array(items)), _) if !self.order.is_empty() => {
                let (fields, ranks): (_, HashMap<_, usize>) =
                    (fields_of(&self.order), self.order.iter().zip(0..).collect());
                let rank = |item: &Value| ranks.get(&key_of(item, &fields)).copied();
                items.sort_by_cached_key(|item| rank(item).unwrap_or(usize::MAX));
            }
            _ if !self.order.is_empty() => {}
            (Some(now), Some(kept)) if self.expect.is_none() => merge(now, kept, mode),
            (now, kept) => now.clone_from(kept),
        }
    }
}

/// An object that was kept whole meets one that an edit or a default has created since.
fn merge(now: &mut Value, kept: &Value, mode: Mode) {
    match (now, kept) {
        (Value::Object(now), Value::Object(kept)) => {
            for (key, value) in kept {
                merge(now.entry(key).or_insert_with(|| value.clone()), value, mode);
            }
        }
        (now, kept) if mode == Mode::Overwrite => now.clone_from(kept),
        _ => {}
    }
}
