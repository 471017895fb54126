//! k8s-openapi's own schemas for Kubernetes 1.34, without descriptions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value;

static DEFINITIONS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let table = include_str!("definitions.tsv");
    table.lines().filter_map(|line| line.split_once('\t')).collect()
});

pub fn definition_names() -> impl Iterator<Item = &'static str> {
    DEFINITIONS.keys().copied()
}

/// The type's entry in `$defs`. It refers to other types by `$ref`.
pub fn definition(name: &str) -> Option<Value> {
    DEFINITIONS.get(name).map(|json| serde_json::from_str(json).expect("the table holds JSON"))
}
