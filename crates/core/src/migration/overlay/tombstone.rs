//! Refuses new use of an old path, value or shape, while stored objects stay updatable.
//!
//! The server forgives an error on a value that an update leaves alone. It tells by comparing old
//! and new along the schema, so an object with keys that the schema does not name always counts
//! as changed, except inside an atomic list, which is compared whole.

use serde_json::Value;

use super::{is_untyped, picks_items, record};
use crate::apiserver::cel::escape;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::migration::Phase;
use crate::migration::rules::TOMBSTONE_TOO_EARLY;
use crate::model::{AdditionalProperties, CelRule, Crd, Schema, SchemaType};
use crate::path::{FieldPath, Segment};

const WAS_THERE: &str = "oldSelf.hasValue()";
const IS_ABSENT: &str = "!has(dyn(self).";

/// How many values get a rule each in a list, where a rule is charged for every possible item.
const RULES_IN_LIST: usize = 4;

/// Whether this is a rule that refuses an old path. It hinders no migration.
pub fn is_tombstone(rule: &CelRule) -> bool {
    rule.rule == "false"
        || rule.optional_old_self == Some(true)
            && (rule.rule == WAS_THERE || rule.rule.starts_with(IS_ABSENT))
}

/// A warning for a generated CRD with a tombstone, if `release` forgives nothing in a status write.
pub fn tombstone_too_early(crd: &Crd, release: KubeVersion) -> Option<Finding> {
    let open = record::read(crd).ok().filter(|_| !release.at_least(33))?;
    let closed = open.iter().filter(|it| it.phase == Phase::Tombstone).map(|it| &it.migration);
    let migration = closed.into_iter().find(|migration| {
        let own = crd.spec.versions.iter().filter(|it| migration.target.has_version(&it.name));
        !migration.target.is_across() && own.into_iter().any(|it| it.has_status_subresource())
    })?;
    let message = format!(
        "{} is in `tombstone`, so Kubernetes {release} refuses every status write to an object \
         that still has the old shape",
        migration.file.display()
    );
    let help = "stay in `expand` until every cluster has Kubernetes 1.33, or has been migrated";
    Some(Finding::new(&TOMBSTONE_TOO_EARLY, message).crd(crd.name()).help(help))
}

fn ancestors<'a>(root: &'a Schema, path: &'a FieldPath) -> impl Iterator<Item = &'a Schema> {
    (0..path.segments().len()).filter_map(|depth| root.at(&path.segments()[..depth].into()))
}

fn is_in_atomic_list(root: &Schema, path: &FieldPath) -> bool {
    ancestors(root, path).any(|node| node.items.is_some() && node.list_map_keys.is_empty())
}

/// The server compiles no rule at or below a node without a type.
fn has_typed_ancestors(root: &Schema, path: &FieldPath) -> bool {
    !ancestors(root, path).any(is_untyped)
}

fn has_unnamed_keys(node: &Schema) -> bool {
    let mut found = false;
    node.walk(&mut |_, below| {
        let is_open = below.additional_properties == Some(AdditionalProperties::Allowed(true));
        found |= is_open || below.preserves_unknown_fields() || below.embedded_resource;
    });
    found
}

pub fn refuse_path(root: &mut Schema, path: &FieldPath, message: &str) {
    let (Some(parent), Some(key)) = (path.parent(), path.last_key()) else { return };
    // A path that picks out some items or one map entry shares its schema with the others.
    if picks_items(path) || !has_typed_ancestors(root, path) {
        return;
    }
    let is_compared_whole = is_in_atomic_list(root, path);
    let Some(parent) = root.at_mut(&parent) else { return };
    let Some(node) = parent.properties.get_mut(key) else { return };
    match (is_untyped(node), is_compared_whole) {
        // The server quotes an enum's values, and with them the message.
        (true, true) => node.enum_values = vec![message.into()],
        // CEL does not know an untyped field, but finds it at run time.
        (true, false) => {
            let Some(name) = escape(key) else { return };
            let rule =
                format!("{IS_ABSENT}{name}) || {WAS_THERE} && has(dyn(oldSelf.value()).{name})");
            add_rule(parent, rule, message);
        }
        (false, false) if has_unnamed_keys(node) => add_rule(node, WAS_THERE.into(), message),
        // A constant costs nothing, however many times a list repeats it.
        (false, _) => add_rule(node, "false".into(), message),
    }
}

/// `changes` are old values with their new ones.
pub fn refuse_values(root: &mut Schema, path: &FieldPath, changes: Vec<(Value, &Value)>) {
    let is_repeated = path.segments().iter().any(|segment| !matches!(segment, Segment::Key(_)));
    let has_room =
        has_typed_ancestors(root, path) && (!is_repeated || changes.len() <= RULES_IN_LIST);
    let Some(node) = root.at_mut(path).filter(|_| !picks_items(path)) else { return };
    if node.is(SchemaType::String) && has_room {
        for (old, new) in changes {
            add_rule(node, format!("self != {old}"), &format!("{old} is now {new}"));
        }
    } else {
        let enum_values = changes.into_iter().map(|(old, _)| old).collect();
        node.not = Some(Box::new(Schema { enum_values, ..Schema::default() }));
    }
}

/// For a value that used to be a list or a scalar.
pub fn require_object(root: &mut Schema, path: &FieldPath) {
    // `not` may name no type. Only values of another type meet bounds that contradict.
    let no_object =
        Schema { min_properties: Some(1), max_properties: Some(0), ..Schema::default() };
    if let Some(node) = root.at_mut(path).filter(|_| !picks_items(path)) {
        node.not = Some(Box::new(no_object));
    }
}

/// For a value that is converted where it stands. A string gets no refusal: its old form may be an
/// object, which the server would count as changed by every update.
pub fn require_type(root: &mut Schema, path: &FieldPath, schema_type: &SchemaType) {
    let mut other_types = Schema::default();
    match schema_type {
        SchemaType::Object => return require_object(root, path),
        SchemaType::Array => (other_types.min_items, other_types.max_items) = (Some(1), Some(0)),
        SchemaType::Integer | SchemaType::Number => {
            (other_types.minimum, other_types.maximum) = (Some(1.into()), Some(0.into()));
        }
        _ => return,
    }
    if let Some(node) = root.at_mut(path).filter(|_| !picks_items(path)) {
        node.not = Some(Box::new(other_types));
    }
}

/// For a value that used to be one item, or with `was_map` a map of items. `is_only_change` says
/// that no other step reaches inside, so that the new items describe the old value too.
pub fn require_list(root: &mut Schema, path: &FieldPath, was_map: bool, is_only_change: bool) {
    let is_compared_whole = is_in_atomic_list(root, path);
    let Some(node) = root.at_mut(path).filter(|_| !picks_items(path)) else { return };
    let Some(mut item) = node.item_schema().cloned() else { return };
    if !is_compared_whole && (was_map || is_untyped(&item) || item.is(SchemaType::Object)) {
        if !is_only_change || has_unnamed_keys(&item) {
            return;
        }
        item.required.clear();
        item.for_each_mut(&mut |below| below.description = None);
        item.properties.values_mut().for_each(|field| field.default = None);
        if was_map {
            node.additional_properties = Some(item.into());
        } else {
            (node.properties, node.additional_properties) =
                (item.properties, item.additional_properties);
        }
    }
    node.not =
        Some(Box::new(Schema { min_items: Some(1), max_items: Some(0), ..Schema::default() }));
}

fn add_rule(node: &mut Schema, rule: String, message: &str) {
    if node.validations.iter().all(|present| present.rule != rule) {
        let optional_old_self = rule.contains(WAS_THERE).then_some(true);
        let message = Some(message.to_owned());
        node.validations.push(CelRule { rule, message, optional_old_self, ..CelRule::default() });
    }
}
