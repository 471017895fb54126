//! The fields that a change adds, as a reviewer has to see them.

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use serde::Serialize;
use serde_json::Value;

use super::Change;
use super::constraints::Markup;
use super::rules::*;
use super::shape::describe;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct NewField {
    /// From the change's own path.
    pub path: FieldPath,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Whether `type_name` adds a format or a Kubernetes type to what the change's message says.
    #[serde(skip)]
    pub has_type_detail: bool,
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl NewField {
    /// Its path, as it would follow the change's.
    pub fn name(&self) -> String {
        let path = self.path.to_string();
        if path.starts_with('[') { path } else { format!(".{path}") }
    }

    /// "required", its default and its constraints.
    pub fn terms(&self) -> impl Iterator<Item = String> {
        let required = self.required.then(|| "required".to_owned());
        let default = self.default.as_ref().map(|value| format!("default `{value}`"));
        required.into_iter().chain(default).chain(self.constraints.iter().cloned())
    }
}

/// "integer (int32)", "list of strings".
pub fn type_name(schema: &Schema) -> String {
    describe(schema)
        + &schema.format.as_ref().map(|format| format!(" ({format})")).unwrap_or_default()
}

/// Names the Kubernetes type that a node is, whose fields are not this API's to review.
pub type Recognizer = fn(&Schema) -> Option<&'static str>;

/// The version and the path at which a change adds a whole subtree.
pub fn root<'a>(
    change: &Change,
    old: Option<&Crd>,
    new: &'a Crd,
) -> Option<(&'a Version, FieldPath)> {
    if change.rule == &CRD_ADDED {
        return Some((new.storage_version().or(new.spec.versions.first())?, FieldPath::root()));
    }
    let version = new.version(change.version.as_ref()?)?;
    let was_there = || {
        let path = change.old_path.as_ref()?;
        old?.version(&version.name)?.root()?.at(&path.parent()?)?.properties.get(path.last_key()?)
    };
    let is_new = [&VERSION_ADDED, &FIELD_ADDED, &FIELD_DECLARED].contains(&change.rule)
        || (change.rule == &REQUIRED_ADDED && was_there().is_none());
    is_new.then(|| (version, change.path.clone().unwrap_or_default()))
}

/// The field at `path` and those below it, but for those that `moved_in`.
pub fn fields(
    root: &Schema,
    path: &FieldPath,
    moved_in: &[&FieldPath],
    recognize: Recognizer,
) -> Vec<NewField> {
    let Some(schema) = root.at(path) else { return Vec::new() };
    let parent = path.parent().and_then(|parent| root.at(&parent));
    let required = parent.zip(path.last_key()).is_some_and(|(parent, key)| parent.requires(key));
    let mut listing = Listing { start: path, moved_in, recognize, fields: Vec::new() };
    listing.add(FieldPath::root(), schema, required);
    listing.fields
}

struct Listing<'a> {
    start: &'a FieldPath,
    moved_in: &'a [&'a FieldPath],
    recognize: Recognizer,
    fields: Vec<NewField>,
}

impl Listing<'_> {
    fn add(&mut self, path: FieldPath, schema: &Schema, required: bool) {
        let (steps, holder) = innermost(schema);
        let is_resource = self.start.is_root() && path.is_root();
        let known = (!is_resource).then(|| (self.recognize)(holder)).flatten();
        self.fields.push(NewField {
            path: path.clone(),
            type_name: type_name(schema)
                + &known.map(|name| format!(" (Kubernetes' {name})")).unwrap_or_default(),
            has_type_detail: schema.format.is_some() || known.is_some(),
            required,
            default: schema.default.clone(),
            constraints: Markup::PLAIN.constraints(schema),
            description: schema.description.clone(),
        });
        for (key, field) in holder.properties.iter().filter(|_| known.is_none()) {
            let path = path.join(&steps).key(key);
            let has_moved = self.moved_in.iter().any(|to| **to == self.start.join(path.segments()));
            let is_implied = is_resource && is_resource_key(key);
            if !has_moved && !is_implied {
                self.add(path, field, holder.requires(key));
            }
        }
    }
}

/// The node inside all lists and maps, and the steps that lead there.
pub fn innermost(mut schema: &Schema) -> (Vec<Segment>, &Schema) {
    let mut steps = Vec::new();
    while let Some((step, inner)) =
        schema.children().next().filter(|(step, _)| step.as_key().is_none())
    {
        steps.push(step);
        schema = inner;
    }
    (steps, schema)
}
