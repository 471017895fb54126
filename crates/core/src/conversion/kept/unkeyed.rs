//! Recognises the items of a list that has no keys, after someone has edited it.
//!
//! Where two items fit equally well, neither is taken: a value on the wrong item is worse than none.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

const MARKS_PER_ITEM: usize = 8;

/// An item as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemPosition {
    pub index: usize,
    of: usize,
    digest: u32,
    /// The whole list, in at most one of its places. Readers may ignore it, and writers omit it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub list: Sketch,
}

/// Each item's digest and marks. A mark is the digest of a field that no other item has.
pub type Sketch = Vec<(u32, Vec<u32>)>;

impl ItemPosition {
    pub fn in_list(items: &[Value], index: usize) -> Self {
        Self { index, of: items.len(), digest: digest(&items[index]), list: Sketch::new() }
    }
}

pub fn sketch(items: &[Value], needs_marks: impl Fn(usize) -> bool) -> Sketch {
    let fields: Vec<_> = items.iter().map(field_digests).collect();
    let mut holders = HashMap::<u32, usize>::new();
    fields.iter().flatten().for_each(|field| *holders.entry(*field).or_default() += 1);
    let marks = |index: usize| {
        let own = fields[index].iter().filter(|field| holders[field] == 1).copied();
        own.take(if needs_marks(index) { MARKS_PER_ITEM } else { 0 }).collect()
    };
    items.iter().enumerate().map(|(index, item)| (digest(item), marks(index))).collect()
}

/// From the index that each item had to the one that it has in `items`.
pub fn pair(places: &[&ItemPosition], items: &[Value]) -> BTreeMap<usize, usize> {
    let Some(first) = places.first() else { return BTreeMap::new() };
    let sketch = places.iter().map(|place| &place.list).find(|list| !list.is_empty());
    let sketch = sketch.map_or(&[][..], Vec::as_slice);
    let mut digests: BTreeMap<_, _> = sketch.iter().map(|item| item.0).enumerate().collect();
    digests.extend(places.iter().map(|place| (place.index, place.digest)));

    let mut pairing = Pairing { pairs: BTreeMap::new(), free: (0..items.len()).collect() };
    pairing.by_content(&digests, items);
    pairing.by_marks(sketch, items);
    for place in places {
        pairing.by_neighbours(place.index, first.of, items.len());
    }
    if first.of == items.len() {
        places.iter().for_each(|place| pairing.join(place.index, place.index));
    }
    pairing.pairs
}

struct Pairing {
    pairs: BTreeMap<usize, usize>,
    /// The present items that have no partner yet.
    free: BTreeSet<usize>,
}

impl Pairing {
    /// No item is paired twice, or it would get the values of another.
    fn join(&mut self, was: usize, now: usize) {
        if !self.pairs.contains_key(&was) && self.free.remove(&now) {
            self.pairs.insert(was, now);
        }
    }

    /// Items that nobody edited. Equal ones keep their order, or if some came or went, their place.
    fn by_content(&mut self, digests: &BTreeMap<usize, u32>, items: &[Value]) {
        let mut equal = HashMap::<u32, (BTreeSet<usize>, BTreeSet<usize>)>::new();
        for (index, digest) in digests {
            equal.entry(*digest).or_default().0.insert(*index);
        }
        for (index, item) in items.iter().enumerate() {
            equal.entry(digest(item)).or_default().1.insert(index);
        }
        for (mut was, mut now) in equal.into_values() {
            if was.len() != now.len() {
                was.intersection(&now).for_each(|index| self.join(*index, *index));
                (was, now) = (&was - &now, &now - &was);
            }
            was.into_iter().zip(now).for_each(|(was, now)| self.join(was, now));
        }
    }

    /// Edited items that still have half of their marks.
    fn by_marks(&mut self, sketch: &[(u32, Vec<u32>)], items: &[Value]) {
        let unpaired = sketch.iter().enumerate().filter(|(was, _)| !self.pairs.contains_key(was));
        let owners: HashMap<u32, usize> =
            unpaired.flat_map(|(was, item)| item.1.iter().map(move |mark| (*mark, was))).collect();
        let mut shared = BTreeMap::<(usize, usize), usize>::new();
        for now in &self.free {
            for was in field_digests(&items[*now]).iter().filter_map(|field| owners.get(field)) {
                *shared.entry((*was, *now)).or_default() += 1;
            }
        }
        // For each item on either side, the most marks that it shares, and with how many items.
        let (mut best_of_was, mut best_of_now) = (HashMap::new(), HashMap::new());
        for (&(was, now), &marks) in &shared {
            for best in [best_of_was.entry(was), best_of_now.entry(now)] {
                let (most, rivals) = best.or_insert((marks, 0));
                if marks > *most {
                    (*most, *rivals) = (marks, 0);
                }
                *rivals += usize::from(marks == *most);
            }
        }
        for ((was, now), marks) in shared {
            let is_clear = best_of_was[&was] == (marks, 1) && best_of_now[&now] == (marks, 1);
            if is_clear && 2 * marks >= sketch[was].1.len() {
                self.join(was, now);
            }
        }
    }

    /// An item that was edited in place, between two known ones that are as far apart as they were.
    fn by_neighbours(&mut self, was: usize, length_then: usize, length_now: usize) {
        let before = self.pairs.range(..was).next_back();
        let (start_then, start_now) = before.map_or((0, 0), |(was, now)| (was + 1, now + 1));
        let (end_then, end_now) =
            self.pairs.range(was..).next().unwrap_or((&length_then, &length_now));
        if was < *end_then && end_now.checked_sub(start_now) == Some(end_then - start_then) {
            self.join(was, start_now + (was - start_then));
        }
    }
}

// Digests are stored, so the functions below must never change.

fn mix(hash: u32, byte: u8) -> u32 {
    (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
}

/// FNV-1a.
fn text(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, mix)
}

fn then(hash: u32, child: &Value) -> u32 {
    digest(child).to_le_bytes().into_iter().fold(hash, mix)
}

/// The same for any order of keys.
fn digest(value: &Value) -> u32 {
    match value {
        Value::Object(fields) => (fields.iter())
            .fold(text("{"), |sum, (key, child)| sum.wrapping_add(then(text(key), child))),
        Value::Array(items) => items.iter().fold(text("["), then),
        scalar => text(&scalar.to_string()),
    }
}

/// One for each scalar at any depth, with the keys that lead to it.
fn field_digests(item: &Value) -> BTreeSet<u32> {
    let (mut found, mut open) = (BTreeSet::new(), vec![(text(""), item)]);
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(fields) => open.extend(
                fields.iter().map(|(key, child)| (key.bytes().fold(mix(path, 0), mix), child)),
            ),
            Value::Array(items) => open.extend(items.iter().map(|child| (path, child))),
            scalar => drop(found.insert(then(path, scalar))),
        }
    }
    found
}
