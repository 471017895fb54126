//! Kubernetes' own types inside a schema. A CRD does not name its types, so they are known by the
//! names of their fields.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use crdsmith_core::model::Schema;
use crdsmith_diff::new_api::innermost;
use crdsmith_rust::kubernetes::{definition, definition_names, restore_facts};
use serde_json::Value;

/// The API groups whose types operators embed.
const GROUPS: [&str; 8] = [
    ".core.v1.",
    ".meta.v1.",
    ".apps.v1.",
    ".batch.v1.",
    ".networking.v1.",
    ".policy.v1.",
    ".autoscaling.v2.",
    ".rbac.v1.",
];

pub struct Type {
    /// Such as `io.k8s.api.core.v1.PodSpec`.
    id: &'static str,
    definition: Value,
    schema: OnceLock<Schema>,
}

struct Catalog {
    types: Vec<Type>,
    by_id: HashMap<&'static str, usize>,
    by_field: HashMap<String, Vec<usize>>,
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog =
        Catalog { types: Vec::new(), by_id: HashMap::new(), by_field: HashMap::new() };
    // Among types with the same fields the first is taken, so the commonest group comes first.
    for id in
        GROUPS.iter().flat_map(|group| definition_names().filter(move |id| id.contains(group)))
    {
        let Some(definition) = definition(id) else { continue };
        let Some(fields) = definition["properties"].as_object() else { continue };
        let index = catalog.types.len();
        fields.keys().for_each(|key| catalog.by_field.entry(key.clone()).or_default().push(index));
        catalog.by_id.insert(id, index);
        catalog.types.push(Type { id, definition, schema: OnceLock::new() });
    }
    catalog
});

impl Type {
    pub fn name(&self) -> &'static str {
        self.id.rsplit('.').next().unwrap_or_default()
    }

    /// As controller-gen writes it, with other types left as `$ref`.
    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| {
            let mut definition = self.definition.clone();
            restore_facts(self.id, &mut definition);
            serde_json::from_value(definition).unwrap_or_default()
        })
    }

    fn field_count(&self) -> usize {
        self.definition["properties"].as_object().map_or(0, |fields| fields.len())
    }

    /// The type of a field, or of its items or values.
    pub fn type_of(&self, key: &str) -> Option<&'static Type> {
        let (_, inner) = innermost(self.schema().properties.get(key)?);
        let id = inner.extra.get("$ref")?.as_str()?.rsplit('/').next()?;
        Some(&CATALOG.types[*CATALOG.by_id.get(id)?])
    }

    /// The percentage of all their fields that the node and this type both have.
    pub fn overlap(&self, node: &Schema) -> usize {
        let shared =
            node.properties.keys().filter(|key| self.definition["properties"].get(key).is_some());
        percentage(shared.count(), self.field_count(), node.properties.len())
    }

    /// Tells apart types with the same fields, such as the selectors of a Secret and a ConfigMap.
    fn is_mentioned(&self, node: &Schema) -> bool {
        let name = self.name();
        let end = name[1..].find(char::is_uppercase).map_or(name.len(), |at| at + 1);
        let word = name[..end].to_lowercase();
        let mut texts = node.properties.values().filter_map(|field| field.description.as_ref());
        node.properties.len() <= 4 && texts.any(|text| text.to_lowercase().contains(&word))
    }

    /// Few names agree by chance, so a small type needs more to show for it.
    fn fits(&self, node: &Schema, shared: usize, overlap: usize) -> bool {
        if overlap < if shared >= 4 { 75 } else { 100 } {
            return false;
        }
        // controller-gen cuts ObjectMeta down, and older releases of other types have fewer fields.
        let inner = node.properties.iter().filter(|(key, _)| *key != "metadata");
        let inner: Vec<_> = inner
            .filter_map(|(key, field)| Some(self.type_of(key)?.overlap(innermost(field).1)))
            .collect();
        let alike = inner.iter().filter(|overlap| **overlap >= 50).count();
        let is_same_type = |(key, field): (&String, &Schema)| {
            let own = self.schema().properties.get(key).and_then(|own| own.schema_type.as_ref());
            own.is_none() || own == field.schema_type.as_ref()
        };
        let is_atomic = node.map_type.is_some() && node.map_type == self.schema().map_type;
        alike * 4 >= inner.len() * 3
            && node.properties.iter().filter(|field| is_same_type(*field)).count() * 10
                >= node.properties.len() * 9
            && (shared >= 4
                || alike > 0
                || is_atomic
                || (shared == 3 && node.required == self.schema().required))
    }
}

fn percentage(shared: usize, a: usize, b: usize) -> usize {
    100 * shared / (a + b - shared).max(1)
}

/// The Kubernetes type that a node is.
pub fn best_type(node: &Schema) -> Option<&'static Type> {
    let mut hits: Vec<usize> = Vec::new();
    for key in node.properties.keys() {
        hits.extend(CATALOG.by_field.get(key).into_iter().flatten());
    }
    hits.sort_unstable();
    let fitting = hits.chunk_by(|a, b| a == b).filter_map(|hits| {
        let candidate = &CATALOG.types[hits[0]];
        let overlap = percentage(hits.len(), candidate.field_count(), node.properties.len());
        candidate
            .fits(node, hits.len(), overlap)
            .then(|| ((overlap, candidate.is_mentioned(node)), candidate))
    });
    fitting.rev().max_by_key(|(rank, _)| *rank).map(|(_, found)| found)
}

/// The same, by its name.
pub fn recognize(node: &Schema) -> Option<&'static str> {
    best_type(node).map(Type::name)
}
