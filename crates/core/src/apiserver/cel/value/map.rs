//! Maps, and objects, which are maps of their known properties at run time.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::Value;

use super::list::all;
use super::{Fault, Shared, Val, unknown};
use crate::apiserver::cel::cost::Meter;
use crate::apiserver::cel::escape::{escape, unescape};
use crate::apiserver::cel::shape::{Form, RAW, Shape};
use crate::apiserver::cel::tree::Field;

#[derive(Clone, Debug)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>, &'a Shape),
    Built(Shared<'a, Entries<'a>>),
}

#[derive(Clone, Debug, Default)]
pub struct Entries<'a>(BTreeMap<Key<'a>, (Val<'a>, Val<'a>)>);

type Found<'a> = Result<Option<Val<'a>>, Fault>;

/// A scalar in a form that can be ordered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Null,
    Bool(bool),
    Whole(i128),
    DoubleBits(u64),
    Text(Shared<'a, str>),
}

impl<'a> Key<'a> {
    pub fn of(value: &Val<'a>) -> Option<Self> {
        Some(match value {
            Val::Null => Self::Null,
            Val::Bool(flag) => Self::Bool(*flag),
            Val::Int(number) => Self::Whole((*number).into()),
            Val::Uint(number) => Self::Whole((*number).into()),
            Val::Double(number) => Self::DoubleBits((number + 0.0).to_bits()),
            Val::Str(text) => Self::Text(text.clone()),
            _ => return None,
        })
    }
}

impl Ord for Shared<'_, str> {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Shared<'_, str> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Shared<'_, str> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Shared<'_, str> {}

impl<'a> Entries<'a> {
    /// Tells whether the key was new.
    pub fn insert(&mut self, key: Val<'a>, value: Val<'a>) -> Result<bool, Fault> {
        match Key::of(&key) {
            Some(ordered) => Ok(self.0.insert(ordered, (key, value)).is_none()),
            None => unknown(format!("a map has keys of type {}", key.type_name())),
        }
    }

    pub fn remove(&mut self, key: &Val<'a>) {
        if let Some(key) = Key::of(key) {
            self.0.remove(&key);
        }
    }

    pub fn into_value(self) -> Val<'a> {
        Val::Map(Map::Built(Shared::Owned(self.into())))
    }

    fn find(&self, key: &Val<'a>) -> Option<Val<'a>> {
        let entry = self.0.get(&Key::of(key)?).or_else(|| match key {
            Val::Double(number) if number.fract() == 0.0 => {
                self.0.get(&Key::Whole(*number as i128))
            }
            _ => None,
        });
        entry.map(|(_, value)| value.clone())
    }
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(entries, _) => entries.len(),
            Self::Built(entries) => entries.0.len(),
        }
    }

    /// The entries to change, if a rule built this map.
    pub fn entries_mut(&mut self) -> Option<&mut Entries<'a>> {
        match self {
            Self::Built(entries) => Some(entries.edit()),
            Self::Json(..) => None,
        }
    }

    pub fn field(&self, field: &'a Field, meter: &Meter) -> Found<'a> {
        meter.read_bytes(field.name.len())?;
        match (self, &field.property) {
            (Self::Json(entries, Shape { form: Form::Object(properties), .. }), property) => {
                // A null property counts as absent.
                let present = property.as_ref().and_then(|property| {
                    let json = entries.get(property).filter(|json| !json.is_null())?;
                    Some(Val::from_json(json, properties.get(property)?, meter))
                });
                present.transpose()
            }
            _ => self.find(&Val::Str(Shared::Borrowed(&field.name)), meter),
        }
    }

    pub fn find(&self, key: &Val<'a>, meter: &Meter) -> Found<'a> {
        meter.read_bytes(key.text_bytes())?;
        let (entries, shape) = match self {
            Self::Built(entries) => return Ok(entries.find(key)),
            Self::Json(entries, shape) => (*entries, *shape),
        };
        let found = match (key.as_str(), &shape.form) {
            (None, Form::Raw) => None,
            (None, _) => return Err(Fault::NoOverload),
            (Some(key), Form::Object(properties)) => unescape(key).and_then(|property| {
                let json = entries.get(&*property).filter(|json| !json.is_null())?;
                Some((json, &**properties.get(&*property)?))
            }),
            (Some(key), Form::Map(values)) => entries.get(key).map(|json| (json, &**values)),
            (Some(key), _) => entries.get(key).map(|json| (json, &RAW)),
        };
        found.map(|(json, shape)| Val::from_json(json, shape, meter)).transpose()
    }

    pub fn keys(&self, meter: &Meter) -> Result<Vec<Val<'a>>, Fault> {
        meter.hold_items(self.len())?;
        Ok(match self {
            Self::Built(entries) => entries.0.values().map(|(key, _)| key.clone()).collect(),
            Self::Json(entries, Shape { form: Form::Object(properties), .. }) => {
                if entries.keys().any(|key| !properties.contains_key(key)) {
                    return unknown("the rule loops over an object that has unknown fields");
                }
                meter.parse_bytes(entries.keys().map(String::len).sum())?;
                let name = |key: &String| Val::text(escape(key).unwrap_or_else(|| key.clone()));
                entries.keys().map(name).collect()
            }
            Self::Json(entries, _) => {
                entries.keys().map(|key| Val::Str(Shared::Borrowed(key))).collect()
            }
        })
    }

    pub(super) fn same(&self, other: &Val<'a>, meter: &Meter) -> Result<bool, Fault> {
        let typed = match self {
            Self::Json(entries, shape) if !matches!(shape.form, Form::Raw) => {
                Some((*entries, *shape))
            }
            _ => None,
        };
        let Val::Map(other) = other else {
            return typed.map_or(Ok(false), |_| Err(Fault::NoOverload));
        };
        if self.len() != other.len() {
            return Ok(false);
        }
        let Some((entries, shape)) = typed else {
            return all(self.keys(meter)?.iter(), |key| {
                match (self.find(key, meter)?, other.find(key, meter)) {
                    (Some(own), Ok(Some(theirs))) => Ok(!own.surely_differs(&theirs, meter)?),
                    (_, theirs) => Ok(theirs.is_err()),
                }
            });
        };
        all(entries.iter(), |(key, json)| {
            meter.read_bytes(64 + key.len())?;
            if shape.properties().is_some_and(|properties| !properties.contains_key(key)) {
                // An unknown field differs only from one of the same name.
                return match other {
                    Self::Json(theirs, shape) if !matches!(shape.form, Form::Raw) => (theirs
                        .get(key))
                    .map_or(Ok(true), |theirs| Val::Hidden(json).same(&Val::Hidden(theirs), meter)),
                    _ => Err(Fault::NoOverload),
                };
            }
            let key = Val::Str(Shared::Borrowed(key));
            match (self.find(&key, meter)?, other.find(&key, meter)?) {
                (Some(own), Some(theirs)) => own.same(&theirs, meter),
                (own, theirs) => Ok(own.is_none() && theirs.is_none()),
            }
        })
    }
}
