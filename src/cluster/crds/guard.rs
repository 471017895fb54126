//! The check before every change of a CRD: would it hide a value that an object holds?

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use super::install::Installed;
use crate::cluster::api::client::Client;
use crate::cluster::api::collection::Collection;
use crate::cluster::objects::object::pruned;
use crate::cluster::objects::pass;
use crate::cluster::objects::tally::ByPath;
use crate::cluster::ownership::managers::Managers;
use crate::cluster::rules::VALUE_WOULD_BE_LOST;

/// The version closest to what is stored, with its schema now and in `wanted`.
pub fn stored_schemas<'a>(live: &'a Crd, wanted: &'a Crd) -> Option<(Collection, [&'a Schema; 2])> {
    let collection = Collection::as_stored(live)?;
    let [now, next] = [live, wanted].map(|crd| crd.version(&collection.version)?.root());
    Some((collection, [now?, next?]))
}

pub fn hidden_by(client: &Client, installed: &Installed, wanted: &Crd) -> Result<Vec<Finding>> {
    let live = &installed.crd;
    let Some(collection) = Collection::as_stored(live) else { return Ok(Vec::new()) };
    let is_unchanged = |version: &Version| {
        live.version(&version.name)
            .is_some_and(|now| (now.root(), now.storage) == (version.root(), version.storage))
    };
    if wanted.spec.versions.iter().all(is_unchanged) && wanted.has_webhook() == live.has_webhook() {
        return Ok(Vec::new());
    }
    let is_stored =
        |version: &&Version| version.storage || installed.stored_versions().contains(&version.name);
    let mut findings = Vec::new();
    for version in wanted.spec.versions.iter().filter(is_stored) {
        // With a webhook each version has a shape of its own; without, they share one.
        let seen = if wanted.has_webhook() {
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

/// Finds the fields that `live` hides together with an old path, and that `wanted` would not bring
/// back. Only managedFields still name them, and a rewrite would erase them without a backup.
pub fn unrecovered_by(
    client: &Client,
    migrations: &[Migration],
    live: &Crd,
    wanted: &Crd,
) -> Result<Vec<Finding>> {
    let Some((collection, [now, next])) = stored_schemas(live, wanted) else {
        return Ok(Vec::new());
    };
    let mut gone: Vec<FieldPath> = Vec::new();
    for path in migrations.iter().flat_map(Migration::old_paths) {
        let upward = std::iter::successors(Some(path.clone()), FieldPath::parent);
        gone.extend(upward.take_while(|path| now.at(path).is_none()).last());
    }
    if gone.is_empty() {
        return Ok(Vec::new());
    }
    let mut hidden = ByPath::default();
    pass::read(client, &collection, "looking for values that stay hidden", |object| {
        let mut paths: Vec<FieldPath> = Vec::new();
        for member in Managers::of(&object).0.into_iter().flat_map(|manager| manager.fields) {
            let segment =
                |step: &String| step.strip_prefix("f:").map_or(Segment::Items, Segment::key);
            let probe = plant(&member.iter().map(segment).collect(), Value::Null);
            if probe.is_object() && probe.get("metadata").is_none() {
                paths.extend(pruned(&probe, next));
            }
        }
        paths.retain(|path| gone.iter().any(|gone| gone.covers(path)));
        hidden.add(&object, paths);
        Ok(())
    })?;
    let finding = |(path, objects): (FieldPath, String)| {
        let message = format!("{path} was set in {objects}, and would stay hidden and be erased");
        let finding = Finding::new(&VALUE_WOULD_BE_LOST, message).crd(live.name());
        finding.version(&collection.version).path(path).help("pass --old-crds with the earlier CRD")
    };
    Ok(hidden.described().map(finding).collect())
}
