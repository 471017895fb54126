//! The changes that only follow an update of Kubernetes' own types.

use crdsmith_core::finding::Rule;
use crdsmith_core::model::{MapType, Schema};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::change::{Change, KubernetesField};
use crdsmith_diff::rules::*;

use crate::embedded::{Type, best_type};

/// The fields that Kubernetes has removed from types that operators embed.
const REMOVED: [(&str, &str); 6] = [
    ("ObjectMeta", "clusterName"),
    ("PersistentVolumeClaimStatus", "resizeStatus"),
    ("PodResourceClaim", "source"),
    ("ServiceSpec", "ipFamily"),
    ("ServiceSpec", "topologyKeys"),
    ("VolumeResourceRequirements", "claims"),
];

/// What an update does to a field that stays. It retypes none, and takes no limit or rule away.
const UPDATES: [&Rule; 14] = [
    &FIELD_ADDED,
    &REQUIRED_ADDED,
    &REQUIRED_REMOVED,
    &DEFAULT_ADDED,
    &DEFAULT_CHANGED,
    &ENUM_ADDED,
    &ENUM_VALUE_ADDED,
    &BOUND_TIGHTENED,
    &PATTERN_ADDED,
    &FORMAT_CHANGED,
    &LIST_TYPE_CHANGED,
    &LIST_KEYS_CHANGED,
    &MAP_TYPE_CHANGED,
    &DESCRIPTION_CHANGED,
];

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
    let Owner { of_type, node, path, .. } = owner(root, change.path.as_ref()?)?;
    let (theirs, key) = (of_type.schema(), path.segments()[0].as_key()?);
    let is_about_presence = [&REQUIRED_ADDED, &REQUIRED_REMOVED].contains(&change.rule);
    let agrees = match (node.at(&path), theirs.at(&path)) {
        (None, None) => change.is_removal() && REMOVED.contains(&(of_type.name(), key)),
        (Some(own), Some(field)) => {
            UPDATES.contains(&change.rule)
                && (!is_about_presence || node.requires(key) == theirs.requires(key))
                && adds_nothing(own, field)
                && has_their_keyword(change.rule, own, field, of_type.type_of(key))
        }
        _ => false,
    };
    agrees.then(|| KubernetesField { type_name: of_type.name(), path })
}

/// For the keywords that a project may also drop. `inner` is the Kubernetes type of the field.
fn has_their_keyword(rule: &Rule, own: &Schema, theirs: &Schema, inner: Option<&Type>) -> bool {
    let is_atomic = |schema: &Schema| schema.map_type == Some(MapType::Atomic);
    if rule == &MAP_TYPE_CHANGED {
        is_atomic(own) == (is_atomic(theirs) || inner.is_some_and(|it| is_atomic(it.schema())))
    } else if rule == &FORMAT_CHANGED {
        own.format == theirs.format
    } else if rule == &LIST_TYPE_CHANGED || rule == &LIST_KEYS_CHANGED {
        (own.merges_items(), &own.list_map_keys) == (theirs.merges_items(), &theirs.list_map_keys)
    } else {
        true
    }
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
        && within(&own.multiple_of, &theirs.multiple_of)
        && !(own.exclusive_minimum || own.exclusive_maximum)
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
