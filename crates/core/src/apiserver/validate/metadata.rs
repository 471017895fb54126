//! The server's own rules for names, labels, annotations, finalizers and owners.

use std::collections::HashSet;

use serde_json::Value;

use super::decode::{Decoding, field_schema};
use super::lazy_path::LazyPath;
use super::object_meta;
use super::rules::{FIELD_MISSING, METADATA_INVALID};
use crate::apiserver::go::names;
use crate::finding::Finding;
use crate::model::{Schema, split_api_version};

/// The most that an object's annotations may hold, keys included.
pub const ANNOTATION_BYTES: usize = 256 << 10;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
    value.as_array().into_iter().flatten().enumerate()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn require(what: &str, text: &str, check: names::Check, at: &LazyPath, found: &mut Vec<Finding>) {
    if let Err(fault) = check(text) {
        found.push(at.finding(&METADATA_INVALID, format!("the {what} `{text}` {fault}")));
    }
}

/// What the server refuses in the metadata of a new object, as it was written.
pub fn faults(mut metadata: Value) -> Vec<Finding> {
    let mut decoding = Decoding::default();
    object_meta::tidy("metadata", &mut metadata, &LazyPath::Root.key("metadata"), &mut decoding);
    let mut found = decoding.malformed;
    check_root(&metadata, None, &mut found);
    found
}

/// The metadata of a whole object. A name that is already stored is held to less.
pub fn check_root(metadata: &Value, old: Option<&Value>, found: &mut Vec<Finding>) {
    let at = LazyPath::Root.key("metadata");
    if text(&metadata["name"]).is_empty() {
        found.push(
            at.key("name").finding(&FIELD_MISSING, "the object needs a name or generateName"),
        );
    }
    let Some(old) = old else {
        // A prefix may end in a dash, since random letters follow it.
        let prefix: names::Check = |prefix| match prefix.strip_suffix('-') {
            Some(stem) if !stem.is_empty() => names::dns_subdomain(&format!("{stem}a")),
            _ => names::dns_subdomain(prefix),
        };
        return check(metadata, names::dns_subdomain, prefix, &at, found);
    };
    check(metadata, names::path_segment, path_segment_prefix, &at, found);
    for key in ["name", "uid"] {
        let (was, is) = (text(&old[key]), text(&metadata[key]));
        if was != is && !was.is_empty() && !is.is_empty() {
            let message = format!("the {key} cannot change from `{was}` to `{is}`");
            found.push(at.key(key).finding(&METADATA_INVALID, message));
        }
    }
    let finalizers = |of| items(of).map(|(_, name)| text(name)).collect::<HashSet<_>>();
    if !old["deletionTimestamp"].is_null()
        && !finalizers(&metadata["finalizers"]).is_subset(&finalizers(&old["finalizers"]))
    {
        let message = "no finalizer can be added to an object that is being deleted";
        found.push(at.key("finalizers").finding(&METADATA_INVALID, message));
    }
}

fn path_segment_prefix(prefix: &str) -> Result<(), String> {
    names::path_segment(&format!("{prefix}a"))
}

/// Every embedded resource at or below `value`.
pub fn check_embedded(value: &Value, schema: &Schema, at: &LazyPath, found: &mut Vec<Finding>) {
    if schema.embedded_resource && value.is_object() {
        check_resource(value, at, found);
    }
    for (key, child) in entries(value) {
        if let Some(schema) = field_schema(schema, key) {
            check_embedded(child, schema, &at.key(key), found);
        }
    }
    if let Some(schema) = schema.item_schema() {
        items(value)
            .for_each(|(index, item)| check_embedded(item, schema, &at.index(index), found));
    }
}

fn check_resource(resource: &Value, at: &LazyPath, found: &mut Vec<Finding>) {
    let api_version: names::Check = |text| match text.matches('/').count() {
        0 | 1 if !text.is_empty() => Ok(()),
        _ => Err("must be a version, or a group and a version with `/` between them".into()),
    };
    for (key, check) in [("apiVersion", api_version), ("kind", names::kind)] {
        match resource.get(key) {
            Some(value) => require(key, text(value), check, &at.key(key), found),
            None => {
                let message = format!("an embedded resource needs `{key}`");
                found.push(at.key(key).finding(&FIELD_MISSING, message));
            }
        }
    }
    let (metadata, at) = (&resource["metadata"], at.key("metadata"));
    check(metadata, names::path_segment, path_segment_prefix, &at, found);
    if metadata["generation"].as_i64().is_some_and(i64::is_negative) {
        found.push(at.key("generation").finding(&METADATA_INVALID, "the generation is negative"));
    }
    for (index, entry) in items(&metadata["managedFields"]) {
        if !matches!(text(&entry["operation"]), "Apply" | "Update")
            || !matches!(text(&entry["fieldsType"]), "" | "FieldsV1")
        {
            let message = "the operation must be Apply or Update, and the fieldsType FieldsV1";
            found.push(at.key("managedFields").index(index).finding(&METADATA_INVALID, message));
        }
    }
}

fn check(
    metadata: &Value,
    name: names::Check,
    prefix: names::Check,
    at: &LazyPath,
    found: &mut Vec<Finding>,
) {
    for (key, check) in [("name", name), ("generateName", prefix), ("namespace", names::dns_label)]
    {
        if let Some(value) = metadata[key].as_str() {
            require(key, value, check, &at.key(key), found);
        }
    }
    let labels = at.key("labels");
    for (key, value) in entries(&metadata["labels"]) {
        require("label key", key, names::qualified_name, &labels.key(key), found);
        require("label value", text(value), names::label_value, &labels.key(key), found);
    }
    check_annotations(&metadata["annotations"], &at.key("annotations"), found);
    check_finalizers(&metadata["finalizers"], &at.key("finalizers"), found);
    check_owners(&metadata["ownerReferences"], &at.key("ownerReferences"), found);
}

fn check_annotations(annotations: &Value, at: &LazyPath, found: &mut Vec<Finding>) {
    for (key, _) in entries(annotations) {
        let any_case: names::Check = |key| names::qualified_name(&key.to_lowercase());
        require("annotation key", key, any_case, &at.key(key), found);
    }
    let bytes: usize = entries(annotations).map(|(key, value)| key.len() + text(value).len()).sum();
    if bytes > ANNOTATION_BYTES {
        let message =
            format!("the annotations hold {bytes} bytes; the limit is {ANNOTATION_BYTES}");
        found.push(at.finding(&METADATA_INVALID, message));
    }
}

fn check_finalizers(finalizers: &Value, at: &LazyPath, found: &mut Vec<Finding>) {
    for (index, finalizer) in items(finalizers) {
        require("finalizer", text(finalizer), names::qualified_name, &at.index(index), found);
    }
    let has = |name: &str| items(finalizers).any(|(_, finalizer)| finalizer == name);
    if has("orphan") && has("foregroundDeletion") {
        let message = "the finalizers `orphan` and `foregroundDeletion` exclude each other";
        found.push(at.finding(&METADATA_INVALID, message));
    }
}

fn check_owners(owners: &Value, at: &LazyPath, found: &mut Vec<Finding>) {
    let mut controller = None;
    for (index, owner) in items(owners) {
        let mut refuse = |message| found.push(at.index(index).finding(&METADATA_INVALID, message));
        let api_version = text(&owner["apiVersion"]);
        let (_, version) = split_api_version(api_version);
        if version.is_empty()
            || version.contains('/')
            || ["kind", "name", "uid"].iter().any(|key| text(&owner[key]).is_empty())
        {
            refuse("an owner reference needs an apiVersion, a kind, a name and a uid");
        } else if api_version == "v1" && owner["kind"] == "Event" {
            refuse("an Event cannot own anything");
        }
        // The server drops an exact repeat of a reference before it counts controllers.
        if owner["controller"] == true && *controller.get_or_insert(owner) != owner {
            refuse("only one owner can be the controller");
        }
    }
}
