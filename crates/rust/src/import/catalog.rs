//! The types that a crate need not declare, and telling when a subtree is one of Kubernetes'.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use serde_json::Value;

use super::idents::{pascal_case, singular, words};
use super::node::{own_keywords, properties, same_children};
use super::project::Source;
use super::trial;
use super::types::{OBJECT_META, TIME, Type};
use crate::kubernetes;

/// The packages whose types CRDs embed, and which every release of k8s-openapi has.
const PACKAGES: [&str; 9] = [
    "io.k8s.api.admissionregistration.v1",
    "io.k8s.api.apps.v1",
    "io.k8s.api.autoscaling.v2",
    "io.k8s.api.batch.v1",
    "io.k8s.api.core.v1",
    "io.k8s.api.networking.v1",
    "io.k8s.api.policy.v1",
    "io.k8s.api.rbac.v1",
    "io.k8s.apimachinery.pkg.apis.meta.v1",
];

/// With this many nodes, a structure is no coincidence. `{name, value}` could be anything.
const TELLING_SIZE: usize = 6;

/// The embeddable types, by the keys of their fields.
static BY_FIELDS: LazyLock<HashMap<Vec<String>, Vec<&str>>> = LazyLock::new(|| {
    let mut by_fields: HashMap<_, Vec<_>> = HashMap::new();
    for (name, definition) in embeddable() {
        let fields = field_keys(&definition);
        // k8s-openapi's whole objects insist on their own `apiVersion` and `kind`.
        let is_whole_object =
            ["kind", "metadata"].iter().all(|key| fields.iter().any(|field| field == key));
        if !fields.is_empty() && !is_whole_object && name != OBJECT_META {
            by_fields.entry(fields).or_default().push(name);
        }
    }
    by_fields
});

/// Each type, with each key of Kubernetes' own fields that hold it.
/// `spec` and `status` are too common to count.
static USUAL_KEYS: LazyLock<HashSet<(String, String)>> = LazyLock::new(|| {
    let mut usual = HashSet::new();
    for (_, definition) in embeddable() {
        let fields = properties(&definition);
        for (key, field) in fields.filter(|(key, _)| !["spec", "status"].contains(&key.as_str())) {
            usual.extend(trial::references(field).into_iter().map(|name| (name, key.clone())));
        }
    }
    usual
});

fn embeddable() -> impl Iterator<Item = (&'static str, Value)> {
    let names =
        kubernetes::definition_names().filter(|name| PACKAGES.contains(&split_name(name).0));
    names.filter_map(|name| Some((name, kubernetes::definition(name)?)))
}

pub struct Catalog<'a> {
    source: &'a Source,
    schemas: HashMap<Type, Rc<Value>>,
}

impl<'a> Catalog<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, schemas: HashMap::new() }
    }

    /// What a field of this type, which is not the crate's own, becomes in a CRD.
    pub fn schema(&mut self, ty: &Type) -> Rc<Value> {
        let lowered = || trial::field(ty, self.source).unwrap_or_default().into();
        self.schemas.entry(ty.clone()).or_insert_with(lowered).clone()
    }

    /// Whether `node` says all that `ty` does, and adds to it only at its top.
    pub fn covers(&mut self, node: &Value, ty: &Type) -> bool {
        let schema = self.schema(ty);
        own_keywords(&schema).iter().all(|(keyword, value)| node[keyword] == *value)
            && node["required"] == schema["required"]
            && same_children(node, &schema)
    }

    /// The one Kubernetes type that the field `key` most likely had in Go.
    pub fn recognise(&mut self, key: &str, node: &Value) -> Option<&'static str> {
        let mut candidates = BY_FIELDS.get(&field_keys(node))?.clone();
        candidates.retain(|name| self.covers(node, &Type::Kubernetes(name)));
        let mut ranked: Vec<_> = candidates
            .iter()
            .map(|name| (Evidence::new(name, &candidates, key, node), *name))
            .collect();
        ranked.sort();
        let (evidence, best) = ranked.pop()?;
        let is_alone = ranked.last().is_none_or(|(second, _)| *second < evidence);
        let schema = self.schema(&Type::Kubernetes(best));
        // A lone field, as in a status with only `conditions`, tells of its own type at most.
        let is_large = properties(&schema).count() > 1 && size(&schema) >= TELLING_SIZE;
        let is_telling = is_large || schema.get("x-kubernetes-map-type").is_some();
        let is_named = evidence.ends_key || evidence.starts_description || evidence.usual_key;
        (is_alone && (is_telling || is_named)).then_some(best)
    }
}

/// What speaks for a type beside its structure, weightiest first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Evidence {
    ends_key: bool,
    starts_description: bool,
    usual_key: bool,
    /// The words that tell its name from its rivals' occur in the descriptions of its fields.
    hinted_in_fields: bool,
    /// The same for the key.
    hinted_in_key: bool,
}

impl Evidence {
    fn new(name: &str, rivals: &[&str], key: &str, node: &Value) -> Self {
        let type_name = split_name(name).1;
        let mut telling = words(type_name);
        telling
            .retain(|word| !rivals.iter().all(|rival| words(split_name(rival).1).contains(word)));
        let is_hinted = |text: &str| {
            let found = words(text);
            !telling.is_empty() && telling.iter().all(|word| found.contains(word))
        };
        let fields = properties(node).filter_map(|(_, field)| field["description"].as_str());
        let first_word = node["description"].as_str().and_then(|text| text.split(' ').next());
        Self {
            ends_key: singular(&pascal_case(key)).ends_with(&pascal_case(type_name)),
            starts_description: first_word == Some(type_name),
            hinted_in_key: is_hinted(key),
            hinted_in_fields: is_hinted(&Vec::from_iter(fields).join(" ")),
            usual_key: USUAL_KEYS.contains(&(name.to_owned(), key.to_owned())),
        }
    }
}

/// The package and the type of a name in `$defs`.
pub fn split_name(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// k8s-openapi gives no `Default` to a time, nor to what needs one.
pub fn has_default(name: &str) -> bool {
    let lacking = ["Condition", "MicroTime"].contains(&split_name(name).1);
    !lacking && name != TIME
}

fn field_keys(node: &Value) -> Vec<String> {
    properties(node).map(|(key, _)| key.clone()).collect()
}

fn size(node: &Value) -> usize {
    let elements = ["items", "additionalProperties"].into_iter().filter_map(|key| node.get(key));
    1 + properties(node).map(|(_, child)| child).chain(elements).map(size).sum::<usize>()
}
