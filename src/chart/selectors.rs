//! The label selectors of Kubernetes' own kinds, as the API server judges them.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use super::rules::SELECTOR_INVALID;
use super::workload::Manifest;
use super::{built_in, names};

pub fn faults(manifest: &Manifest) -> Vec<Finding> {
    let Some(schema) = built_in::schema_of(manifest) else { return Vec::new() };
    let mut findings = Vec::from_iter(misses_own_pods(manifest));
    built_in::walk(manifest, &built_in::ROOT, schema, |path, value, schema| {
        let is_of_labels = schema["additionalProperties"]["type"] == "string";
        if is_of_labels
            && matches!(path.last_key(), Some("matchLabels" | "nodeSelector" | "selector"))
        {
            let faults = names::label_faults(&json!({"labels": value}), &FieldPath::root());
            let finding = |fault| Finding { rule: &SELECTOR_INVALID, ..fault }.path(path.clone());
            findings.extend(faults.into_iter().map(finding));
        }
    });
    findings
}

fn misses_own_pods(workload: &Manifest) -> Option<Finding> {
    let spec = Some(&workload.value["spec"]).filter(|_| workload.api_version() == "apps/v1")?;
    let labels = &spec["template"]["metadata"]["labels"];
    // The server reads a null as "".
    let text = |value: &Value| if value.is_null() { "".into() } else { value.clone() };
    let mut wanted = spec["selector"]["matchLabels"].as_object()?.iter();
    let (key, _) = wanted.find(|(key, value)| labels.get(key).map(text) != Some(text(value)))?;
    let path = FieldPath::root().key("spec").key("selector").key("matchLabels").key(key);
    let finding = Finding::new(&SELECTOR_INVALID, "its own pods do not have this label");
    Some(finding.path(path).help("give the pod template all the labels of the selector"))
}
