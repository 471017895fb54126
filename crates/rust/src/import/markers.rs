//! Schema keywords and a CRD's envelope, spelled as kubebuilder markers.
//!
//! Whatever gets no marker here, or one that `generate` refuses, is later made up for by a patch.

use crdsmith_core::model::{Crd, PrinterColumn, Version};
use serde_json::Value;

use super::doc::{is_visible, json};
use super::node::{EMBEDDED, PRESERVE, entries};
use super::types::Keywords;

pub const REQUIRED: &str = "+required";
const VALIDATION: &str = "+kubebuilder:validation:";

/// The keywords whose marker is their name with a capital, in the order that they are written.
const BOUNDS: [&str; 11] = [
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

pub fn of_type(keywords: &Keywords) -> Vec<String> {
    let mut markers = of_either(keywords);
    markers.extend(["default", "example"].iter().filter_map(|it| with_nulls(keywords, it)));
    markers
}

/// The markers that are the same on a type and on a field.
fn of_either(keywords: &Keywords) -> Vec<String> {
    let validations = validations(keywords).into_iter();
    let mut markers: Vec<_> = validations.map(|marker| format!("{VALIDATION}{marker}")).collect();
    let text = |keyword| keywords.get(keyword).and_then(Value::as_str).map(word);
    markers.extend(text("x-kubernetes-list-type").map(|value| format!("+listType={value}")));
    let keys = keywords.get("x-kubernetes-list-map-keys").and_then(Value::as_array);
    let keys = keys.into_iter().flatten().filter_map(Value::as_str);
    markers.extend(keys.map(|key| format!("+listMapKey={}", word(key))));
    markers.extend(text("x-kubernetes-map-type").map(|value| format!("+mapType={value}")));
    if keywords.get(PRESERVE) == Some(&Value::Bool(true)) {
        markers.push("+kubebuilder:pruning:PreserveUnknownFields".into());
    }
    markers
        .extend(keywords.get("title").map(|title| format!("+kubebuilder:title={}", json(title))));
    if let Some(docs) = keywords.get("externalDocs") {
        markers.push(format!(
            "+kubebuilder:externalDocs:{}",
            arguments(docs, &["url", "description"])
        ));
    }
    markers
}

pub fn of_field(keywords: &Keywords) -> Vec<String> {
    let mut markers = of_either(keywords);
    markers.extend(keywords.get("default").map(|default| match scalar(default) {
        Some(value) => format!("+kubebuilder:default={value}"),
        None => format!("+default={}", json(default)),
    }));
    let example = keywords.get("example").and_then(scalar);
    markers.extend(example.map(|value| format!("+kubebuilder:example={value}")));
    markers.extend(with_nulls(keywords, "example"));
    markers.extend(keywords.contains_key("nullable").then(|| "+nullable".into()));
    markers
}

/// The marker for a value that no patch can give, because there a null removes its key.
fn with_nulls(keywords: &Keywords, keyword: &str) -> Option<String> {
    fn holds_null(value: &Value) -> bool {
        entries(value).any(|(_, inner)| inner.is_null() || holds_null(inner))
    }
    let value = keywords.get(keyword).filter(|value| holds_null(value))?;
    Some(format!("+crdsmith:{keyword}={}", json(value)))
}

/// The markers that a list carries for its items, if each keyword has one.
pub fn of_items(keywords: &Keywords) -> Option<Vec<String>> {
    let one = |(keyword, value): (&String, &Value)| {
        !validations(&Keywords::from_iter([(keyword.clone(), value.clone())])).is_empty()
    };
    let markers = validations(keywords).into_iter();
    keywords
        .iter()
        .all(one)
        .then(|| markers.map(|name| format!("{VALIDATION}items:{name}")).collect())
}

fn validations(keywords: &Keywords) -> Vec<String> {
    let mut markers = Vec::new();
    let text = |keyword| keywords.get(keyword).and_then(Value::as_str);
    markers.extend(text("format").map(|format| format!("Format={}", word(format))));
    let values = keywords.get("enum").and_then(Value::as_array);
    let values = values.and_then(|values| values.iter().map(scalar).collect::<Option<Vec<_>>>());
    markers.extend(values.map(|values| format!("Enum={}", values.join(";"))));
    for keyword in BOUNDS {
        let name = format!("{}{}", keyword[..1].to_uppercase(), &keyword[1..]);
        markers.extend(keywords.get(keyword).map(|bound| format!("{name}={}", json(bound))));
    }
    markers.extend(text("pattern").map(|pattern| format!("Pattern={}", raw(pattern))));
    markers.extend(keywords.contains_key(EMBEDDED).then(|| "XEmbeddedResource".into()));
    let rules = keywords.get("x-kubernetes-validations").and_then(Value::as_array);
    let names = ["rule", "message", "messageExpression", "reason", "fieldPath", "optionalOldSelf"];
    markers.extend(
        rules.into_iter().flatten().map(|rule| format!("XValidation:{}", arguments(rule, &names))),
    );
    markers
}

/// The markers that make a struct the root of `version`.
pub fn of_kind(crd: &Crd, version: &Version) -> Vec<String> {
    let mut markers = vec![
        format!("+groupName={}", word(&crd.spec.group)),
        format!("+versionName={}", word(&version.name)),
        resource(crd),
    ];
    let mut add = |marker: String| markers.push(format!("+kubebuilder:{marker}"));
    for (name, map) in
        [("labels", &crd.metadata.labels), ("annotations", &crd.metadata.annotations)]
    {
        for (key, value) in map {
            add(format!("metadata:{name}={}", quoted(&format!("{key}={value}"))));
        }
    }
    if version.storage && crd.spec.versions.len() > 1 {
        add("storageversion".into());
    }
    if !version.served {
        add("unservedversion".into());
    }
    if version.deprecated {
        let warning = version.deprecation_warning.as_deref().map(quoted);
        let warning = warning.map(|text| format!(":warning={text}")).unwrap_or_default();
        add(format!("deprecatedversion{warning}"));
    }
    if version.has_status_subresource() {
        add("subresource:status".into());
    }
    if let Some(scale) = version.subresources.as_ref().and_then(|all| all.scale.as_ref()) {
        let (spec, status) = (word(&scale.spec_replicas_path), word(&scale.status_replicas_path));
        let selector = named("selectorpath", scale.label_selector_path.as_deref().map(word));
        add(format!("subresource:scale:specpath={spec},statuspath={status}{selector}"));
    }
    version.additional_printer_columns.iter().map(print_column).for_each(&mut add);
    for field in &version.selectable_fields {
        add(format!("selectablefield:JSONPath={}", raw(&field.json_path)));
    }
    markers
}

fn resource(crd: &Crd) -> String {
    let names = &crd.spec.names;
    let list = |words: &[String]| {
        let words: Vec<_> = words.iter().map(|name| word(name)).collect();
        (!words.is_empty()).then(|| words.join(";"))
    };
    let singular = names.singular.as_deref().filter(|name| *name != names.kind.to_lowercase());
    [
        format!("+kubebuilder:resource:path={}", word(&names.plural)),
        named("singular", singular.map(word)),
        named("scope", (!crd.is_namespaced()).then(|| "Cluster".into())),
        named("shortName", list(&names.short_names)),
        named("categories", list(&names.categories)),
    ]
    .concat()
}

fn print_column(column: &PrinterColumn) -> String {
    [
        format!("printcolumn:name={},type={}", quoted(&column.name), word(&column.column_type)),
        named("JSONPath", Some(raw(&column.json_path))),
        named("description", column.description.as_deref().map(quoted)),
        named("format", column.format.as_deref().map(word)),
        named("priority", (column.priority != 0).then(|| column.priority.to_string())),
    ]
    .concat()
}

/// A further argument, if it has a value.
fn named(name: &str, value: Option<String>) -> String {
    value.map(|value| format!(",{name}={value}")).unwrap_or_default()
}

fn arguments(object: &Value, names: &[&str]) -> String {
    let given = names.iter().filter_map(|name| entries(object).find(|(key, _)| key == name));
    given.map(|(name, value)| format!("{name}={}", json(value))).collect::<Vec<_>>().join(",")
}

fn scalar(value: &Value) -> Option<String> {
    (value.is_string() || value.is_number() || value.is_boolean()).then(|| json(value))
}

fn quoted(text: &str) -> String {
    json(&text.into())
}

/// Bare where that cannot be read as anything else.
fn word(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// In backticks where it can be, so that backslashes and quotes stay as they are.
fn raw(text: &str) -> String {
    if text.chars().all(|c| c != '`' && is_visible(c)) { format!("`{text}`") } else { quoted(text) }
}
