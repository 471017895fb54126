//! The `move` step.
//!
//! The segments that `from` and `to` share select the same items on both sides. After them, the
//! `*` and `[]` of `to` take the keys and indices that those of `from` matched, in order.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{Account, Change, Conflict, Fate, IsDefault, tree};
use crate::path::{FieldPath, Segment};

const BY_HAND: &str = "move the value by hand, or pick one item with a path like `[name=x]`";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub keep_parent: bool,
    pub keep_existing: bool,
    pub is_default: IsDefault<'a>,
}

/// The values at `to` that a run backward takes to `from`.
pub fn returning(object: &Value, from: &FieldPath, to: &FieldPath) -> Vec<FieldPath> {
    let mut sources = tree::find(object, to.segments());
    // A value that replaced its own parent is back once that parent is.
    if let Some(below) = from.segments().strip_prefix(to.segments()).filter(|_| from != to) {
        sources.retain(|source| tree::find(object, source.join(below).segments()).is_empty());
    }
    sources
}

/// Moves `sources`, which `from` selects.
pub fn relocate(
    object: &mut Value,
    sources: Vec<FieldPath>,
    from: &FieldPath,
    to: &FieldPath,
    options: Options<'_>,
) -> Result<Account, Conflict> {
    let mut taken = HashMap::new();
    if sources.len() > 1 {
        for source in &sources {
            let place = destination(object, source, from, to)?;
            if let Some(first) = taken.insert(place.clone(), source) {
                let message = format!("{first} and {source} would both move to {place}");
                return Err(Conflict::new(
                    source,
                    message,
                    "keep one of them, and delete the rest",
                ));
            }
        }
    }
    let mut account = Account::default();
    for source in sources {
        // Found again, because an earlier source may have created the list item that it names.
        let place = destination(object, &source, from, to)?;
        move_value(object, source, place, options, &mut account)?;
    }
    Ok(account)
}

/// Where `source` goes: keys and indices, and `[name=x]` for an item that does not exist yet.
fn destination(
    object: &Value,
    source: &FieldPath,
    from: &FieldPath,
    to: &FieldPath,
) -> Result<FieldPath, Conflict> {
    let shared = from.common_prefix_len(to);
    let (from, wanted) = (from.segments(), to.segments());
    let matched = |wildcard: Segment| {
        let pairs = from.iter().zip(source.segments()).skip(shared);
        pairs.filter(move |(pattern, _)| **pattern == wildcard).map(|(_, exact)| exact.clone())
    };
    let (mut keys, mut indices) = (matched(Segment::Values), matched(Segment::Items));
    let mut place = FieldPath::from(&source.segments()[..shared]);
    for segment in &wanted[shared..] {
        let bound = match segment {
            Segment::Values => keys.next(),
            Segment::Items => indices.next(),
            _ => Some(segment.clone()).filter(|_| !matches!(segment, Segment::Match { .. })),
        };
        if let Some(bound) = bound {
            place.push(bound);
            continue;
        }
        let parent = tree::get(object, place.segments()).unwrap_or(&Value::Null);
        match segment.select(parent).as_slice() {
            [(only, _)] => place.push(only.clone()),
            [] if matches!(segment, Segment::Match { .. }) => place.push(segment.clone()),
            found => {
                let (count, place) = (found.len(), place.child(segment.clone()));
                let message = format!("{source} needs one place to go, and {place} has {count}");
                return Err(Conflict::new(source, message, BY_HAND));
            }
        }
    }
    Ok(place)
}

fn move_value(
    object: &mut Value,
    from: FieldPath,
    place: FieldPath,
    Options { keep_parent, keep_existing, is_default }: Options<'_>,
    account: &mut Account,
) -> Result<(), Conflict> {
    let value = tree::take(object, from.segments()).unwrap_or_default();
    let mut removed = from.clone();
    while let Some(parent) = removed.parent().filter(|parent| parent.last_key().is_some()) {
        let is_empty = |value: &Value| value.as_object().is_some_and(Map::is_empty);
        let leads_to_place = place.starts_with(&parent) && place != parent;
        let is_kept = keep_parent && !parent.starts_with(&place);
        if is_kept || leads_to_place || !tree::get(object, parent.segments()).is_some_and(is_empty)
        {
            break;
        }
        tree::take(object, parent.segments());
        removed = parent;
    }
    match tree::get(object, place.segments()) {
        None => {}
        Some(present) if *present == value => {
            account.changes.push(Change::Moved { from, to: place, removed, created: None });
            return Ok(());
        }
        Some(present) => match (is_default(&from, &value), is_default(&place, present)) {
            (false, true) => {
                let default = tree::take(object, place.segments()).unwrap_or_default();
                account.changes.push(Change::Removed { path: place.clone(), value: default });
            }
            (is_mere_default, _) if (is_mere_default || keep_existing) && !present.is_null() => {
                if !is_mere_default {
                    account.note(from.clone(), Fate::Displaced { by: place });
                }
                let value = tree::plant(&from.segments()[removed.segments().len()..].into(), value);
                account.changes.push(Change::Removed { path: removed, value });
                return Ok(());
            }
            _ => {
                let message = format!("{from} and {place} hold different values");
                let help = "delete the one that is wrong, or make them equal";
                return Err(Conflict::new(&from, message, help));
            }
        },
    }
    let put = tree::put(object, place.segments(), value)?;
    account.changes.push(Change::Moved { from, to: put.path, removed, created: Some(put.created) });
    Ok(())
}
