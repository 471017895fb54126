//! The check before every change of a CRD: would it hide a value that an object holds?

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::client::Client;
use super::collection::Collection;
use super::install::Installed;
use super::managers::{Manager, Managers};
use super::pages::object_name;
use super::pass;
use crate::finding::Finding;
use crate::migrate::Migration;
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

/// Finds the lists that several managers share and that `wanted` no longer merges. A server-side
/// apply by one of them would replace the whole list.
pub fn unmerged_by(client: &Client, live: &Crd, wanted: &Crd) -> Result<Vec<Finding>> {
    let Some(collection) = Collection::as_stored(live) else { return Ok(Vec::new()) };
    let now = live.version(&collection.version).and_then(Version::root);
    let next = wanted.version(&collection.version).and_then(Version::root);
    let (Some(now), Some(next)) = (now, next) else { return Ok(Vec::new()) };
    let mut lists: Vec<FieldPath> = Vec::new();
    now.walk(&mut |path, node| {
        if is_merged(node) && next.at(path).is_some_and(|node| !is_merged(node)) {
            lists.push(path.clone());
        }
    });
    if lists.is_empty() {
        return Ok(Vec::new());
    }
    let mut shared = ByPath::default();
    pass::read(client, &collection, "looking for lists with several managers", |object| {
        let managers = Managers::of(&object);
        let found = lists.iter().flat_map(|list| list.select(&object)).map(|(list, _)| list);
        shared.add(&object, found.filter(|list| is_shared(list, &object, &managers)));
        Ok(())
    })?;
    let finding = |(path, objects): (FieldPath, String)| {
        let message = format!(
            "the CRD to install does not merge {path}, which several managers share in {objects}; \
             an apply by one would erase the others' items"
        );
        let help =
            "let one manager apply the whole list, or migrate to a new version with `toVersion`";
        let finding = Finding::new(&VALUE_WOULD_BE_LOST, message).crd(live.name());
        finding.version(&collection.version).path(path).help(help)
    };
    Ok(shared.described().map(finding).collect())
}

fn is_merged(list: &Schema) -> bool {
    matches!(list.list_type.as_deref(), Some("map" | "set"))
}

/// Whether a manager applies only a part of the list. Inside items, an updater may own nothing but
/// defaults, so only appliers count there.
fn is_shared(list: &FieldPath, object: &Value, managers: &Managers) -> bool {
    let item_depth = list.segments().len() + 1;
    let has_more = |other: &Manager, applier: &Manager| {
        other.fields.locate(object).iter().any(|field| {
            let depth = field.path.segments().len();
            field.path.starts_with(list)
                && (depth == item_depth || (depth > item_depth && other.is_applier()))
                && !applier.fields.contains(field.member)
        })
    };
    managers.0.iter().any(|applier| {
        applier.is_applier()
            && applier.fields.locate(object).iter().any(|field| field.path.starts_with(list))
            && managers.0.iter().any(|other| has_more(other, applier))
    })
}

/// Finds the fields that `live` hides together with an old path, and that `wanted` would not bring
/// back. Only managedFields still name them, and a rewrite would erase them without a backup.
pub fn unrecovered_by(
    client: &Client,
    migrations: &[Migration],
    live: &Crd,
    wanted: &Crd,
) -> Result<Vec<Finding>> {
    let Some(collection) = Collection::as_stored(live) else { return Ok(Vec::new()) };
    let now = live.version(&collection.version).and_then(Version::root);
    let next = wanted.version(&collection.version).and_then(Version::root);
    let (Some(now), Some(next)) = (now, next) else { return Ok(Vec::new()) };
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
            let mut probe = Value::Null;
            for step in member.iter().rev() {
                probe = match step.strip_prefix("f:") {
                    Some(key) => json!({key: probe}),
                    None => json!([probe]),
                };
            }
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
