//! The steps that add or drop values: `default`, `ensure` and `remove`.

use serde_json::{Value, json};

use super::{Account, Change, Conflict, Fate, tree};
use crate::migration::format::End;
use crate::path::{FieldPath, Segment};

pub fn remove(object: &mut Value, path: &FieldPath) -> Account {
    let mut account = Account::default();
    // Last first, so that the indices of the others hold.
    for path in tree::find(object, path.segments()).into_iter().rev() {
        let Some(value) = tree::take(object, path.segments()) else { continue };
        account.note(path.clone(), Fate::Dropped);
        account.changes.push(Change::Removed { path, value });
    }
    account.entries.reverse();
    account
}

pub fn default(
    object: &mut Value,
    path: &FieldPath,
    value: &Value,
    create_parents: bool,
) -> Result<Vec<Change>, Conflict> {
    let mut changes = Vec::new();
    for place in places(object, path, create_parents) {
        if tree::get(object, place.segments()).is_none() {
            let put = tree::put(object, place.segments(), value.clone())?;
            changes.push(Change::Added { path: put.path, created: put.created });
        }
    }
    Ok(changes)
}

pub fn ensure(
    object: &mut Value,
    path: &FieldPath,
    item: &Value,
    match_keys: &[String],
    at: End,
    create_parents: bool,
) -> Result<Vec<Change>, Conflict> {
    let agrees = |other: &Value| match match_keys {
        [] => other == item,
        keys => other.is_object() && keys.iter().all(|key| other.get(key) == item.get(key)),
    };
    let mut changes = Vec::new();
    for list in places(object, path, create_parents) {
        let (index, created) = match tree::get_mut(object, list.segments()) {
            Some(Value::Array(items)) if items.iter().any(agrees) => continue,
            Some(Value::Array(items)) => {
                let index = if at == End::Start { 0 } else { items.len() };
                items.insert(index, item.clone());
                (index, None)
            }
            Some(null @ Value::Null) => {
                *null = json!([item]);
                (0, None)
            }
            Some(other) => {
                let message = format!("{list} is {}, not a list", tree::describe(other));
                return Err(Conflict::new(&list, message, "make it a list, or add `wrapList`"));
            }
            None => (0, Some(tree::put(object, list.segments(), json!([item]))?.created)),
        };
        let path = list.child(Segment::Index(index));
        changes.push(Change::Added { created: created.unwrap_or_else(|| path.clone()), path });
    }
    Ok(changes)
}

/// The exact paths at which the field belongs. Like the API server's defaulting, this leaves out
/// those whose parent is absent: in a patch, a new parent would override the base's values.
fn places(object: &Value, path: &FieldPath, create_parents: bool) -> Vec<FieldPath> {
    let segments = path.segments();
    let keys = segments.iter().rev().take_while(|segment| matches!(segment, Segment::Key(_)));
    let own = keys.take(if create_parents { usize::MAX } else { 1 }).count();
    let (existing, own) = segments.split_at(segments.len() - own);
    (tree::find(object, existing).into_iter())
        .filter(|parent| tree::get(object, parent.segments()).is_some_and(Value::is_object))
        .map(|parent| parent.join(own))
        .collect()
}
