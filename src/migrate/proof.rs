//! What the proofs by kustomize and by helm share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::json::first_difference;
use crdsmith_core::migration::object_name;
use crdsmith_core::path::exact;
use crdsmith_core::secret;
use serde_json::Value;

const QUOTED_CHARS: usize = 200;

/// The new content of files, by canonical path.
pub type Changed = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Default)]
pub struct Proof {
    pub findings: Vec<Finding>,
    /// How many kustomizations or charts render as they should.
    pub proven: usize,
}

/// A canonical path as the user would write it: from the working directory, if it is below that.
pub fn shown(file: &Path) -> PathBuf {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(file).to_owned()
}

pub fn name(object: &Value) -> String {
    format!("{} {}", object["kind"].as_str().unwrap_or_default(), object_name(object))
}

pub fn difference(mut wanted: Vec<Value>, mut got: Vec<Value>, keys: &[&str]) -> Option<String> {
    for objects in [&mut wanted, &mut got] {
        objects.sort_by_cached_key(|object| (name(object), object["apiVersion"].to_string()));
    }
    let names = |objects: &[Value]| objects.iter().map(name).collect::<BTreeSet<_>>();
    let (wanted_names, got_names) = (names(&wanted), names(&got));
    if let Some(name) = wanted_names.symmetric_difference(&got_names).next() {
        let verb = if got_names.contains(name) { "newly" } else { "no longer" };
        return Some(format!("after the migration this would {verb} render {name}"));
    }
    wanted.iter().zip(&mut got).find_map(|(wanted, got)| {
        sort_like(wanted, got, keys);
        let path = (wanted != got).then(|| first_difference(wanted, got))?;
        let quote = |object: &Value| match exact::get(object, path.segments()) {
            Some(value) => secret::quote(object, value, QUOTED_CHARS),
            None => "nothing".into(),
        };
        Some(format!(
            "after the migration {} would render with {} at {path}, where it should have {}",
            name(wanted),
            quote(got),
            quote(wanted)
        ))
    })
}

/// `mapToList` keeps the order of a file's keys, which a rendering has lost.
fn sort_like(wanted: &Value, got: &mut Value, keys: &[&str]) {
    match (wanted, got) {
        (Value::Object(wanted), Value::Object(got)) => {
            let pairs = got.iter_mut().filter_map(|(key, got)| Some((wanted.get(key)?, got)));
            pairs.for_each(|(wanted, got)| sort_like(wanted, got, keys));
        }
        (Value::Array(wanted), Value::Array(got)) => {
            let is_sorted_by = |key: &&&str| {
                wanted.iter().all(|item| item[**key].is_string())
                    && wanted.is_sorted_by_key(|item| item[**key].as_str())
            };
            if let Some(key) = keys.iter().find(is_sorted_by) {
                got.sort_by(|a, b| a[key].as_str().cmp(&b[key].as_str()));
            }
            wanted.iter().zip(got).for_each(|(wanted, got)| sort_like(wanted, got, keys));
        }
        _ => {}
    }
}
