//! The JSON Schemas of Kubernetes' own kinds.

use std::sync::LazyLock;

use crdsmith_core::model::split_api_version;
use crdsmith_rust::kubernetes;
use serde_json::{Value, json};

use super::workload::Manifest;

/// Where the references in these schemas lead.
pub static ROOT: LazyLock<Value> = LazyLock::new(|| {
    let entry = |name| Some((name, kubernetes::definition(name)?));
    json!({"$defs": kubernetes::definition_names().filter_map(entry).collect::<Value>()})
});

pub fn schema_of(manifest: &Manifest) -> Option<&'static Value> {
    let (group, version) = split_api_version(manifest.api_version());
    let package = match group.split_once('.') {
        Some((package, "k8s.io" | "authorization.k8s.io" | "apiserver.k8s.io")) => package,
        _ if group.is_empty() => "core",
        _ => group,
    };
    ROOT["$defs"].get(format!("io.k8s.api.{package}.{version}.{}", manifest.kind()))
}
