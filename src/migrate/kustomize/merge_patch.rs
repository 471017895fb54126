//! Patches that are partial objects. The lists of a built-in kind are merged by key, and all
//! others are replaced whole.

use crdsmith_core::json::{Merge, PATCH_DIRECTIVE, merge};
use crdsmith_core::migration::Conflict;
use crdsmith_core::model::split_api_version;
use serde_json::{Map, Value};

use crate::migrate::route::Route;

/// They say which object is meant.
const IDENTITY: [&str; 2] = ["apiVersion", "kind"];
/// The fields that tell apart the items of Kubernetes' own lists. The first that fits is the key.
const MERGE_KEYS: [&str; 4] = ["mountPath", "containerPort", "port", "name"];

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
    let migrated = route.apply_to_override(patch)?;
    let Some((before, after)) = goals.first().filter(|_| !deletes(patch)) else {
        return Ok(migrated);
    };
    // The steps alone miss what a null above a moved field deleted, and the defaults of a parent
    // that only the patch has.
    let mut corrected = migrated.clone();
    correct(&mut corrected, before, &patched(&migrated, before), after, is_built_in(before));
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
    if is_built_in(object) {
        complete_lists(&mut patch, object);
    }
    merge(object, &patch, Merge::Kustomize);
}

fn is_built_in(object: &Value) -> bool {
    let is_own = |group: &str| !group.contains('.') || group.ends_with(".k8s.io");
    object["apiVersion"].as_str().is_some_and(|text| is_own(split_api_version(text).0))
}

fn merge_key(items: &[Value]) -> Option<&'static str> {
    MERGE_KEYS.into_iter().find(|key| items.iter().all(|item| item.get(key).is_some()))
}

/// Makes each keyed list of the patch the whole list that merging it into `base` gives.
fn complete_lists(patch: &mut Value, base: &Value) {
    match (patch, base) {
        (Value::Object(fields), _) if !fields.contains_key(PATCH_DIRECTIVE) => {
            fields.iter_mut().for_each(|(key, inner)| complete_lists(inner, &base[key]));
        }
        (Value::Array(items), Value::Array(old)) => {
            let Some(key) = merge_key(items).filter(|_| !items.is_empty()) else { return };
            let mut merged = old.clone();
            for mut item in items.drain(..) {
                match merged.iter().position(|one| one[key] == item[key]) {
                    Some(at) if deletes(&item) => drop(merged.remove(at)),
                    Some(at) => {
                        complete_lists(&mut item, &merged[at]);
                        merge(&mut merged[at], &item, Merge::Kustomize);
                    }
                    None => merged.push(item),
                }
            }
            *items = merged;
        }
        _ => {}
    }
}

fn deletes(patch: &Value) -> bool {
    patch.is_null() || patch[PATCH_DIRECTIVE] == "delete"
}

/// Changes a patch that makes `got` of `base`, so that it makes `wanted`.
fn correct(patch: &mut Value, base: &Value, got: &Value, wanted: &Value, has_keys: bool) {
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
                correct(inner, &base[key], got, wanted, has_keys);
            }
            (Some(Value::Array(got)), Some(Value::Array(wanted)))
                if has_keys
                    && got.len() == wanted.len()
                    && let Some(name) = merge_key(wanted) =>
            {
                let items = fields.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
                for item in items {
                    let own = item[name].clone();
                    let base = base[key].as_array().map_or(&[][..], Vec::as_slice);
                    let [base, got, wanted] = [base, got, wanted].map(|list| {
                        list.iter().find(|one| one[name] == own).unwrap_or(&Value::Null)
                    });
                    correct(item, base, got, wanted, has_keys);
                }
            }
            (_, wanted) => drop(fields.insert(key.clone(), wanted.cloned().unwrap_or_default())),
        }
    }
}
