//! A chart's values, as files and as trees.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::Failure;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Map, Value, json};

use crate::config::Project;
use crate::input::read_file;

/// The chart's values.yaml, which it need not have.
pub fn defaults(chart: &Path) -> Result<Value> {
    let file = chart.join("values.yaml");
    if file.exists() { read(&file) } else { Ok(json!({})) }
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
            merge(&mut values, &document.value);
        }
    }
    Ok(values)
}

/// As Helm merges: maps key by key, and anything else whole.
pub fn merge(values: &mut Value, over: &Value) {
    match (values, over) {
        (Value::Object(values), Value::Object(over)) => {
            over.iter()
                .for_each(|(key, value)| merge(values.entry(key).or_insert(Value::Null), value));
        }
        (values, _) => *values = over.clone(),
    }
}

/// Null where there is nothing.
pub fn at<'a>(values: &'a Value, path: &FieldPath) -> &'a Value {
    path.select(values).first().map_or(&Value::Null, |(_, value)| value)
}

/// Values that hold only `value` at `path`.
pub fn only(path: &FieldPath, value: &Value) -> Value {
    path.segments().iter().rev().fold(value.clone(), |inner, segment| match segment {
        Segment::Key(key) => json!({key: inner}),
        _ => json!([inner]),
    })
}

/// What `{{ with }}` skips, but for `false` and `0`, which mean something.
pub fn is_empty(value: &Value) -> bool {
    [json!(null), json!(""), json!([]), json!({})].contains(value)
}
