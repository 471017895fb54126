//! Strings that a template writes without quotes, so that YAML reads them as something else.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::built_in;
use super::rules::VALUE_UNQUOTED;
use super::workload::Manifest;

/// The booleans and numbers in `manifest` where its schema wants a string.
pub fn non_strings<'m>(manifest: &'m Manifest, schema: &Value) -> Vec<(FieldPath, &'m Value)> {
    let mut found = Vec::new();
    built_in::walk(manifest, &built_in::ROOT, schema, |path, value, schema| {
        if (value.is_boolean() || value.is_number()) && schema["type"] == "string" {
            found.push((path.clone(), value));
        }
    });
    found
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
