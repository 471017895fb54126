//! Strings that a template writes without quotes, so that YAML reads them as something else.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::rules::VALUE_UNQUOTED;
use super::workload::Manifest;
use super::{built_in, sample};

/// The booleans and numbers in `manifest` where its schema wants a string.
pub fn non_strings<'m>(manifest: &'m Manifest, schema: &Value) -> Vec<(FieldPath, &'m Value)> {
    let mut found = Vec::new();
    collect(&manifest.value, schema, &FieldPath::root(), &mut found);
    found
}

fn collect<'m>(
    value: &'m Value,
    schema: &Value,
    path: &FieldPath,
    found: &mut Vec<(FieldPath, &'m Value)>,
) {
    let schema = sample::dereferenced(&built_in::ROOT, schema);
    match value {
        _ if !schema.is_object() => {}
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            let field = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            collect(value, field, &path.key(key), found);
        }),
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(index, item)| collect(item, &schema["items"], &path.index(index), found)),
        Value::Bool(_) | Value::Number(_) if schema["type"] == "string" => {
            found.push((path.clone(), value))
        }
        _ => {}
    }
}

/// Whether anyone would set the field to "true". Charts rightly leave names and enums unquoted.
pub fn takes_any_text(field: &FieldPath) -> bool {
    let endings = "effect image key kind medium name namespace operator path policy protocol \
                   repository resource scheme type version whenunsatisfiable";
    let key = field.last_key().unwrap_or_default().to_lowercase();
    !endings.split(' ').any(|ending| key.ends_with(ending))
}

pub fn finding(manifest: &Manifest, field: FieldPath, message: String) -> Finding {
    let help = "pass it through `quote`, or pass the whole value on with `toYaml`";
    manifest.about(Finding::new(&VALUE_UNQUOTED, message)).path(field).help(help)
}
