//! A `kubectl get` dump that is damaged and still YAML, so that its objects would pass unseen.

use std::path::Path;

use serde_json::Value;

use super::rules::YAML_INVALID;
use crate::finding::Finding;
use crate::yaml::{Document, NodeKind};

pub fn damage(path: &Path, document: &Document) -> Option<Finding> {
    Some(joined(document).or_else(|| cut_off(document))?.file(path))
}

/// What `jq .items` leaves. A list of references to objects has no `metadata`.
pub fn bare_array(path: &Path, Document { value, layout, .. }: &Document) -> Option<Finding> {
    let is_object = |item: &Value| {
        item["apiVersion"].is_string() && item["kind"].is_string() && item["metadata"].is_object()
    };
    value.as_array()?.iter().any(is_object).then(|| {
        Finding::new(
            &YAML_INVALID,
            "these objects are in a bare array, which kubectl does not read",
        )
        .file(path)
        .line(layout.line)
        .help("make each a document, as `jq '.[]'` does, or the `items` of a `kind: List`")
    })
}

/// With no `---` after a list, what follows repeats its `kind`, and only the later `items` hold.
fn joined(Document { layout, .. }: &Document) -> Option<Finding> {
    let NodeKind::Mapping { entries, .. } = &layout.kind else { return None };
    layout.entry("items")?;
    let second = entries.iter().filter(|entry| entry.name == "kind").nth(1)?;
    let message = "`kind` is given twice, as if a list was joined to another document";
    let finding = Finding::new(&YAML_INVALID, message).line(second.key.line);
    Some(finding.help("put a line of `---` before the second `apiVersion`"))
}

/// kubectl writes a list's `kind` after its items.
fn cut_off(Document { value, layout, .. }: &Document) -> Option<Finding> {
    let has_objects = value["items"][0]["apiVersion"].is_string();
    (value["apiVersion"] == "v1" && value["kind"].is_null() && has_objects).then(|| {
        Finding::new(&YAML_INVALID, "this list has no `kind`, as if its end was cut off")
            .line(layout.line)
            .help("save it again, or add `kind: List` if it is complete")
    })
}
