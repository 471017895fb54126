//! The names, namespaces and labels by which a selector picks an object, as layers change them.

use crdsmith_core::json::{Merge, merge};
use serde_json::{Value, json};

use super::fields::{self, field};

/// The key in `metadata` under which the walk keeps what an object was called before.
const EARLIER: &str = "crdsmith/earlier";

/// Does to the object's metadata what the kustomization does.
pub fn transform(kustomization: &Value, object: &mut Value) {
    let Some(metadata) = object.get_mut("metadata").filter(|it| it.is_object()) else { return };
    let text = |key: &str| field(kustomization, key).as_str().unwrap_or_default();
    let mut earlier = metadata[EARLIER].as_array().cloned().unwrap_or_default();
    earlier.push(json!({"name": metadata["name"], "namespace": metadata.get("namespace")}));
    metadata[EARLIER] = earlier.into();
    let name = metadata["name"].as_str().unwrap_or_default();
    metadata["name"] = [text("namePrefix"), name, text("nameSuffix")].concat().into();
    if !text("namespace").is_empty() {
        metadata["namespace"] = text("namespace").into();
    }
    let labels = field(kustomization, "labels").as_array().into_iter().flatten();
    let added = labels.map(|label| ("labels", field(label, "pairs"))).chain([
        ("labels", field(kustomization, "commonLabels")),
        ("annotations", field(kustomization, "commonAnnotations")),
    ]);
    for (map, pairs) in added.filter(|(_, pairs)| pairs.is_object()) {
        merge(&mut metadata[map], pairs, Merge::Helm);
    }
}

/// Whether the selector's name, namespace and labels fit. A name that the object had before does too.
pub fn fits(selector: &Value, object: &Value) -> bool {
    let metadata = &object["metadata"];
    let has = |map: &str, key: &str| {
        let pairs = field(selector, key).as_str().unwrap_or_default().split(',');
        let mut pairs =
            pairs.filter_map(|pair| pair.split_once('=')).filter(|(key, _)| !key.ends_with('!'));
        pairs.all(|(key, value)| metadata[map][key.trim()] == value.trim_matches(['=', ' ']))
    };
    let is_or_was = |key: &str, default: &str| {
        let mut all = metadata[EARLIER].as_array().into_iter().flatten().chain([metadata]);
        all.any(|one| fields::fits(field(selector, key), one[key].as_str().unwrap_or(default)))
    };
    is_or_was("name", "")
        && is_or_was("namespace", "default")
        && has("labels", "labelSelector")
        && has("annotations", "annotationSelector")
}
