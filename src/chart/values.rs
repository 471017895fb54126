//! A chart's values, as files and as trees.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::Failure;
use crdsmith_core::json::{Merge, merge};
use crdsmith_core::path::FieldPath;
use serde_json::{Map, Value, json};

use crate::config::Project;
use crate::input::read_file;

/// The chart's values.yaml, which it need not have.
pub fn defaults(chart: &Path) -> Result<Value> {
    let file = chart.join("values.yaml");
    if file.exists() { read(&file) } else { Ok(json!({})) }
}

/// The chart's defaults with `layers` over them.
pub fn merged(chart: &Path, layers: &[Value]) -> Result<Value> {
    let mut values = defaults(chart)?;
    layers.iter().for_each(|layer| merge(&mut values, layer, Merge::Helm));
    Ok(values)
}

/// The values files that the config names, and then its inline values.
pub fn layers(
    project: &Project,
    files: &[PathBuf],
    inline: &Map<String, Value>,
) -> Result<Vec<Value>> {
    let files = files.iter().map(|file| read(&project.path(file)));
    files.chain([Ok(inline.clone().into())]).collect()
}

pub fn read(file: &Path) -> Result<Value> {
    let mut values = json!({});
    for document in read_file(file).map_err(Failure::from)?.documents {
        if !document.value.is_null() {
            merge(&mut values, &document.value, Merge::Helm);
        }
    }
    Ok(values)
}

/// Null where there is nothing.
pub fn at<'a>(values: &'a Value, path: &FieldPath) -> &'a Value {
    path.select(values).first().map_or(&Value::Null, |(_, value)| value)
}

/// What `{{ with }}` skips, but for `false` and `0`, which mean something.
pub fn is_empty(value: &Value) -> bool {
    [json!(null), json!(""), json!([]), json!({})].contains(value)
}
