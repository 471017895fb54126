//! What an unknown field was probably meant to be.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::decode::is_resource_metadata;
use super::object_meta;
use crate::model::{Crd, Schema};
use crate::path::FieldPath;
use crate::wording::did_you_mean;

/// Every place at which a schema has a property of some name.
pub struct FieldIndex(HashMap<String, Vec<FieldPath>>);

impl FieldIndex {
    pub fn of(root: &Schema) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        root.walk(&mut |path, _| {
            if let Some(key) = path.last_key() {
                places.entry(key.to_owned()).or_default().push(path.clone());
            }
        });
        for key in ["name", "namespace", "labels", "annotations", "finalizers"] {
            places
                .entry(key.to_owned())
                .or_default()
                .push(FieldPath::root().key("metadata").key(key));
        }
        Self(places)
    }

    /// The property of the same name that the fewest steps separate from `unknown`.
    fn nearest(&self, unknown: &FieldPath) -> Option<&FieldPath> {
        self.0.get(unknown.last_key()?)?.iter().min_by_key(|known| {
            let pairs = known.segments().iter().zip(unknown.segments());
            let shared = pairs.take_while(|(known, unknown)| known.covers(unknown)).count();
            (known.segments().len() + unknown.segments().len() - 2 * shared, Reverse(shared))
        })
    }

    pub fn hint(&self, unknown: &FieldPath, root: &Schema, crd: &Crd) -> String {
        let key = unknown.last_key().unwrap_or_default();
        let parent = unknown.parent().unwrap_or_default();
        let siblings: Vec<&str> = match root.at(&parent).filter(|node| !node.properties.is_empty())
        {
            _ if is_resource_metadata(&parent, root) => object_meta::keys().collect(),
            Some(node) => node.properties.keys().map(String::as_str).collect(),
            None => Vec::new(),
        };
        let has_it = |root: &Schema| root.at(unknown).is_some();
        let other_version = (crd.spec.versions.iter())
            .find(|version| version.served && version.root().is_some_and(has_it));
        let hints = [
            did_you_mean(key, siblings.iter().copied()),
            self.nearest(unknown).map(|known| format!("`{key}` exists at {known}")),
            other_version.map(|version| format!("version {} has this field", version.name)),
        ];
        let hints: Vec<_> = hints.into_iter().flatten().collect();
        match siblings.len() {
            _ if !hints.is_empty() => hints.join("\n"),
            0 => "the schema gives this object no fields; remove it, or add it to the CRD".into(),
            1..=8 => format!("the fields here are {}", siblings.join(", ")),
            _ => "remove it, or add it to the CRD".into(),
        }
    }
}
