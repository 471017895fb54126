//! What makes a schema structural, and the keywords that CRDs forbid.

use serde_json::Value;

use super::faults::Faults;
use super::resources::{check_resource, check_root};
use super::rules::{SCHEMA_KEYWORD_FORBIDDEN, SCHEMA_PATTERN_INVALID, SCHEMA_TYPE_INVALID};
use super::{given, junctors, list_types};
use crate::apiserver::go::re2;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{AdditionalProperties, Items, Schema, SchemaType};

/// JSON Schema keywords that the server knows only to refuse, and what to use instead.
pub const FORBIDDEN_KEYWORDS: [(&str, &str); 7] = [
    ("$ref", "write the referenced schema out in place"),
    ("definitions", "write each definition out where it is used"),
    ("$schema", "remove it"),
    ("id", "remove it"),
    ("dependencies", "use a CEL rule"),
    ("patternProperties", "use `additionalProperties`, and a CEL rule on the keys"),
    ("additionalItems", "give `items` one schema"),
];

pub fn check(root: &Schema, has_status_subresource: bool, release: KubeVersion) -> Vec<Finding> {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        let faults = &mut Faults { path, found: &mut found };
        if path.is_root() {
            check_root(node, has_status_subresource, faults);
        }
        check_type(node, faults);
        check_keywords(node, faults);
        if path.is_root() || node.embedded_resource {
            check_resource(node, release, faults);
        }
        list_types::check(node, faults);
        junctors::check(node, release, faults);
    });
    found
}

pub fn type_of(node: &Schema) -> Option<&SchemaType> {
    node.schema_type.as_ref().filter(|found| !found.as_str().is_empty())
}

/// The node without what the structural rules do not see.
pub fn essence(node: &Schema, release: KubeVersion) -> Schema {
    let text = |text| given(text).map(str::to_owned);
    Schema {
        description: text(&node.description),
        title: text(&node.title),
        format: text(&node.format),
        pattern: text(&node.pattern),
        items: node.items.clone().filter(|items| *items != Items::Tuple(Vec::new())),
        example: node.example.clone().filter(|_| release.at_least(36)),
        external_docs: node.external_docs.clone().filter(|_| release.at_least(36)),
        extra: Default::default(),
        ..node.clone()
    }
}

fn check_type(node: &Schema, faults: &mut Faults) {
    let (message, help): (String, _) = match type_of(node) {
        Some(SchemaType::Other(name)) if name == "null" => {
            ("`null` is not a type in a CRD".into(), "give it another type and `nullable: true`")
        }
        Some(SchemaType::Other(name)) => (
            format!("`{name}` is not a type"),
            "use object, array, string, integer, number or boolean",
        ),
        Some(SchemaType::Array) if node.item_schema().is_none() => {
            ("the list has no schema for its items".into(), "give `items` one schema")
        }
        None if !node.int_or_string && !node.preserves_unknown_fields() => (
            "the schema has no type".into(),
            "set `type`, or for any JSON value `x-kubernetes-preserve-unknown-fields: true`",
        ),
        _ => return,
    };
    faults.add(&SCHEMA_TYPE_INVALID, message, help);
}

/// What holds inside junctors as well as outside.
pub fn check_keywords(node: &Schema, faults: &mut Faults) {
    let mut forbid = |what: &str, help: &str| {
        faults.add(&SCHEMA_KEYWORD_FORBIDDEN, format!("a CRD's schema cannot have {what}"), help);
    };
    for (keyword, help) in FORBIDDEN_KEYWORDS {
        if node.extra.get(keyword).is_some_and(|value| counts_as_set(keyword, value)) {
            forbid(&format!("`{keyword}`"), help);
        }
    }
    if node.unique_items {
        forbid("`uniqueItems: true`", "use `x-kubernetes-list-type: set`");
    }
    if matches!(&node.items, Some(Items::Tuple(schemas)) if !schemas.is_empty()) {
        forbid("a list as `items`", "give `items` one schema");
    }
    if node.preserve_unknown_fields == Some(false) {
        forbid("`x-kubernetes-preserve-unknown-fields: false`", "leave it out");
    }
    if node.int_or_string && (node.preserves_unknown_fields() || node.embedded_resource) {
        let what = "`x-kubernetes-int-or-string` on a free-form value or an embedded resource";
        forbid(what, "keep only one of the two keywords");
    }
    let is_open =
        matches!(node.additional_properties, None | Some(AdditionalProperties::Allowed(true)));
    if !is_open && !node.properties.is_empty() {
        let help = "remove `additionalProperties`; unknown fields are pruned unless \
                    `x-kubernetes-preserve-unknown-fields` is true";
        forbid("`additionalProperties` beside `properties`", help);
    }
    if let Some((pattern, Err(reason))) = given(&node.pattern).map(|text| (text, re2::check(text)))
    {
        let message = format!("Go refuses the pattern `{pattern}`: {reason}");
        faults.add(&SCHEMA_PATTERN_INVALID, message, "rewrite it in RE2 syntax, or use a CEL rule");
    }
}

fn counts_as_set(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        (_, Value::Null) => false,
        ("id" | "$schema", Value::String(text)) => !text.is_empty(),
        ("definitions" | "patternProperties", Value::Object(entries)) => !entries.is_empty(),
        _ => true,
    }
}
