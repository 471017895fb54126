//! Kubernetes' own types, as controller-gen describes them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::declarations::Trail;
use super::keywords::allows_null;
use crate::kubernetes::{definition, definition_names, restore_facts};
use crate::lower::Improvement;
use crate::lower::Options;
use crate::lower::tree::{Keywords, PRESERVE};
use crate::raw::{Definitions, is_kubernetes};

const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

/// The definitions of the Kubernetes types among `definitions`, completed.
pub fn restored(definitions: &Definitions, options: Options) -> Definitions {
    let restore = |(name, raw): (&String, &Arc<Value>)| {
        let schema = replacement(name, options).unwrap_or_else(|| {
            let mut schema = Value::clone(raw);
            complete(name, &mut schema, options);
            schema
        });
        (name.clone(), Arc::new(schema))
    };
    definitions.iter().filter(|(name, _)| is_kubernetes(name)).map(restore).collect()
}

/// The same for a `node` into which `definition` was inlined. What its field added stays.
pub fn restore_inlined(name: &str, definition: &Value, node: &mut Value, options: Options) {
    if !options.has(improvement(name)) {
        return;
    }
    let Some(Value::Object(mut replaced)) = replacement(name, options) else {
        return complete(name, node, options);
    };
    match replaced.get_mut("type") {
        _ if !allows_null(node) => {}
        Some(ty) => *ty = json!([ty.take(), "null"]),
        None if options.has(Improvement::SkippedNulls) => {}
        None => drop(replaced.insert("nullable".to_owned(), true.into())),
    }
    let is_kept = |(key, value): &(String, Value)| match key.as_str() {
        "type" | "properties" => false,
        "description" if !options.has(Improvement::Descriptions) => true,
        key => definition.get(key) != Some(value),
    };
    replaced.extend(node.as_object_mut().map(std::mem::take).into_iter().flatten().filter(is_kept));
    *node = replaced.into();
}

/// The improvement that covers a type.
fn improvement(name: &str) -> Improvement {
    match name.strip_prefix("io.k8s.apimachinery.pkg.").unwrap_or(name) {
        "api.resource.Quantity" => Improvement::QuantityPattern,
        "apis.meta.v1.Condition" => Improvement::ConditionBounds,
        "apis.meta.v1.ObjectMeta" => Improvement::EmbeddedMetadata,
        _ if replacement(name, Options::default()).is_some_and(|it| it[PRESERVE] == true) => {
            Improvement::FreeFormValues
        }
        _ => Improvement::KubernetesTypes,
    }
}

fn complete(name: &str, schema: &mut Value, options: Options) {
    restore_facts(name, schema);
    pin_kind(name, schema);
    if options.exact && name == "io.k8s.api.core.v1.Toleration" {
        // Nothing checks a chart's tolerations until the pod is refused.
        set_enum(schema, "effect", json!(["", "NoSchedule", "PreferNoSchedule", "NoExecute"]));
        set_enum(schema, "operator", json!(["", "Equal", "Exists", "Lt", "Gt"]));
    }
}

/// The schema of a type whose JSON is not what its structure suggests.
fn replacement(name: &str, options: Options) -> Option<Value> {
    let int_or_string = |number: &str| json!({"anyOf": [{"type": number}, {"type": "string"}], "x-kubernetes-int-or-string": true});
    let short = (name.strip_prefix("io.k8s.apimachinery.pkg."))
        .or_else(|| name.strip_prefix("io.k8s.apiextensions-apiserver.pkg.apis."))?;
    Some(match short {
        "util.intstr.IntOrString" => int_or_string("integer"),
        "api.resource.Quantity" => {
            // A pod takes `cpu: 0.5`, and so must a chart's values.
            let mut schema = int_or_string(if options.exact { "number" } else { "integer" });
            schema["pattern"] = QUANTITY.into();
            schema
        }
        "apis.meta.v1.Time" | "apis.meta.v1.MicroTime" => {
            json!({"type": "string", "format": "date-time"})
        }
        "runtime.RawExtension"
        | "apis.meta.v1.FieldsV1"
        | "apis.meta.v1.Patch"
        | "apiextensions.v1.CustomResourceSubresourceStatus"
        | "apiextensions.v1.JSONSchemaProps" => {
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
        }
        "apiextensions.v1.JSON" => json!({"x-kubernetes-preserve-unknown-fields": true}),
        "apis.meta.v1.ObjectMeta" if options.exact => return None,
        "apis.meta.v1.ObjectMeta" if options.embedded_object_meta => {
            let text = json!({"type": "string"});
            let map = json!({"type": "object", "additionalProperties": text});
            json!({"type": "object", "properties": {
                "annotations": map,
                "finalizers": {"type": "array", "items": text},
                "labels": map,
                "name": text,
                "namespace": text,
            }})
        }
        "apis.meta.v1.ObjectMeta" => json!({"type": "object"}),
        _ => return None,
    })
}

/// k8s-openapi refuses to read a ConfigMap that calls itself anything else.
fn pin_kind(name: &str, schema: &mut Value) {
    let parts: Vec<&str> = name.split('.').collect();
    let ["io", "k8s", "api", group, version, kind] = parts[..] else { return };
    if ["apiVersion", "kind", "metadata"].iter().any(|key| schema["properties"][key].is_null()) {
        return;
    }
    let api_version = match group {
        "core" => version.to_owned(),
        "apps" | "autoscaling" | "batch" | "policy" => format!("{group}/{version}"),
        "apiserverinternal" => format!("internal.apiserver.k8s.io/{version}"),
        "flowcontrol" => format!("flowcontrol.apiserver.k8s.io/{version}"),
        "rbac" => format!("rbac.authorization.k8s.io/{version}"),
        _ => format!("{group}.k8s.io/{version}"),
    };
    set_enum(schema, "apiVersion", json!([api_version]));
    set_enum(schema, "kind", json!([kind]));
}

fn set_enum(schema: &mut Value, field: &str, values: Value) {
    if let Some(Value::Object(field)) = schema.pointer_mut(&format!("/properties/{field}")) {
        field.insert("enum".to_owned(), values);
    }
}

/// A flattened Kubernetes type arrives without its name, so it is known by its fields.
pub fn restore_flattened(type_names: &[String], keywords: &mut Keywords) {
    for type_name in type_names {
        let suffix = format!(".{type_name}");
        let shared_fields = |name: &&str| {
            let known = definition(name)?;
            let known = known["properties"].as_object()?;
            let present = keywords.get("properties")?;
            let shared = known.keys().filter(|key| present.get(key).is_some()).count();
            (shared * 4 > known.len() * 3).then_some(shared)
        };
        let candidates = definition_names().filter(|name| name.ends_with(&suffix));
        let best = candidates.filter_map(|name| Some((shared_fields(&name)?, name))).max();
        let Some((_, name)) = best else { continue };
        let mut schema = Value::Object(std::mem::take(keywords));
        restore_facts(name, &mut schema);
        if let Value::Object(restored) = schema {
            *keywords = restored;
        }
    }
}

/// `ByteString` has no schema of its own, so its fields say `#[schemars(with = "String")]`.
pub fn restore_bytes(trail: &Trail, keywords: &mut Keywords) {
    if !trail.holds_bytes {
        return;
    }
    let mut strings = keywords;
    while let Some(key) =
        ["items", "additionalProperties"].into_iter().find(|key| strings.contains_key(*key))
    {
        let Some(Value::Object(inner)) = strings.get_mut(key) else { return };
        strings = inner;
    }
    if strings.get("type").is_some_and(|ty| ty == "string") {
        strings.entry("format").or_insert("byte".into());
    }
}
