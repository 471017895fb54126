//! Checking a value against a type, and converting it to one.

use serde_json::{Value as Json, json};

use super::value::{Value, insert, integer_range, json_integer};
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::ty::{JSON, STRING, Ty};

impl Value {
    /// Where a value is not of the type that it should have, the compiler has inferred or coerced
    /// something that is not modelled.
    pub fn of_type(self, ty: &Ty) -> EvalResult<Self> {
        let value = self.settled(ty)?;
        match value.has_type(ty)? {
            true => Ok(value),
            false => decline("the value depends on a conversion or on type inference"),
        }
    }

    /// With each `into` done that waited for this type.
    fn settled(self, ty: &Ty) -> EvalResult<Self> {
        Ok(match (self, ty) {
            (Self::Lent(place), _) if place.load()?.is_waiting() => {
                let settled = place.load()?.settled(ty)?;
                place.edit(|value| Some(std::mem::replace(value, settled)));
                Self::Lent(place)
            }
            (value, _) if !value.is_waiting() => value,
            (Self::Unconverted(inner), _) => inner.convert(ty)?,
            (Self::Option(Some(inner)), Ty::Option(ty)) => {
                Self::Option(Some(inner.settled(ty)?.into()))
            }
            (Self::List(items), Ty::List(ty) | Ty::Array(ty, _)) => {
                Self::List(items.into_iter().map(|it| it.settled(ty)).collect::<EvalResult<_>>()?)
            }
            (Self::Map(entries), Ty::Map(of_key, of_value)) => {
                let mut map = Vec::new();
                for (key, value) in entries {
                    insert(&mut map, key.settled(of_key)?, value.settled(of_value)?);
                }
                Self::Map(map)
            }
            (value, _) => value,
        })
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
            (Self::Lent(place), _) => place.load()?.has_type(ty)?,
            (Self::Integer(it), Ty::Plain(name))
                if let Some(plain) = name.strip_prefix("NonZero") =>
            {
                let range = integer_range(&plain.to_ascii_lowercase());
                *it != 0 && range.is_some_and(|(min, max)| (min..=max).contains(it))
            }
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
        let converted = match (self.loaded()?, target) {
            (Self::Unconverted(_), _) => return decline("the value's type is left to inference"),
            (Self::List(items), Ty::Plain("serde_json::Value")) => {
                let items = items.into_iter().map(|it| it.convert(&JSON)?.into_json());
                Self::Json(items.collect::<EvalResult<_>>()?)
            }
            // Of all maps, only serde_json's own converts.
            (map @ Self::Map(_), Ty::Plain("serde_json::Value" | "schemars::Schema")) => {
                let Self::Map(entries) = map.of_type(&Ty::Map(STRING.into(), JSON.into()))? else {
                    return decline("the value is not a map");
                };
                let entries =
                    entries.into_iter().map(|(key, it)| Ok((key.into_text()?, it.into_json()?)));
                Self::Json(Json::Object(entries.collect::<EvalResult<_>>()?))
            }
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
