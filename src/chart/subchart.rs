//! Whether a values schema takes what a parent chart gives its subchart.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::path::FieldPath;
use regex::Regex;
use serde_json::Value;

use super::outputs::VALUES_SCHEMA;
use super::rules::VALUES_SCHEMA_CLOSED;
use super::{release, sample, values};
use crate::config::Project;

/// The findings are errors if a chart nearby does depend on this one.
pub fn check(project: &Project, chart: &Path, schema: &Value) -> Result<Vec<Finding>> {
    let dependencies = dependencies_on(project, chart)?;
    let level = if dependencies.is_empty() { Level::Warning } else { Level::Error };
    let finding = |key: &str, message: String, help: &str| {
        let finding = Finding::new(&VALUES_SCHEMA_CLOSED, message).level(level).help(help);
        finding.file(chart.join(VALUES_SCHEMA)).path(FieldPath::root().key(key))
    };
    let mut findings = Vec::new();
    let root = sample::dereferenced(schema, schema);
    if refuses(root, "global") {
        let message = "the schema refuses `global`, which Helm gives every subchart";
        findings.push(finding("global", message.into(), "declare it as an open object"));
    } else if is_closed(sample::dereferenced(schema, &root["properties"]["global"])) {
        let message = "the schema refuses the `global` values of other charts, which Helm gives every subchart";
        let help =
            "let `global` have any keys; in Rust, remove `deny_unknown_fields` from its type";
        findings.push(finding("global", message.into(), help));
    }
    for dependency in &dependencies {
        let name = dependency["alias"].as_str().or(dependency["name"].as_str());
        for condition in
            dependency["condition"].as_str().unwrap_or_default().split(',').map(str::trim)
        {
            let mut keys = condition.split('.');
            if let (true, Some(key)) = (keys.next() == name, keys.next())
                && refuses(root, key)
            {
                let message = format!(
                    "the schema refuses `{key}`, which the parent's condition `{condition}` sets"
                );
                findings.push(finding(key, message, "declare it as a value"));
            }
        }
    }
    Ok(findings)
}

/// The entries that name this chart, in the chart around it and in the config's other charts.
fn dependencies_on(project: &Project, chart: &Path) -> Result<Vec<Value>> {
    let name = release::metadata(chart)?["name"].take();
    let listed = project.config.charts.iter().map(|other| project.path(&other.dir));
    let mut parents: Vec<PathBuf> = (listed.chain([chart.join("../..")]))
        .filter_map(|directory| directory.join("Chart.yaml").canonicalize().ok())
        .collect();
    parents.sort();
    parents.dedup();
    let mut found = Vec::new();
    for parent in parents {
        let listed = values::read(&parent)?["dependencies"].take();
        found.extend(
            listed.as_array().into_iter().flatten().filter(|it| it["name"] == name).cloned(),
        );
    }
    Ok(found)
}

fn is_closed(schema: &Value) -> bool {
    schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false
}

fn refuses(schema: &Value, key: &str) -> bool {
    let mut patterns = schema["patternProperties"].as_object().into_iter().flatten();
    is_closed(schema)
        && schema["properties"].get(key).is_none()
        && !patterns.any(|(pattern, _)| Regex::new(pattern).is_ok_and(|it| it.is_match(key)))
}
