//! Finds what a round trip changed.

use serde_json::Value;

use super::unkeyed::{self, ItemPosition};
use super::{Entry, Step};
use crate::conversion::item_key::{key_fields, key_of, positions};
use crate::model::Schema;
use crate::path::Segment;

/// How many digests may describe lists, at about 12 bytes each. All annotations share 256 KiB.
const SKETCH_DIGESTS: usize = 1024;

/// The entries that turn `returned` into `original`.
pub fn entries(
    original: &Value,
    returned: &Value,
    schema: Option<&Schema>,
    key_hints: &[String],
) -> Vec<Entry> {
    let mut comparison =
        Comparison { key_hints, digests_left: SKETCH_DIGESTS, ..Comparison::default() };
    comparison.values(Some(original), Some(returned), schema);
    comparison.entries
}

/// Like [`entries`], and smaller, for a value whose lists nobody is expected to edit.
pub fn bare_entries(original: &Value, returned: &Value) -> Vec<Entry> {
    let mut comparison = Comparison::default();
    comparison.values(Some(original), Some(returned), None);
    comparison.entries
}

#[derive(Default)]
struct Comparison<'a> {
    key_hints: &'a [String],
    at: Vec<Step>,
    entries: Vec<Entry>,
    digests_left: usize,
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
        match key_fields(&[original, returned], schema, self.key_hints) {
            Some(fields) => self.by_key(original, returned, &fields, item_schema),
            None if original.len() == returned.len() => {
                self.by_place(original, returned, item_schema);
            }
            None => return false,
        }
        true
    }

    fn by_key(
        &mut self,
        original: &[Value],
        returned: &[Value],
        fields: &[String],
        schema: Option<&Schema>,
    ) {
        let [order, returned_order] = [original, returned]
            .map(|items| Vec::from_iter(items.iter().map(|item| key_of(item, fields))));
        let (in_original, in_returned) = (positions(original, fields), positions(returned, fields));
        let added = returned_order.iter().filter(|key| !in_original.contains_key(key));
        for key in order.iter().chain(added) {
            let original = in_original.get(key).map(|index| &original[*index]);
            let returned = in_returned.get(key).map(|index| &returned[*index]);
            self.child(Step::Keyed { key: key.clone() }, original, returned, schema);
        }
        if !order.is_empty() && order != returned_order {
            self.entries.push(Entry { at: self.at.clone(), order, ..Entry::default() });
        }
    }

    fn by_place(&mut self, original: &[Value], returned: &[Value], schema: Option<&Schema>) {
        let first_entry = self.entries.len();
        for (index, original) in original.iter().enumerate() {
            let place = Step::Unkeyed(ItemPosition::in_list(returned, index));
            self.child(place, Some(original), Some(&returned[index]), schema);
        }
        let sketch = unkeyed::sketch(returned, |index| original[index] != returned[index]);
        let digests = sketch.iter().map(|(_, marks)| 1 + marks.len()).sum();
        if let Some(left) = self.digests_left.checked_sub(digests)
            && let Some(entry) = self.entries.get_mut(first_entry)
            && let Some(Step::Unkeyed(place)) = entry.at.get_mut(self.at.len())
        {
            (place.list, self.digests_left) = (sketch, left);
        }
    }
}
