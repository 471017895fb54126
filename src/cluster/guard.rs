//! The check before every change of a CRD: would it hide a value that an object holds?

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::client::Client;
use super::collection::Collection;
use super::install::Installed;
use super::pages::object_name;
use super::pass;
use crate::finding::Finding;
use crate::migrate::cluster_rules::VALUE_WOULD_BE_LOST;
use crate::model::{Crd, Schema, Version};
use crate::path::{FieldPath, Segment};
use crate::validate;
use crate::wording::count;

pub fn has_webhook(crd: &Crd) -> bool {
    crd.spec.conversion.as_ref().is_some_and(|conversion| conversion.strategy == "Webhook")
}

pub fn pruned(object: &Value, schema: &Schema) -> Vec<FieldPath> {
    validate::decode(&mut object.clone(), schema).pruned
}

/// How many objects have something at each path, and the first of them.
#[derive(Default)]
pub struct ByPath(BTreeMap<FieldPath, (usize, String)>);

impl ByPath {
    pub fn add(&mut self, object: &Value, paths: impl IntoIterator<Item = FieldPath>) {
        let general = |segment: &Segment| match segment {
            Segment::Index(_) => Segment::Items,
            _ => segment.clone(),
        };
        let paths = paths.into_iter().map(|path| path.segments().iter().map(general).collect());
        for path in paths.collect::<std::collections::BTreeSet<FieldPath>>() {
            // Map keys can make every object's paths its own.
            if self.0.len() < 100 || self.0.contains_key(&path) {
                self.0.entry(path).or_insert_with(|| (0, object_name(object))).0 += 1;
            }
        }
    }

    /// Each path, with words such as "3 objects (first default/a)".
    pub fn described(self) -> impl Iterator<Item = (FieldPath, String)> {
        self.0.into_iter().map(|(path, (objects, first))| {
            (path, format!("{} (first {first})", count(objects, "object")))
        })
    }
}

pub fn hidden_by(client: &Client, installed: &Installed, wanted: &Crd) -> Result<Vec<Finding>> {
    let live = &installed.crd;
    let Some(collection) = Collection::as_stored(live) else { return Ok(Vec::new()) };
    let is_unchanged = |version: &Version| {
        live.version(&version.name)
            .is_some_and(|now| (now.root(), now.storage) == (version.root(), version.storage))
    };
    if wanted.spec.versions.iter().all(is_unchanged) && has_webhook(wanted) == has_webhook(live) {
        return Ok(Vec::new());
    }
    let is_stored =
        |version: &&Version| version.storage || installed.stored_versions().contains(&version.name);
    let mut findings = Vec::new();
    for version in wanted.spec.versions.iter().filter(is_stored) {
        // With a webhook each version has a shape of its own; without, they share one.
        let seen = if has_webhook(wanted) {
            Collection::served(live, &version.name)
        } else {
            Some(collection.clone())
        };
        let (Some(seen), Some(schema)) = (seen, version.root()) else { continue };
        let mut hidden = ByPath::default();
        pass::read(client, &seen, "checking that the CRD to install hides no value", |object| {
            hidden.add(&object, pruned(&object, schema));
            Ok(())
        })?;
        findings.extend(hidden.described().map(|(path, objects)| {
            let message =
                format!("the CRD to install lacks {path}, which has a value in {objects}");
            let finding =
                Finding::new(&VALUE_WOULD_BE_LOST, message).crd(live.name()).version(&version.name);
            finding
                .path(path)
                .help("keep the field, or give the migration a `move` or `remove` step for it")
        }));
    }
    Ok(findings)
}
