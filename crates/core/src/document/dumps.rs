//! A `kubectl get` dump that is damaged and still YAML, so that its objects would pass unseen.

use std::path::Path;

use super::rules::YAML_INVALID;
use crate::finding::Finding;
use crate::yaml::Document;

pub fn damage(path: &Path, document: &Document) -> Option<Finding> {
    Some(cut_off(document)?.file(path))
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
