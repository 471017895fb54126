//! Where each tool that installs charts keeps their values.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::input::passed_over::settings;
use crate::migrate::search::{self, Key};

/// Each `valuesKey` in the files.
pub fn values_keys(files: &[PathBuf]) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    // A pipe can be read only once.
    let regular = files.iter().filter(|file| file.is_file());
    for text in regular.filter_map(|file| std::fs::read_to_string(file).ok()) {
        keys.extend(settings(&text, "valuesKey").map(|(_, key)| key.to_owned()));
    }
    keys
}

/// The paths in `holder` at which values may stand, and the name of the chart that they are for.
pub fn places<'v>(
    keys: &[Key<'_>],
    holder: &'v Value,
    values_keys: &BTreeSet<String>,
) -> (Vec<FieldPath>, &'v Value) {
    let at = |names: &[&str]| names.iter().fold(FieldPath::root(), |path, name| path.key(*name));
    let is_fleet = matches!(keys, [_] | [Key::Name("targetCustomizations"), _, _]);
    let spec = &holder["spec"];
    match (search::field(keys), holder["kind"].as_str()) {
        (_, Some("HelmRelease")) => {
            (vec![at(&["spec", "values"])], &spec["chart"]["spec"]["chart"])
        }
        (_, Some("HelmChart" | "HelmChartConfig")) => {
            (vec![at(&["spec", "valuesContent"])], &spec["chart"])
        }
        // Crossplane's provider-helm.
        (_, Some("Release")) => {
            (vec![at(&["spec", "forProvider", "values"])], &spec["forProvider"]["chart"]["name"])
        }
        (_, Some("ConfigMap" | "Secret")) => {
            let others = values_keys.iter().map(String::as_str).filter(|key| *key != "values.yaml");
            let all = others.chain(["values.yaml"]);
            (
                all.flat_map(|key| [at(&["data", key]), at(&["stringData", key])]).collect(),
                &Value::Null,
            )
        }
        ("source" | "sources", _) => (
            vec![at(&["helm", "values"]), at(&["helm", "valuesObject"])],
            holder.get("chart").unwrap_or(&holder["path"]),
        ),
        ("helmCharts", _) => (vec![at(&["valuesInline"])], &holder["name"]),
        ("helm", _) if is_fleet => (vec![at(&["values"])], &holder["chart"]),
        // helmfile lists values among the names of files.
        ("releases", _) if holder["chart"].is_string() => {
            let items = holder["values"].as_array().into_iter().flatten().enumerate();
            let inline = items.filter(|(_, item)| item.is_object());
            (inline.map(|(index, _)| at(&["values"]).index(index)).collect(), &holder["chart"])
        }
        _ => (Vec::new(), &Value::Null),
    }
}
