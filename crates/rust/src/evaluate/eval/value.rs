//! The values of defaults, bounds and schema functions.

use serde_json::{Value as Json, json};

use crate::evaluate::decline::{Decline, EvalResult, decline};
use crate::evaluate::ty::Ty;

/// A reference or a `Box` is the value that it points at.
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

    pub fn into_text(self) -> EvalResult<String> {
        let Self::Text(text) = self.known()? else { return decline("the value is not a string") };
        Ok(text)
    }

    pub fn into_bool(self) -> EvalResult<bool> {
        let Self::Bool(it) = self.known()? else { return decline("the value is not a `bool`") };
        Ok(it)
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
            Self::Option(Some(inner)) | Self::Ok(inner) => inner.weight(),
            Self::List(all)
            | Self::Set(all)
            | Self::Tuple(all)
            | Self::Declared { fields: all, .. } => all.iter().map(Self::weight).sum(),
            Self::Map(all) => all.iter().map(|(key, value)| key.weight() + value.weight()).sum(),
            Self::Json(json) | Self::Written(_, json) => json_weight(json),
            _ => 0,
        }
    }

    /// Where a value is not of the type that it should have, the compiler has inferred or coerced
    /// something that is not modelled.
    pub fn of_type(self, ty: &Ty) -> EvalResult<Self> {
        self.has_type(ty)?
            .then_some(self)
            .ok_or_else(|| Decline::new("the value depends on a conversion or on type inference"))
    }

    fn has_type(&self, ty: &Ty) -> EvalResult<bool> {
        fn all<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Ty)>) -> EvalResult<bool> {
            pairs
                .into_iter()
                .try_fold(true, |so_far, (value, ty)| Ok(so_far && value.has_type(ty)?))
        }
        Ok(match (self, ty) {
            (Self::Unknown(decline), _) | (_, Ty::Unknown(decline)) => return Err(decline.clone()),
            (_, Ty::Set(key) | Ty::Map(key, _))
                if **key == Ty::Plain("PathBuf") && self.weight() > 1 =>
            {
                return decline("paths are compared by their parts");
            }
            (_, Ty::Shared(inner)) => self.has_type(inner)?,
            (Self::Integer(it), Ty::Plain(name)) => {
                integer_range(name).is_some_and(|(min, max)| (min..=max).contains(it))
            }
            (Self::Written(own, _), Ty::Plain(name)) => own == name,
            (Self::Bool(_), Ty::Plain("bool"))
            | (Self::Float(_), Ty::Plain("f64"))
            | (Self::Single(_), Ty::Plain("f32"))
            | (Self::Text(_), Ty::Plain("String" | "PathBuf" | "char"))
            | (Self::Json(_), Ty::Plain("serde_json::Value" | "schemars::Schema"))
            | (Self::Generator, Ty::Plain("schemars::SchemaGenerator")) => true,
            (Self::Option(it), Ty::Option(inner)) => all(it.iter().map(|it| (&**it, &**inner)))?,
            (Self::List(items), Ty::List(item) | Ty::Array(item, _))
            | (Self::Set(items), Ty::Set(item)) => all(items.iter().map(|it| (it, &**item)))?,
            (Self::Map(entries), Ty::Map(key, value)) => {
                all(entries.iter().flat_map(|(k, v)| [(k, &**key), (v, &**value)]))?
            }
            (Self::Tuple(items), Ty::Tuple(types)) => {
                items.len() == types.len() && all(items.iter().zip(types.iter()))?
            }
            (Self::Declared { ty: own, .. }, ty) => own == ty,
            _ => false,
        })
    }

    /// `From`, as far as the standard library, serde_json and kube implement it.
    pub fn convert(self, target: &Ty) -> EvalResult<Self> {
        let converted = match (self, target) {
            (Self::Integer(it), Ty::Plain("f64")) => Self::Float(it as f64),
            (Self::Single(it), Ty::Plain("f64")) => Self::Float(it.into()),
            (Self::Bool(it), Ty::Plain("serde_json::Value" | "schemars::Schema")) => {
                Self::Json(it.into())
            }
            (Self::Text(it), Ty::Plain("serde_json::Value")) => Self::Json(it.into()),
            (Self::Float(it), Ty::Plain("serde_json::Value")) => Self::Json(it.into()),
            (Self::Integer(it), Ty::Plain("serde_json::Value")) => Self::Json(json_integer(it)?),
            (Self::Text(rule), Ty::Plain(name @ "kube::Rule")) => {
                Self::Written(name, json!({"rule": rule}))
            }
            (Self::Text(text), Ty::Plain(name @ "kube::Message")) => {
                Self::Written(name, json!({"message": text}))
            }
            (Self::Tuple(pair), Ty::Plain(name @ "kube::Rule")) => match pair.as_slice() {
                [Self::Text(rule), Self::Text(message)] => {
                    Self::Written(name, json!({"rule": rule, "message": message}))
                }
                _ => Self::Tuple(pair),
            },
            (Self::List(items), Ty::Set(_)) => Self::set(items)?,
            (Self::List(pairs), Ty::Map(..)) => {
                let mut map = Vec::new();
                for pair in pairs {
                    let Self::Tuple(pair) = pair else { return decline("an entry is not a pair") };
                    let Ok([key, value]) = <[_; 2]>::try_from(pair) else {
                        return decline("an entry is not a pair");
                    };
                    insert(&mut map, key, value);
                }
                Self::Map(map)
            }
            (option @ Self::Option(_), Ty::Option(inner)) if !matches!(**inner, Ty::Option(_)) => {
                option
            }
            (Self::Option(_), Ty::Option(_)) => {
                return decline("the value depends on type inference");
            }
            (value, Ty::Option(_)) => Self::Option(Some(value.into())),
            (value, _) => value,
        };
        converted.of_type(target)
    }

    /// A hash set has no order. Generated defaults are sorted, so any order gives the same.
    fn set(mut items: Vec<Self>) -> EvalResult<Self> {
        let key = |item: &Self| match item {
            Self::Integer(number) => Some((*number, String::new())),
            Self::Text(text) => Some((0, text.clone())),
            _ => None,
        };
        if items.len() > 1 && items.iter().any(|it| key(it).is_none()) {
            return decline("the order of the set depends on an `Ord` impl");
        }
        items.sort_by_cached_key(key);
        items.dedup();
        Ok(Self::Set(items))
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
