//! What a round trip would change, as entries that put it right on the way back.
//!
//! Each entry says what the way back gives if nobody edits the object. Where it gives something
//! else, someone has, and their edit wins.

mod compare;
mod restore;
mod unkeyed;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::compare::bare_entries;
pub use self::compare::entries;
pub use self::restore::restore;
use self::unkeyed::ItemPosition;
use super::item_key::ItemKey;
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
    Keyed { key: ItemKey },
    Unkeyed(ItemPosition),
}

/// A null is a value too.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Entry {
    /// Its path, with `[]` for each item.
    pub fn path(&self) -> FieldPath {
        let segment = |step: &Step| match step {
            Step::Field(name) => Segment::key(name),
            _ => Segment::Items,
        };
        self.at.iter().map(segment).collect()
    }
}
