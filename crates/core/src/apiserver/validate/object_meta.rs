//! The trip through Go's `ObjectMeta` that all metadata makes: unknown keys and zero values go,
//! and a value of the wrong type stops the request.

use serde_json::{Map, Value};

use super::decode::Decoding;
use super::describe::{quoting_help, typed};
use super::lazy_path::LazyPath;
use super::rules::METADATA_INVALID;
use crate::apiserver::go::time;
use crate::finding::Finding;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Integer,
    Flag,
    Time,
    Opaque,
    List(&'static Shape),
    TextMap,
    Record(&'static [Field]),
}

/// What Go writes back for a field that holds its zero value.
#[derive(Clone, Copy, PartialEq)]
enum Zero {
    Omitted,
    /// A pointer, so only null is omitted.
    Kept,
    /// A string that is written even if it was absent.
    Written,
}

type Field = (&'static str, Shape, Zero);

const OWNER: Shape = Shape::Record(&[
    ("apiVersion", Shape::Text, Zero::Written),
    ("kind", Shape::Text, Zero::Written),
    ("name", Shape::Text, Zero::Written),
    ("uid", Shape::Text, Zero::Written),
    ("controller", Shape::Flag, Zero::Kept),
    ("blockOwnerDeletion", Shape::Flag, Zero::Kept),
]);

const MANAGER: Shape = Shape::Record(&[
    ("manager", Shape::Text, Zero::Omitted),
    ("operation", Shape::Text, Zero::Omitted),
    ("apiVersion", Shape::Text, Zero::Omitted),
    ("time", Shape::Time, Zero::Kept),
    ("fieldsType", Shape::Text, Zero::Omitted),
    ("fieldsV1", Shape::Opaque, Zero::Kept),
    ("subresource", Shape::Text, Zero::Omitted),
]);

const METADATA: &[Field] = &[
    ("name", Shape::Text, Zero::Omitted),
    ("namespace", Shape::Text, Zero::Omitted),
    ("labels", Shape::TextMap, Zero::Omitted),
    ("annotations", Shape::TextMap, Zero::Omitted),
    ("generateName", Shape::Text, Zero::Omitted),
    ("selfLink", Shape::Text, Zero::Omitted),
    ("uid", Shape::Text, Zero::Omitted),
    ("resourceVersion", Shape::Text, Zero::Omitted),
    ("generation", Shape::Integer, Zero::Omitted),
    ("creationTimestamp", Shape::Time, Zero::Kept),
    ("deletionTimestamp", Shape::Time, Zero::Kept),
    ("deletionGracePeriodSeconds", Shape::Integer, Zero::Kept),
    ("ownerReferences", Shape::List(&OWNER), Zero::Omitted),
    ("finalizers", Shape::List(&Shape::Text), Zero::Omitted),
    ("managedFields", Shape::List(&MANAGER), Zero::Omitted),
];

pub fn keys() -> impl Iterator<Item = &'static str> {
    METADATA.iter().map(|(key, ..)| *key)
}

/// Tidies a resource's `apiVersion`, `kind` or `metadata`, and says whether to keep it. What is
/// malformed is removed, as when the server reads it from storage.
pub fn tidy(key: &str, value: &mut Value, at: &LazyPath, decoding: &mut Decoding) -> bool {
    if key == "metadata" {
        Shape::Record(METADATA).fit(value, at, decoding);
    } else if !value.is_string() {
        decoding.malformed.push(Shape::Text.misfit(value, at));
        return false;
    }
    true
}

impl Shape {
    fn fit(self, value: &mut Value, at: &LazyPath, decoding: &mut Decoding) {
        match (self, &mut *value) {
            (Self::Text, Value::Null) => *value = "".into(),
            (Self::Record(_), Value::Null) => {
                *value = Map::new().into();
                self.fit(value, at, decoding);
            }
            (Self::Text, Value::String(_)) | (Self::Flag, Value::Bool(_)) | (Self::Opaque, _) => {}
            (Self::Integer, Value::Number(number)) if number.is_i64() => {}
            (Self::Time, Value::String(text)) if time::parse_rfc3339(text).is_some() => {
                *text = in_utc(text).unwrap_or_else(|| text.clone());
            }
            (Self::List(shape), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    shape.fit(item, &at.index(index), decoding);
                }
            }
            (Self::TextMap, Value::Object(entries)) => {
                for (key, entry) in entries {
                    Self::Text.fit(entry, &at.key(key), decoding);
                }
            }
            (Self::Record(known), Value::Object(fields)) => fit_record(known, fields, at, decoding),
            _ => decoding.malformed.push(self.misfit(value, at)),
        }
    }

    fn misfit(self, value: &Value, at: &LazyPath) -> Finding {
        let message = format!("expected {}, found {}", self.name(), typed(value));
        let mut finding = at.finding(&METADATA_INVALID, message);
        finding.help = quoting_help(value).filter(|_| matches!(self, Self::Text));
        finding
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Integer => "an integer",
            Self::Flag => "a boolean",
            Self::Time => "a time such as 2024-05-01T12:00:00Z",
            Self::List(_) => "a list",
            Self::Opaque | Self::TextMap | Self::Record(_) => "an object",
        }
    }
}

fn fit_record(
    known: &[Field],
    fields: &mut Map<String, Value>,
    at: &LazyPath,
    decoding: &mut Decoding,
) {
    fields.retain(|key, value| {
        let Some((_, shape, zero)) = known.iter().find(|(name, ..)| name == key) else {
            decoding.pruned.push(at.key(key).path());
            return false;
        };
        if value.is_null() {
            return false;
        }
        let faults = decoding.malformed.len();
        shape.fit(value, &at.key(key), decoding);
        decoding.malformed.len() == faults && (*zero != Zero::Omitted || !is_zero(value))
    });
    for (key, ..) in known.iter().filter(|(.., zero)| *zero == Zero::Written) {
        fields.entry(*key).or_insert_with(|| "".into());
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => *value == 0,
    }
}

fn in_utc(text: &str) -> Option<String> {
    let seconds = i64::try_from(time::parse_rfc3339(text)?.div_euclid(1_000_000_000)).ok()?;
    Some(jiff::Timestamp::from_second(seconds).ok()?.to_string())
}
