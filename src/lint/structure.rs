//! What makes a schema structural, and the keywords that CRDs forbid.

use serde_json::Value;

use super::rules::{
    SCHEMA_KEYWORD_FORBIDDEN, SCHEMA_PATTERN_INVALID, SCHEMA_RESOURCE_INVALID, SCHEMA_ROOT_INVALID,
    SCHEMA_TYPE_INVALID,
};
use super::{given, junctors, list_types};
use crate::finding::{Finding, Rule};
use crate::go::re2;
use crate::model::{AdditionalProperties, Items, Schema, SchemaType};
use crate::path::{FieldPath, Segment};
use crate::validate::is_resource_key;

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

/// Collects the findings about one schema node.
pub struct Faults<'a> {
    pub path: &'a FieldPath,
    pub found: &'a mut Vec<Finding>,
}

impl Faults<'_> {
    pub fn add(
        &mut self,
        rule: &'static Rule,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.found.push(Finding::new(rule, message).path(self.path.clone()).help(help));
    }

    /// Adds a finding about one of the node's children.
    pub fn add_below(
        &mut self,
        steps: &[Segment],
        rule: &'static Rule,
        message: impl Into<String>,
        help: &str,
    ) {
        Faults { path: &self.path.join(steps), found: self.found }.add(rule, message, help);
    }
}

pub fn check(root: &Schema, has_status_subresource: bool) -> Vec<Finding> {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        let faults = &mut Faults { path, found: &mut found };
        if path.is_root() {
            check_root(node, has_status_subresource, faults);
        }
        check_type(node, faults);
        check_keywords(node, faults);
        if path.is_root() || node.embedded_resource {
            check_resource(node, faults);
        }
        list_types::check(node, faults);
        junctors::check(node, faults);
    });
    found
}

pub fn type_of(node: &Schema) -> Option<&SchemaType> {
    node.schema_type.as_ref().filter(|found| !found.as_str().is_empty())
}

/// The node without what the structural rules do not see.
pub fn essence(node: &Schema) -> Schema {
    let text = |text| given(text).map(str::to_owned);
    Schema {
        description: text(&node.description),
        title: text(&node.title),
        format: text(&node.format),
        pattern: text(&node.pattern),
        example: None,
        external_docs: None,
        extra: Default::default(),
        ..node.clone()
    }
}

fn check_root(root: &Schema, has_status_subresource: bool, faults: &mut Faults) {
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

fn check_type(node: &Schema, faults: &mut Faults) {
    let (message, help) = match type_of(node) {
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
    faults.add(&SCHEMA_TYPE_INVALID, String::as_str(&message), help);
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

fn check_resource(node: &Schema, faults: &mut Faults) {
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
            faults.add_below(
                &step,
                rule,
                format!("a resource's `{key}` has the wrong type"),
                &help,
            );
        }
        if is_root && key == "metadata" && constrains_more_than_names(field) {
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

fn constrains_more_than_names(metadata: &Schema) -> bool {
    let mut rest = Schema { schema_type: None, default: None, ..essence(metadata) };
    rest.properties.retain(|key, _| key != "name" && key != "generateName");
    rest != Schema::default()
}
