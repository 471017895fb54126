//! Reading an object's JSON by its schema, one level at a time.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Number, Value};

use super::{List, Map, Outcome, Shared, Val, error};
use crate::apiserver::cel::cost::Meter;
use crate::apiserver::cel::library::Timestamp;
use crate::apiserver::cel::shape::{Form, RAW, Shape};
use crate::apiserver::go::time::parse_duration;

/// Rules decode with the URL alphabet, although the format check wants the standard one.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

impl<'a> Val<'a> {
    pub fn from_json(json: &'a Value, shape: &'a Shape, meter: &Meter) -> Outcome<'a> {
        let value = match (json, &shape.form) {
            (Value::String(text), Form::String | Form::IntOrString | Form::Raw) => {
                Some(Self::Str(Shared::Borrowed(text)))
            }
            (Value::Object(entries), Form::Object(_) | Form::Map(_) | Form::Raw) => {
                Some(Self::Map(Map::Json(entries, shape)))
            }
            (Value::Array(items), Form::List(..) | Form::Raw) => {
                Some(Self::List(List::Json(items, shape)))
            }
            (Value::Bool(flag), Form::Bool | Form::Raw) => Some(Self::Bool(*flag)),
            (Value::Number(number), Form::Int | Form::IntOrString) => whole(number).map(Self::Int),
            (Value::Number(number), Form::Double) => number.as_f64().map(Self::Double),
            (Value::Number(number), Form::Raw) => {
                whole(number).map(Self::Int).or(number.as_f64().map(Self::Double))
            }
            (Value::Null, form) => {
                (shape.nullable || matches!(form, Form::Raw)).then_some(Self::Null)
            }
            (Value::String(text), Form::Duration | Form::Date | Form::DateTime | Form::Bytes) => {
                // These are decoded anew each time that a rule reads them.
                meter.parse_bytes(text.len())?;
                Self::decoded(text, &shape.form)
            }
            (_, Form::Hidden) => Some(Self::Hidden(json)),
            _ => None,
        };
        value.map_or_else(|| error(mismatch(&shape.form)), Ok)
    }

    fn decoded(text: &str, form: &Form) -> Option<Self> {
        match form {
            Form::Duration => parse_duration(text).map(Self::Duration),
            Form::Date => Timestamp::of_date(text).map(Self::Timestamp),
            Form::DateTime => Timestamp::of_date_time(text).map(Self::Timestamp),
            _ => Some(Self::Bytes(BASE64.decode(text.replace(['\r', '\n'], "")).ok()?.into())),
        }
    }

    /// What is left of an optional's content when the server reads the optional from a variable or
    /// starts a lookup on it. It goes through a plain Go value, which has no schema.
    pub fn without_schema(&self) -> Self {
        match self {
            Self::Map(Map::Json(entries, _)) => Self::Map(Map::Json(entries, &RAW)),
            Self::List(List::Json(items, _)) => Self::List(List::Json(items, &RAW)),
            Self::List(List::Built(items, _)) => Self::List(List::Built(items.clone(), None)),
            Self::Optional(inner) => inner.as_deref().map_or(Self::Null, Self::without_schema),
            Self::Type(name) => Self::Str(Shared::Borrowed(name)),
            Self::Url(_) | Self::Quantity(_) | Self::Ip(_) | Self::Cidr(_) | Self::Semver(_) => {
                Self::Lost
            }
            other => other.clone(),
        }
    }

    /// The content of an optional, as `value()` gives it.
    pub fn unwrapped(&self) -> Outcome<'a> {
        match self {
            Self::Lost => error(
                "the server loses a URL, quantity, address or version in `optMap` or a variable",
            ),
            other => Ok(other.clone()),
        }
    }
}

/// kubectl sends `1.0` as `1`.
fn whole(number: &Number) -> Option<i64> {
    number.as_i64().or_else(|| {
        let float = number.as_f64()?;
        (float.fract() == 0.0 && float.abs() < i64::MAX as f64).then_some(float as i64)
    })
}

fn mismatch(form: &Form) -> &'static str {
    match form {
        Form::Duration => "a field is not a valid duration",
        Form::Date => "a field is not a valid date",
        Form::DateTime => "a field is not a valid date-time",
        Form::Bytes => "a byte field is not base64 in the URL alphabet, as rules read it",
        _ => "a field is not of the type that its schema gives",
    }
}
