//! The values of defaults, bounds and schema functions.

use serde_json::{Value as Json, json};

use super::place::Place;
use crate::evaluate::decline::{Decline, EvalResult, decline};
use crate::evaluate::ty::Ty;

/// A shared reference or a `Box` is the value that it points at.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Single(f32),
    Text(String),
    Option(Option<Box<Value>>),
    List(Vec<Value>),
    /// Sorted.
    Set(Vec<Value>),
    Map(Vec<(Value, Value)>),
    Tuple(Vec<Value>),
    /// A struct, or the variant at this position.
    Declared {
        ty: Ty,
        variant: usize,
        fields: Vec<Value>,
    },
    /// A `serde_json::Value` or a `Schema`.
    Json(Json),
    /// A `Duration` or one of the types of `#[x_kube]`, as serde writes it.
    Written(&'static str, Json),
    /// A conversion of JSON that cannot fail.
    Ok(Box<Value>),
    Generator,
    /// A `&mut`.
    Lent(Box<Place>),
    /// What `into` was called on, until the value meets a written type.
    Unconverted(Box<Value>),
    /// It matters only if something looks at it.
    Unknown(Box<Decline>),
}

/// The least and greatest value of an integer type, as far as JSON has them.
pub fn integer_range(ty: &str) -> Option<(i128, i128)> {
    let bits: u32 = match ty.get(1..)? {
        "size" => usize::BITS,
        bits => bits.parse().ok().filter(|bits| *bits <= 64)?,
    };
    match ty.as_bytes()[0] {
        b'i' => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
        b'u' => Some((0, (1 << bits) - 1)),
        _ => None,
    }
}

impl Value {
    pub fn unit() -> Self {
        Self::Tuple(Vec::new())
    }

    pub fn duration(milliseconds: u64) -> Self {
        let nanos = milliseconds % 1000 * 1_000_000;
        Self::Written("Duration", json!({"secs": milliseconds / 1000, "nanos": nanos}))
    }

    pub fn known(self) -> EvalResult<Self> {
        match self {
            Self::Unknown(decline) => Err(decline),
            known => Ok(known),
        }
    }

    /// What it points at, if it is a `&mut`.
    pub fn loaded(self) -> EvalResult<Self> {
        if let Self::Lent(place) = self { place.load() } else { Ok(self) }
    }

    /// A value to store in another. A `&mut` in there could come to point at itself.
    pub fn owned(self) -> EvalResult<Self> {
        match self.holds(|it| matches!(it, Self::Lent(_))) {
            true => decline("a `&mut` is stored"),
            false => self.known(),
        }
    }

    /// Whether it has a part that is still to be converted.
    pub fn is_waiting(&self) -> bool {
        self.holds(|it| matches!(it, Self::Unconverted(_)))
    }

    fn holds(&self, is_it: fn(&Self) -> bool) -> bool {
        is_it(self)
            || match self {
                Self::Option(Some(it)) | Self::Ok(it) | Self::Unconverted(it) => it.holds(is_it),
                Self::List(all)
                | Self::Set(all)
                | Self::Tuple(all)
                | Self::Declared { fields: all, .. } => all.iter().any(|it| it.holds(is_it)),
                Self::Map(all) => all.iter().any(|(key, it)| key.holds(is_it) || it.holds(is_it)),
                _ => false,
            }
    }

    pub fn as_json(&self) -> Option<&Json> {
        if let Self::Json(json) = self { Some(json) } else { None }
    }

    pub fn into_text(self) -> EvalResult<String> {
        let Self::Text(text) = self.known()? else { return decline("the value is not a string") };
        Ok(text)
    }

    pub fn into_bool(self) -> EvalResult<bool> {
        let Self::Bool(it) = self.known()? else { return decline("the value is not a `bool`") };
        Ok(it)
    }

    pub fn into_json(self) -> EvalResult<Json> {
        let Self::Json(json) = self.known()? else { return decline("the value is not JSON") };
        Ok(json)
    }

    pub fn into_schema(self) -> EvalResult<Json> {
        match self.known()? {
            Self::Json(schema @ (Json::Object(_) | Json::Bool(_))) => Ok(schema),
            _ => decline("the value is not a schema"),
        }
    }

    /// What `Display` makes of it.
    pub fn shown(self) -> EvalResult<String> {
        match self {
            Self::Integer(number) => Ok(number.to_string()),
            Self::Bool(it) => Ok(it.to_string()),
            other => other.into_text(),
        }
    }

    /// The steps that a copy of it counts as.
    pub fn weight(&self) -> usize {
        1 + match self {
            Self::Text(text) => text.len() / 64,
            Self::Option(Some(inner)) | Self::Ok(inner) | Self::Unconverted(inner) => {
                inner.weight()
            }
            Self::List(all)
            | Self::Set(all)
            | Self::Tuple(all)
            | Self::Declared { fields: all, .. } => all.iter().map(Self::weight).sum(),
            Self::Map(all) => all.iter().map(|(key, value)| key.weight() + value.weight()).sum(),
            Self::Json(json) | Self::Written(_, json) => json_weight(json),
            _ => 0,
        }
    }
}

pub fn insert(map: &mut Vec<(Value, Value)>, key: Value, value: Value) {
    map.retain(|(other, _)| *other != key);
    map.push((key, value));
}

pub fn json_integer(number: i128) -> EvalResult<Json> {
    let small = i64::try_from(number).map(Json::from).or(u64::try_from(number).map(Json::from));
    small.or_else(|_| decline("the number takes more than 64 bits"))
}

pub fn json_weight(json: &Json) -> usize {
    1 + match json {
        Json::String(text) => text.len() / 64,
        Json::Array(all) => all.iter().map(json_weight).sum(),
        Json::Object(all) => all.values().map(json_weight).sum(),
        _ => 0,
    }
}
