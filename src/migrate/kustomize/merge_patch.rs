//! Patches that are partial objects. Lists are taken as replaced whole, as those of a custom
//! resource are.

use crdsmith_core::json::{Merge, PATCH_DIRECTIVE, merge};
use crdsmith_core::migration::Conflict;
use serde_json::{Map, Value};

use super::route::Route;

/// They say which object is meant.
const IDENTITY: [&str; 2] = ["apiVersion", "kind"];

/// The patch that does to migrated objects what `patch` does to `objects`, which this patches.
pub fn follow(
    patch: &Value,
    objects: &mut [&mut Value],
    route: &Route<'_>,
) -> Result<Value, Conflict> {
    let mut goals = Vec::new();
    for object in objects {
        let before = route.migrated(object);
        apply(patch, object);
        goals.extend(before.zip(route.migrated(object)));
    }
    let migrated = route.apply(patch)?;
    let Some((before, after)) = goals.first().filter(|_| !deletes(patch)) else {
        return Ok(migrated);
    };
    // The steps alone miss what a null above a moved field deleted, and add defaults that would
    // override the base.
    let mut corrected = migrated.clone();
    correct(&mut corrected, before, &patched(&migrated, before), after);
    let works = goals.iter().all(|(before, after)| patched(&corrected, before) == *after);
    Ok(if works { corrected } else { migrated })
}

fn patched(patch: &Value, object: &Value) -> Value {
    let mut object = object.clone();
    apply(patch, &mut object);
    object
}

/// An object that the patch deletes becomes null.
pub fn apply(patch: &Value, object: &mut Value) {
    if deletes(patch) {
        return *object = Value::Null;
    }
    let mut patch = patch.clone();
    if let Some(fields) = patch.as_object_mut() {
        fields.retain(|key, _| !IDENTITY.contains(&key.as_str()));
    }
    if let Some(metadata) = patch.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("name");
    }
    merge(object, &patch, Merge::Kustomize);
}

fn deletes(patch: &Value) -> bool {
    patch.is_null() || patch[PATCH_DIRECTIVE] == "delete"
}

/// Changes a patch that makes `got` of `base`, so that it makes `wanted`.
fn correct(patch: &mut Value, base: &Value, got: &Value, wanted: &Value) {
    let (Value::Object(fields), Value::Object(got), Value::Object(wanted)) = (patch, got, wanted)
    else {
        return;
    };
    let replaces = fields.get(PATCH_DIRECTIVE).is_some_and(|directive| directive == "replace");
    for key in wanted.keys().chain(got.keys().filter(|key| !wanted.contains_key(*key))) {
        match (got.get(key), wanted.get(key)) {
            (got, wanted) if got == wanted => {}
            (_, wanted) if wanted == base.get(key) && !replaces => drop(fields.remove(key)),
            (Some(got @ Value::Object(_)), Some(wanted @ Value::Object(_))) => {
                let inner = fields.entry(key).or_insert_with(|| Map::new().into());
                correct(inner, &base[key], got, wanted);
            }
            (_, wanted) => drop(fields.insert(key.clone(), wanted.cloned().unwrap_or_default())),
        }
    }
}
