//! A kube derive's CRD without its schema, read from `#[kube(...)]`.
//!
//! `crd()` is the authority, but it panics on types that kube cannot make structural, such as
//! tagged enums. This gives what it would have given.

use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND};
use serde_json::{Map, Value, json};

use crate::syntax::{Argument, Arguments};

/// Arguments that `crd()` reads, and those that have no bearing on it.
const KNOWN: [&str; 26] = [
    "annotation",
    "attr",
    "category",
    "cel",
    "crates",
    "deprecated",
    "derive",
    "doc",
    "group",
    "kind",
    "label",
    "namespaced",
    "no_spec",
    "plural",
    "printcolumn",
    "root",
    "scale",
    "schema",
    "selectable",
    "served",
    "shortname",
    "singular",
    "status",
    "storage",
    "validation",
    "version",
];

/// `None` if an argument is one that a later kube added, since its effect would be lost.
pub fn from_attributes(kube: &Arguments, plural: &str) -> Option<Value> {
    if !kube.0.iter().all(|argument| KNOWN.contains(&argument.name.as_str())) {
        return None;
    }
    let (group, kind) = (kube.value("group")?, kube.value("kind")?);
    let list = |name| kube.values(name).collect::<Vec<_>>();
    let is_off = |name| kube.value(name) == Some("false");
    let pairs = |name| -> Option<Map<_, _>> { kube.all(name).map(pair).collect() };

    let columns: Option<Vec<_>> = kube.all("printcolumn").map(objects).collect();
    let selectable: Vec<_> =
        kube.values("selectable").map(|path| json!({"jsonPath": path})).collect();
    let mut version = json!({
        "name": kube.value("version")?,
        "served": !is_off("served"),
        "storage": !is_off("storage"),
        "deprecated": kube.has("deprecated"),
        "deprecationWarning": kube.value("deprecated"),
        "additionalPrinterColumns": columns?.concat(),
        "selectableFields": selectable,
    });
    // kube writes a scale subresource only beside a status.
    if kube.has("status") {
        version["subresources"] = json!({"status": {}});
        if let Some(scale) = kube.all("scale").next() {
            version["subresources"]["scale"] = objects(scale)?.pop()?;
        }
    }
    Some(json!({
        "apiVersion": CRD_API_VERSION,
        "kind": CRD_KIND,
        "metadata": {
            "name": format!("{plural}.{group}"),
            "labels": pairs("label")?,
            "annotations": pairs("annotation")?,
        },
        "spec": {
            "group": group,
            "names": {
                "kind": kind,
                "plural": plural,
                "singular": kube.value("singular").map_or_else(|| kind.to_ascii_lowercase(), String::from),
                "shortNames": list("shortname"),
                "categories": list("category"),
            },
            "scope": if kube.is_on("namespaced") { "Namespaced" } else { "Cluster" },
            "versions": [version],
        },
    }))
}

fn pair(argument: &Argument) -> Option<(String, Value)> {
    let [key, value] = argument.nested.0.as_slice() else { return None };
    Some((key.value.clone()?, value.value.clone()?.into()))
}

/// A column or a scale, as arguments in snake case or as JSON text. One text may hold several.
fn objects(argument: &Argument) -> Option<Vec<Value>> {
    const KEYS: [&str; 9] = [
        "description",
        "format",
        "jsonPath",
        "labelSelectorPath",
        "name",
        "priority",
        "specReplicasPath",
        "statusReplicasPath",
        "type",
    ];
    if let Some(text) = &argument.value {
        let objects: Vec<Map<_, _>> = serde_json::from_str(&format!("[{text}]")).ok()?;
        let is_kept = |(key, value): &(String, Value)| KEYS.contains(&&**key) && !value.is_null();
        return Some(
            objects.into_iter().map(|it| it.into_iter().filter(is_kept).collect()).collect(),
        );
    }
    let entries = argument.nested.0.iter().map(|entry| {
        let (key, text) =
            (heck::AsLowerCamelCase(&entry.name).to_string(), entry.value.as_deref()?);
        let value = if key == "priority" {
            text.replace(' ', "").parse::<i32>().ok()?.into()
        } else {
            Value::from(text)
        };
        Some((key, value))
    });
    Some(vec![entries.collect::<Option<_>>()?])
}
