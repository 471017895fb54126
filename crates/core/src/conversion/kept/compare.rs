//! Finds what a round trip changed.

use serde_json::Value;

use super::unkeyed::ItemPosition;
use super::{Entry, Plain, Step};
use crate::conversion::item_key::{are_keyed_by, key_of, positions};
use crate::path::{FieldPath, Segment};

/// The fields that identify the items of the list at a path, which has `[]` for each item.
pub type Keys<'a> = &'a dyn Fn(&FieldPath) -> Vec<String>;

/// The entries that turn `returned` into `original`.
pub fn entries<'a>(
    original: &Value,
    returned: &Value,
    keys: Keys<'a>,
    plain: Plain<'a>,
) -> Vec<Entry> {
    let mut comparison =
        Comparison { keys, plain, at: Vec::new(), path: FieldPath::root(), entries: Vec::new() };
    comparison.values(Some(original), Some(returned));
    comparison.entries
}

/// Like [`entries`], for a value that has no schema. Items go by their `name`.
pub fn bare_entries(original: &Value, returned: &Value) -> Vec<Entry> {
    entries(original, returned, &|_| vec!["name".into()], &|_| None)
}

struct Comparison<'a> {
    keys: Keys<'a>,
    plain: Plain<'a>,
    at: Vec<Step>,
    /// The same place in `returned`, with indices.
    path: FieldPath,
    entries: Vec<Entry>,
}

impl Comparison<'_> {
    fn values(&mut self, original: Option<&Value>, returned: Option<&Value>) {
        match (original, returned) {
            _ if original == returned => {}
            (Some(Value::Object(original)), Some(Value::Object(returned))) => {
                let added = returned.keys().filter(|key| !original.contains_key(*key));
                for key in original.keys().chain(added) {
                    let place = (Step::Field(key.clone()), Segment::key(key));
                    self.child(place, original.get(key), returned.get(key));
                }
            }
            (Some(Value::Array(original)), Some(Value::Array(returned)))
                if self.lists(original, returned) => {}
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
        place: (Step, Segment),
        original: Option<&Value>,
        returned: Option<&Value>,
    ) {
        self.at.push(place.0);
        self.path.push(place.1);
        self.values(original, returned);
        self.path.pop();
        self.at.pop();
    }

    /// False if the items cannot be paired.
    fn lists(&mut self, original: &[Value], returned: &[Value]) -> bool {
        let fields = (self.keys)(&self.path.generalized());
        if !fields.is_empty() && are_keyed_by(&[original, returned], &fields) {
            self.by_key(original, returned, &fields);
        } else if original.len() == returned.len() {
            self.by_place(original, returned);
        } else {
            return false;
        }
        true
    }

    fn by_key(&mut self, original: &[Value], returned: &[Value], fields: &[String]) {
        let [order, returned_order] = [original, returned]
            .map(|items| Vec::from_iter(items.iter().map(|item| key_of(item, fields))));
        let (in_original, in_returned) = (positions(original, fields), positions(returned, fields));
        let added = returned_order.iter().filter(|key| !in_original.contains_key(key));
        for key in order.iter().chain(added) {
            let (was, is) = (in_original.get(key).copied(), in_returned.get(key).copied());
            let place =
                (Step::Keyed { key: key.clone() }, is.map_or(Segment::Items, Segment::Index));
            self.child(place, was.map(|index| &original[index]), is.map(|index| &returned[index]));
        }
        if !order.is_empty() && order != returned_order {
            self.entries.push(Entry { at: self.at.clone(), order, ..Entry::default() });
        }
    }

    fn by_place(&mut self, original: &[Value], returned: &[Value]) {
        let plain = (self.plain)(&self.path).filter(|plain| plain.len() == returned.len());
        let (plain, first_entry) = (plain.unwrap_or(returned), self.entries.len());
        for (index, original) in original.iter().enumerate() {
            let place = (Step::Unkeyed(ItemPosition::in_list(plain, index)), Segment::Index(index));
            self.child(place, Some(original), Some(&returned[index]));
        }
        if let Some(entry) = self.entries.get_mut(first_entry)
            && let Some(Step::Unkeyed(place)) = entry.at.get_mut(self.at.len())
        {
            place.describe_list(plain);
        }
    }
}
