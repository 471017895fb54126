//! Lists, with the equality and concatenation that `x-kubernetes-list-type` gives them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::map::Key;
use super::{Fault, Map, Outcome, Shared, Val, error, unknown};
use crate::apiserver::cel::cost::Meter;
use crate::apiserver::cel::shape::{Form, ListKind, RAW, Shape};

#[derive(Clone, Debug)]
pub enum List<'a> {
    Json(&'a [Value], &'a Shape),
    /// A list that was built by adding to one of the object's keeps that one's shape.
    Built(Shared<'a, Vec<Val<'a>>>, Option<&'a Shape>),
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items, _) => items.len(),
            Self::Built(items, _) => items.len(),
        }
    }

    /// The item at `index`, which is below `len()`.
    pub fn get(&self, index: usize, meter: &Meter) -> Outcome<'a> {
        meter.work(1)?;
        match self {
            Self::Json(items, shape) => {
                Val::from_json(&items[index], shape.element().map_or(&RAW, |item| item), meter)
            }
            Self::Built(items, _) => Ok(items[index].clone()),
        }
    }

    pub fn iter(&self, meter: &Meter) -> impl Iterator<Item = Outcome<'a>> {
        (0..self.len()).map(|index| self.get(index, meter))
    }

    pub fn to_vec(&self, meter: &Meter) -> Result<Vec<Val<'a>>, Fault> {
        meter.hold_items(self.len())?;
        self.iter(meter).collect()
    }

    fn shape(&self) -> Option<&'a Shape> {
        match self {
            Self::Json(_, shape) => Some(*shape).filter(|shape| shape.element().is_some()),
            Self::Built(_, shape) => *shape,
        }
    }

    /// None for a list that a rule built.
    pub fn kind(&self) -> Option<&'a ListKind> {
        match &self.shape()?.form {
            Form::List(_, kind) => Some(kind),
            _ => None,
        }
    }

    /// Whether items are looked up by the schema. From 1.37, those of a sum are not.
    pub fn is_typed(&self, meter: &Meter) -> bool {
        self.kind().is_some() && !(meter.is_corrected && matches!(self, Self::Built(..)))
    }

    /// Lists with a schema pass on a failed comparison of items; the others ignore it.
    pub fn contains(&self, wanted: &Val<'a>, meter: &Meter) -> Result<bool, Fault> {
        let (typed, mut failure) = (self.is_typed(meter), None);
        for item in self.iter(meter) {
            let compare = |item: Val<'a>| {
                if typed { item.same(wanted, meter) } else { wanted.same(&item, meter) }
            };
            match item.and_then(compare) {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(fault @ (Fault::Stopped | Fault::Unknown(_))) => return Err(fault),
                Err(_) if !typed => {}
                Err(fault) => failure = failure.or(Some(fault)),
            }
        }
        failure.map_or(Ok(false), Err)
    }

    /// The left side's list type decides whether order matters.
    pub(super) fn same(&self, other: &Val<'a>, meter: &Meter) -> Result<bool, Fault> {
        let Val::List(other) = other else {
            return self.kind().map_or(Ok(false), |_| Err(Fault::NoOverload));
        };
        if self.len() != other.len() {
            return Ok(false);
        }
        match self.kind() {
            None => all(self.iter(meter).zip(other.iter(meter)), |(own, theirs)| {
                Ok(!own?.surely_differs(&theirs?, meter)?)
            }),
            Some(ListKind::Atomic) => {
                all(self.iter(meter).zip(other.iter(meter)), |(own, theirs)| {
                    own?.same(&theirs?, meter)
                })
            }
            Some(ListKind::Set) => {
                let members = self.members(meter)?;
                let mut seen = BTreeSet::new();
                let are_members = all(other.iter(meter), |item| {
                    let found = member(&item?, meter)?.and_then(|key| members.get(&key));
                    seen.extend(found);
                    Ok(found.is_some())
                })?;
                Ok(are_members && (!meter.is_corrected || seen.len() == members.len()))
            }
            Some(ListKind::Map(keys)) => {
                let by_json = self.is_typed(meter);
                let positions = self.positions(keys, by_json, meter)?;
                let mut seen = BTreeSet::new();
                let are_alike = all(other.iter(meter), |item| {
                    let item = item?;
                    let position = positions.get(&identity(&item, keys, by_json, meter)?).copied();
                    seen.extend(position);
                    position.map_or(Ok(false), |at| self.get(at, meter)?.same(&item, meter))
                })?;
                Ok(are_alike && (!meter.is_corrected || seen.len() == positions.len()))
            }
        }
    }

    /// The items to change, if a rule built this list.
    pub fn items_mut(&mut self) -> Option<&mut Vec<Val<'a>>> {
        match self {
            Self::Built(items, _) => Some(items.edit()),
            Self::Json(..) => None,
        }
    }

    /// `+`: a union for sets, a merge by key for map lists.
    pub fn concat(&self, other: &Self, meter: &Meter) -> Result<Self, Fault> {
        let Some(shape) = self.shape() else {
            if self.len() == 0 {
                return Ok(other.clone());
            }
            let mut items = self.to_vec(meter)?;
            items.append(&mut other.to_vec(meter)?);
            return Ok(Self::Built(Shared::Owned(items.into()), None));
        };
        let (mut items, added) = (self.to_vec(meter)?, other.to_vec(meter)?);
        if !meter.is_corrected && added.iter().any(is_mangled_when_added) {
            return unknown(
                "the server mangles these items when it adds them to a list of the object",
            );
        }
        match self.kind() {
            Some(ListKind::Set) => {
                let mut members = self.members(meter)?;
                for item in added {
                    if member(&item, meter)?.is_none_or(|key| members.insert(key)) {
                        items.push(item);
                    }
                }
            }
            Some(ListKind::Map(keys)) => {
                let by_json = !meter.is_corrected;
                let positions = self.positions(keys, by_json, meter)?;
                for item in added {
                    match positions.get(&identity(&item, keys, by_json, meter)?) {
                        Some(position) => items[*position] = item,
                        None => items.push(item),
                    }
                }
            }
            _ => items.extend(added),
        }
        let is_plain = meter.is_corrected && matches!(self.kind(), Some(ListKind::Atomic));
        Ok(Self::Built(Shared::Owned(items.into()), (!is_plain).then_some(shape)))
    }

    /// Before 1.37 a set holds its items as JSON has them, so a typed `1.0` or duration is not
    /// found in it.
    fn members(&self, meter: &Meter) -> Result<BTreeSet<Key<'a>>, Fault> {
        meter.hold_items(self.len())?;
        let raw = match self {
            Self::Json(items, _) if !meter.is_corrected => Self::Json(items, &RAW),
            typed => typed.clone(),
        };
        raw.iter(meter)
            .filter_map(|item| item.and_then(|item| member(&item, meter)).transpose())
            .collect()
    }

    fn positions(
        &self,
        keys: &[String],
        by_json: bool,
        meter: &Meter,
    ) -> Result<BTreeMap<Vec<Option<Key<'a>>>, usize>, Fault> {
        meter.hold_items(self.len())?;
        self.iter(meter)
            .enumerate()
            .map(|(index, item)| Ok((identity(&item?, keys, by_json, meter)?, index)))
            .collect()
    }
}

pub(super) fn all<T>(
    items: impl Iterator<Item = T>,
    test: impl FnMut(T) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    items.map(test).find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))
}

fn member<'a>(item: &Val<'a>, meter: &Meter) -> Result<Option<Key<'a>>, Fault> {
    meter.read_bytes(item.text_bytes())?;
    // A set's items have one type, so their texts cannot be mistaken for strings.
    let text = |text: String| Ok(Some(Key::Text(Shared::Owned(text.into()))));
    match item {
        Val::Duration(length) if meter.is_corrected => text(length.to_string()),
        Val::Timestamp(time) if meter.is_corrected => text(time.text()?),
        Val::Bytes(bytes) if meter.is_corrected => text(bytes.escape_ascii().to_string()),
        Val::List(_) | Val::Map(_) | Val::Bytes(_) => {
            error("the server cannot compare or join sets of objects, lists or bytes")
        }
        scalar => Ok(Key::of(scalar)),
    }
}

/// The keys of a map list's item: as its JSON has them, or as a rule would read them.
fn identity<'a>(
    item: &Val<'a>,
    keys: &[String],
    by_json: bool,
    meter: &Meter,
) -> Result<Vec<Option<Key<'a>>>, Fault> {
    meter.hold_items(keys.len())?;
    if let (Val::Map(map), false) = (item, by_json) {
        let part = |key: &String| match map.find(&Val::text(key.as_str()), meter)? {
            Some(value) => member(&value, meter),
            None => Ok(None),
        };
        return keys.iter().map(part).collect();
    }
    let Val::Map(Map::Json(entries, _)) = item else {
        return unknown("a map list meets items that are not part of the object");
    };
    let part = |key| {
        let Some(json) = entries.get(key) else { return Ok(None) };
        let value = Val::from_json(json, &RAW, meter)?;
        meter.read_bytes(value.text_bytes())?;
        Ok(Key::of(&value))
    };
    keys.iter().map(part).collect()
}

/// Before 1.37 the server reads added items by the list's schema once more, as if they were JSON.
fn is_mangled_when_added(item: &Val) -> bool {
    use Val::{Bytes, Duration, Timestamp};
    matches!(
        item,
        Duration(_)
            | Timestamp(_)
            | Bytes(_)
            | Val::List(List::Built(..))
            | Val::Map(Map::Built(_))
    )
}
