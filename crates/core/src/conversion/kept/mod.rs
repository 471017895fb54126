//! What a round trip would change, as entries that put it right on the way back.
//!
//! Each entry says what the way back gives if nobody edits the object.

mod compare;
mod restore;
mod unkeyed;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::compare::{bare_entries, entries};
pub use self::restore::{Met, Mode, Restorer, restore};
use self::unkeyed::ItemPosition;
use super::item_key::ItemKey;
use crate::path::{FieldPath, Segment, exact};

/// The list at an exact path as it would be without defaults, if that differs. The server adds
/// defaults to items that nobody edits, so digests are taken from these.
pub type Plain<'a> = &'a dyn Fn(&FieldPath) -> Option<&'a [Value]>;

pub fn list_at<'a>(object: &'a Option<Value>, path: &FieldPath) -> Option<&'a [Value]> {
    Some(exact::get(object.as_ref()?, path.segments())?.as_array()?)
}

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
    /// Part of the stored format, and means nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    guess: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Step {
    Field(String),
    Keyed { key: ItemKey },
    Unkeyed(ItemPosition),
}

/// A null is a value too.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Entry {
    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }

    /// False for one that holds an order, an absence or an empty object.
    pub fn holds_a_value(&self) -> bool {
        self.value.as_ref().is_some_and(|value| value.as_object().is_none_or(|it| !it.is_empty()))
    }

    /// Whether the other version has the value too, in another form.
    pub fn is_spelling(&self) -> bool {
        self.expect.as_ref().is_some_and(|other| !other.is_array() && !other.is_object())
    }

    /// Its path, with `[]` for each item.
    pub fn path(&self) -> FieldPath {
        let segment = |step: &Step| match step {
            Step::Field(name) => Segment::key(name),
            _ => Segment::Items,
        };
        self.at.iter().map(segment).collect()
    }
}
