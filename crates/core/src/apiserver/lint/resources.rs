//! What is asked of a schema's root, and of embedded resources.

use serde_json::Value;

use super::faults::Faults;
use super::rules::{SCHEMA_RESOURCE_INVALID, SCHEMA_ROOT_INVALID};
use super::structure::{essence, type_of};
use super::versions;
use crate::apiserver::validate::is_resource_key;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Schema, SchemaType};
use crate::path::{FieldPath, Segment};
use crate::yaml::{Node, NodeKind};

pub fn check_root(root: &Schema, has_status_subresource: bool, faults: &mut Faults) {
    let mut refuse = |message: String, help: &str| faults.add(&SCHEMA_ROOT_INVALID, message, help);
    if let Some(other) = type_of(root).filter(|_| !root.is(SchemaType::Object)) {
        refuse(format!("the root has type {other}"), "set `type: object`");
    }
    if root.nullable {
        refuse("the root is nullable".into(), "remove `nullable`");
    }
    if root.additional_properties.is_some() {
        let help = "use `properties`, or `x-kubernetes-preserve-unknown-fields: true`";
        refuse("the root has `additionalProperties`".into(), help);
    }
    let whole_object_keywords = [
        ("allOf", !root.all_of.is_empty()),
        ("anyOf", !root.any_of.is_empty()),
        ("oneOf", !root.one_of.is_empty()),
        ("not", root.not.is_some()),
        ("enum", !root.enum_values.is_empty()),
        ("default", root.default.is_some()),
        ("definitions", root.extra.get("definitions").is_some_and(Value::is_object)),
        ("patternProperties", root.extra.get("patternProperties").is_some_and(Value::is_object)),
        ("minProperties", root.min_properties.is_some()),
        ("maxProperties", root.max_properties.is_some()),
        ("x-kubernetes-embedded-resource", root.embedded_resource),
        ("x-kubernetes-int-or-string", root.int_or_string),
        ("x-kubernetes-map-type", root.map_type.is_some()),
    ];
    for (keyword, _) in
        whole_object_keywords.iter().filter(|(_, set)| *set && has_status_subresource)
    {
        let message = format!("the root cannot have `{keyword}` with the status subresource on");
        refuse(message, "move it under `spec`, or say it with a CEL rule");
    }
}

pub fn check_resource(node: &Schema, release: KubeVersion, faults: &mut Faults) {
    let rule = &SCHEMA_RESOURCE_INVALID;
    let has_content = !node.properties.is_empty() || node.preserves_unknown_fields();
    let is_struct = node.is(SchemaType::Object) && node.additional_properties.is_none();
    if node.embedded_resource && !(is_struct && has_content) {
        let help = "give it `type: object`, no `additionalProperties`, and `properties` or \
                    `x-kubernetes-preserve-unknown-fields: true`";
        faults.add(rule, "an embedded resource must be an object with fields", help);
    }
    let is_root = faults.path.is_root();
    for (key, field) in node.properties.iter().filter(|(key, _)| is_resource_key(key)) {
        let wanted = if key == "metadata" { SchemaType::Object } else { SchemaType::String };
        let step = [Segment::key(key)];
        if !field.is(wanted.clone()) {
            let help = format!("set `type: {wanted}`");
            faults.add_below(&step, rule, format!("a resource's `{key}` has the wrong type"), help);
        }
        if is_root && key == "metadata" && constrains_more_than_names(field, release) {
            let message = "the root's metadata may declare only `name` and `generateName`";
            let help = "remove all else but `type: object`, the description too";
            faults.add_below(&step, rule, message, help);
        }
        field.walk(&mut |below, inner| {
            let steps = [&step, below.segments()].concat();
            if inner.default.is_some() && (is_root || steps.contains(&Segment::Values)) {
                faults.add_below(
                    &steps,
                    rule,
                    format!("no default is allowed here in `{key}`"),
                    "remove it",
                );
            }
            if inner.embedded_resource {
                let help = "remove `x-kubernetes-embedded-resource`";
                faults.add_below(&steps, rule, format!("`{key}` cannot embed a resource"), help);
            }
        });
    }
}

fn constrains_more_than_names(metadata: &Schema, release: KubeVersion) -> bool {
    let mut rest = Schema { schema_type: None, default: None, ..essence(metadata, release) };
    rest.properties.retain(|key, _| key != "name" && key != "generateName");
    rest != Schema::default()
}

/// Lists that the server refuses even when they are empty. The model takes an empty list for an
/// absent one, and so never writes one; only a file's `layout` shows them.
pub fn empty_lists(crd: &Crd, layout: &Node) -> Vec<Finding> {
    const OF_ROOT: [&str; 5] = ["allOf", "anyOf", "oneOf", "enum", "x-kubernetes-list-map-keys"];
    const OF_METADATA: [&str; 3] =
        ["required", "x-kubernetes-list-map-keys", "x-kubernetes-validations"];
    let is_empty_list = |path: &FieldPath| {
        let kind = layout.at(path).map(|node| &node.kind);
        matches!(kind, Some(NodeKind::Sequence { items, .. }) if items.is_empty())
    };
    let mut found = Vec::new();
    for (at, version) in versions(crd) {
        let mut refuse = |rule, path: FieldPath, message: String| {
            if is_empty_list(&path) {
                found
                    .push(Finding::new(rule, message).crd(crd.name()).path(path).help("remove it"));
            }
        };
        let root = at.key("schema").key("openAPIV3Schema");
        for key in OF_ROOT.into_iter().filter(|_| version.has_status_subresource()) {
            let message = format!(
                "the root cannot have even an empty `{key}` with the status subresource on"
            );
            refuse(&SCHEMA_ROOT_INVALID, root.key(key), message);
        }
        for key in OF_METADATA {
            let message = format!("the root's metadata cannot have even an empty `{key}`");
            refuse(
                &SCHEMA_RESOURCE_INVALID,
                root.key("properties").key("metadata").key(key),
                message,
            );
        }
    }
    found
}
