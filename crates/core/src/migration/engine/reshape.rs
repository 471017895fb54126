//! The steps that change a value where it stands. Nulls stay, since in a patch they delete.

use serde_json::{Map, Value, json};

use super::{Account, Change, Conflict, Direction, Fate, KeyOrder, Reshape, tree};
use crate::migration::Step;
use crate::migration::format::ValueMap;
use crate::path::{FieldPath, Segment};

pub fn map_values(
    object: &mut Value,
    path: &FieldPath,
    values: &ValueMap,
    otherwise: Option<&Value>,
    forward: bool,
) -> Account {
    let mut account = Account::default();
    for path in tree::find(object, path.segments()) {
        let Some(value) = tree::get_mut(object, path.segments()) else { continue };
        let new = if !forward {
            values.backward(value)
        } else if values.lists(value) || value.is_null() {
            account.known.push(path.clone());
            values.forward(value)
        } else {
            match otherwise {
                None => account.note(path.clone(), Fate::Unmapped),
                Some(other) if other != value => account.note(path.clone(), Fate::Dropped),
                Some(_) => {}
            }
            otherwise
        };
        if let Some(new) = new.filter(|new| *new != value).cloned() {
            let old = std::mem::replace(value, new.clone());
            account.changes.push(Change::Replaced { path, old, new });
        }
    }
    account
}

enum Outcome {
    Stays,
    Becomes(Value, Reshape),
    /// The old shape can hold only this part of the value.
    Cut(Value, Reshape),
    /// The old shape can hold no part of the value.
    Dropped,
}

pub fn apply(
    object: &mut Value,
    step: &Step,
    direction: Direction,
    order: KeyOrder<'_>,
) -> Result<Account, Conflict> {
    let (mut account, mut dropped) = (Account::default(), Vec::new());
    for path in tree::find(object, step.path().segments()) {
        let Some(value) = tree::get_mut(object, path.segments()) else { continue };
        let outcome = outcome(value, &path, step, direction, order)?;
        if matches!(outcome, Outcome::Cut(..) | Outcome::Dropped) {
            account.note(path.clone(), Fate::Dropped);
        }
        match outcome {
            Outcome::Stays => account.known.push(path),
            Outcome::Becomes(new, how) | Outcome::Cut(new, how) => {
                let old = std::mem::replace(value, new);
                account.changes.push(Change::Reshaped { path, old, how });
            }
            Outcome::Dropped => dropped.push(path),
        }
    }
    for path in dropped.into_iter().rev() {
        let value = tree::take(object, path.segments());
        account.changes.extend(value.map(|value| Change::Removed { path, value }));
    }
    Ok(account)
}

fn outcome(
    value: &Value,
    path: &FieldPath,
    step: &Step,
    direction: Direction,
    order: KeyOrder<'_>,
) -> Result<Outcome, Conflict> {
    let (forward, lossy) = (direction == Direction::Forward, direction == Direction::ReverseLossy);
    Ok(match (step, value) {
        (_, Value::Null) => Outcome::Stays,
        (Step::WrapList { .. }, Value::Array(items)) if !forward => match items.as_slice() {
            [only] if !only.is_array() => Outcome::Becomes(only.clone(), Reshape::OutOfList),
            [first, ..] if lossy => Outcome::Cut(first.clone(), Reshape::OutOfList),
            [] if lossy => Outcome::Dropped,
            _ => {
                let found = tree::describe(value);
                let message = format!("{path} is {found}, so one value in its place loses data");
                return Err(Conflict::new(path, message, "leave exactly one item in the list"));
            }
        },
        (Step::WrapList { .. }, _) if forward && !value.is_array() => {
            Outcome::Becomes(json!([value]), Reshape::IntoList)
        }
        (Step::WrapObject { key, with, .. }, Value::Object(map)) if !forward => {
            let is_plain = map.len() == with.len() + 1
                && with.iter().all(|(name, wanted)| map.get(name) == Some(wanted));
            let how = Reshape::OutOfObject { key: key.clone() };
            match map.get(key).filter(|inner| !inner.is_object() && !inner.is_null()) {
                Some(inner) if is_plain => Outcome::Becomes(inner.clone(), how),
                Some(inner) if lossy => Outcome::Cut(inner.clone(), how),
                None if lossy => Outcome::Dropped,
                _ => Outcome::Stays,
            }
        }
        (Step::WrapObject { key, with, .. }, _) if forward && !value.is_object() => {
            let mut map = with.clone();
            map.insert(key.clone(), value.clone());
            Outcome::Becomes(map.into(), Reshape::IntoObject { key: key.clone() })
        }
        (Step::ListToMap { key, .. } | Step::MapToList { key, .. }, _) => {
            let (wants_map, key) = (matches!(step, Step::ListToMap { .. }) == forward, key.clone());
            match value {
                Value::Array(items) if wants_map => {
                    Outcome::Becomes(to_map(items, path, &key)?, Reshape::ListToMap { key })
                }
                Value::Object(map) if !wants_map => {
                    let list = to_list(map, path, &key, order(path))?;
                    Outcome::Becomes(list, Reshape::MapToList { key })
                }
                Value::Array(_) | Value::Object(_) => Outcome::Stays,
                _ => {
                    let found = tree::describe(value);
                    let message = format!("{path} is {found}, not a list or a map");
                    return Err(Conflict::new(path, message, "correct the value"));
                }
            }
        }
        _ => Outcome::Stays,
    })
}

fn to_map(items: &[Value], path: &FieldPath, key: &str) -> Result<Value, Conflict> {
    let mut map = Map::new();
    for (index, item) in items.iter().enumerate() {
        let conflict = |problem: String| {
            let at = path.child(Segment::Index(index));
            Conflict::new(
                &at,
                format!("{at} {problem}"),
                "give each item its own name, as a string",
            )
        };
        let mut fields = item.as_object().cloned().unwrap_or_default();
        match fields.remove(key) {
            Some(Value::String(name)) if map.contains_key(&name) => {
                return Err(conflict(format!("repeats the `{key}` \"{name}\"")));
            }
            Some(Value::String(name)) => map.insert(name, fields.into()),
            Some(other) => {
                return Err(conflict(format!("has {} as its `{key}`", tree::describe(&other))));
            }
            None => return Err(conflict(format!("has no `{key}`"))),
        };
    }
    Ok(map.into())
}

fn to_list(
    map: &Map<String, Value>,
    path: &FieldPath,
    key: &str,
    order: Vec<String>,
) -> Result<Value, Conflict> {
    let mut rest = map.clone();
    let written: Vec<_> = order.iter().filter_map(|name| rest.remove_entry(name)).collect();
    let item = |(name, mut value): (String, Value)| {
        let problem = match value.as_object_mut() {
            Some(fields) if fields.get(key).is_none_or(|own| *own == name) => {
                fields.insert(key.to_owned(), name.into());
                return Ok(value);
            }
            Some(_) => format!("has a different `{key}` of its own"),
            None => format!("is {}, not an object", tree::describe(&value)),
        };
        let at = path.key(name);
        Err(Conflict::new(&at, format!("{at} {problem}"), "rewrite this entry by hand"))
    };
    written.into_iter().chain(rest).map(item).collect()
}
