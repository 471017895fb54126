//! Kubernetes' own types inside a schema, and the changes that only follow an update of them.
//!
//! A CRD does not name its types, so they are known by the names of their fields.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::change::{Change, KubernetesField};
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

struct Type {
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
    fn name(&self) -> &'static str {
        self.id.rsplit('.').next().unwrap_or_default()
    }

    /// As controller-gen writes it, with other types left as `$ref`.
    fn schema(&self) -> &Schema {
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
    fn type_of(&self, key: &str) -> Option<&'static Type> {
        let (_, inner) = innermost(self.schema().properties.get(key)?);
        let id = inner.extra.get("$ref")?.as_str()?.rsplit('/').next()?;
        Some(&CATALOG.types[*CATALOG.by_id.get(id)?])
    }

    /// The percentage of all their fields that the node and this type both have.
    fn overlap(&self, node: &Schema) -> usize {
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

fn best_type(node: &Schema) -> Option<&'static Type> {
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

/// The name of the Kubernetes type that a node is.
pub fn recognize(node: &Schema) -> Option<&'static str> {
    best_type(node).map(Type::name)
}

/// The innermost Kubernetes type around a path.
struct Owner<'a> {
    of_type: &'static Type,
    node: &'a Schema,
    /// The steps from there on. The first is a key.
    path: FieldPath,
    /// Whether it is a field of another Kubernetes type, and so no type that only inlines one.
    is_nested: bool,
}

fn owner<'a>(root: &'a Schema, path: &FieldPath) -> Option<Owner<'a>> {
    let (mut node, mut owner, mut expected) = (root, None, None::<&'static Type>);
    for (depth, step) in path.segments().iter().enumerate() {
        if let Some(key) = step.as_key().filter(|_| depth > 0) {
            let nested = expected.filter(|it| it.name() == "ObjectMeta" || it.overlap(node) >= 25);
            if let Some(of_type) = nested.or_else(|| best_type(node)) {
                let path = path.segments()[depth..].into();
                owner = Some(Owner { of_type, node, path, is_nested: nested.is_some() });
                expected = of_type.type_of(key);
            } else {
                expected = None;
            }
        }
        let Some(child) = node.child(step) else { break };
        node = child;
    }
    owner
}

/// Whether a path of NEW lies inside a Kubernetes type.
pub fn is_inside(root: &Schema, path: &FieldPath) -> bool {
    owner(root, path).is_some_and(|Owner { of_type, path, is_nested, .. }| {
        is_nested || of_type.schema().child(&path.segments()[0]).is_some()
    })
}

/// The Kubernetes field that a change is about, if NEW now has it as Kubernetes does. What a
/// project does to its own copy of a type is no update.
pub fn updated_field(change: &Change, root: &Schema) -> Option<KubernetesField> {
    let Owner { of_type, node, path, is_nested } = owner(root, change.path.as_ref()?)?;
    let (theirs, key) = (of_type.schema(), path.segments()[0].as_key()?);
    let agrees = match (node.properties.get(key), theirs.properties.get(key)) {
        // It was removed since, or added after the release whose types are known here.
        (_, None) => is_nested,
        (None, Some(_)) => false,
        (Some(_), Some(_)) if node.requires(key) && !theirs.requires(key) => false,
        (Some(_), Some(_)) => node
            .at(&path)
            .zip(theirs.at(&path))
            .is_some_and(|(own, theirs)| adds_nothing(own, theirs)),
    };
    agrees.then(|| KubernetesField { type_name: of_type.name(), path })
}

/// Whether each constraint of `own` is Kubernetes' too.
fn adds_nothing(own: &Schema, theirs: &Schema) -> bool {
    fn within<T: PartialEq + Default>(own: &T, theirs: &T) -> bool {
        own == theirs || *own == T::default()
    }
    // A quantity's pattern is controller-gen's.
    let is_reference = theirs.extra.contains_key("$ref");
    (is_reference || own.schema_type == theirs.schema_type)
        && (own.int_or_string || within(&own.pattern, &theirs.pattern))
        && own.enum_values.iter().all(|value| theirs.enum_values.contains(value))
        && (own.enum_values.is_empty() || own.enum_values.len() == theirs.enum_values.len())
        && within(&own.validations, &theirs.validations)
        && within(&own.default, &theirs.default)
        && within(&own.list_type, &theirs.list_type)
        && within(&own.list_map_keys, &theirs.list_map_keys)
        && within(&own.minimum, &theirs.minimum)
        && within(&own.maximum, &theirs.maximum)
        && within(
            &[
                own.min_length,
                own.max_length,
                own.min_items,
                own.max_items,
                own.min_properties,
                own.max_properties,
            ],
            &[
                theirs.min_length,
                theirs.max_length,
                theirs.min_items,
                theirs.max_items,
                theirs.min_properties,
                theirs.max_properties,
            ],
        )
}
