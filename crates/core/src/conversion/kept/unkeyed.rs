//! Finds the items of a list that has no keys. Only an item that nobody edited can be found.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An item as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemPosition {
    pub index: usize,
    of: usize,
    digest: u32,
    /// The digests of the whole list, in at most one of its entries. The numbers beside each are
    /// part of the stored format, and mean nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    list: Vec<(u32, Vec<u32>)>,
}

impl ItemPosition {
    pub fn in_list(items: &[Value], index: usize) -> Self {
        Self { index, of: items.len(), digest: digest(&items[index]), list: Vec::new() }
    }

    pub fn describe_list(&mut self, items: &[Value]) {
        self.list = items.iter().map(|item| (digest(item), Vec::new())).collect();
    }
}

/// Where an item is now.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    At(usize),
    Deleted,
    /// It may be one of the items that are there.
    Unsure,
}

/// By the index that each of `places` had.
pub fn find(places: &[&ItemPosition], items: &[Value]) -> BTreeMap<usize, Found> {
    let whole = places.iter().map(|place| &place.list).find(|list| !list.is_empty());
    let mut then: BTreeMap<_, _> =
        whole.into_iter().flatten().map(|item| item.0).enumerate().collect();
    then.extend(places.iter().map(|place| (place.index, place.digest)));
    let now: Vec<_> = items.iter().map(digest).collect();

    // The indices of equal items, then and now.
    let mut equal = HashMap::<u32, (Vec<usize>, Vec<usize>)>::new();
    then.iter().for_each(|(index, digest)| equal.entry(*digest).or_default().0.push(*index));
    now.iter().zip(0..).for_each(|(digest, index)| equal.entry(*digest).or_default().1.push(index));
    let has_new_item = equal.values().any(|(was, is)| is.len() > was.len());

    let found = |place: &ItemPosition| {
        let (was, is) = &equal[&then[&place.index]];
        let is_in_place = place.of == now.len() && now.get(place.index) == Some(&place.digest);
        match was.binary_search(&place.index) {
            Ok(rank) if was.len() == is.len() => Found::At(is[rank]),
            // Without the whole list, nothing says how many equal items there were.
            _ if whole.is_none() && is_in_place => Found::At(place.index),
            _ if is.is_empty() && !has_new_item => Found::Deleted,
            _ => Found::Unsure,
        }
    };
    places.iter().map(|place| (place.index, found(place))).collect()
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
