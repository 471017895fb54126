//! Takes out of a CRD what is no part of an API's source.

use std::collections::BTreeMap;

use crdsmith_core::apiserver::lint;
use crdsmith_core::document::CrdFile;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{Crd, Schema};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Value, json};

use super::node::entries;
use super::originals::Original;
use super::{doc, rules};

const ANNOTATIONS_OF_TOOLS: [&str; 2] =
    ["controller-gen.kubebuilder.io/version", "kubectl.kubernetes.io/last-applied-configuration"];

const METADATA_OF_SERVER: [&str; 7] = [
    "creationTimestamp",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// A CRD as `generate` has to write it.
pub struct Prepared<'a> {
    pub crd: Crd,
    pub origin: &'a CrdFile,
    /// False for a CRD that was made with `maxDescLen=0`.
    pub has_descriptions: bool,
    /// Whether every description has to come out as it is.
    pub keeps_descriptions: bool,
    /// Keys such as `nullable: false`, which have to come out although they say nothing.
    pub zero_values: BTreeMap<FieldPath, Value>,
}

/// The CRD, and a finding that lists what was taken out of it.
pub fn prepare(original: Original, exact: bool) -> (Prepared, Option<Finding>) {
    let origin = original.file;
    let mut crd = origin.crd.clone();
    crd.status = None;
    lint::drop_repeated_rules(&mut crd);
    crd.metadata.annotations.retain(|key, _| !ANNOTATIONS_OF_TOOLS.contains(&key.as_str()));
    crd.metadata.extra.retain(|key, _| !METADATA_OF_SERVER.contains(&key.as_str()));

    let mut has_descriptions = false;
    for root in crd.spec.versions.iter_mut().filter_map(|version| version.root_mut()) {
        root.for_each_mut(&mut |node| {
            has_descriptions |= node.description.is_some();
            if !exact {
                tidy(node);
            }
        });
    }

    let mut missing = Vec::new();
    find_missing(original.written, &crd.to_value(), &mut FieldPath::root(), &mut missing);
    let status = FieldPath::root().key("status");
    let (zero_values, left_out): (Vec<_>, Vec<_>) =
        missing.into_iter().partition(|(path, value)| exact && is_zero(value) && *path != status);
    let left_out: Vec<_> = left_out.into_iter().map(|(path, _)| path).collect();
    let zero_values = zero_values.into_iter().map(|(path, zero)| (path, zero.clone())).collect();
    let finding =
        (!left_out.is_empty()).then(|| origin.locate(left_out_finding(&left_out).crd(crd.name())));
    let keeps_descriptions = exact && has_descriptions;
    (Prepared { crd, origin, has_descriptions, keeps_descriptions, zero_values }, finding)
}

/// Changes what makes no difference to the server, and would otherwise need a patch.
fn tidy(node: &mut Schema) {
    node.required.sort();
    node.required.dedup();
    node.description = node.description.as_deref().map(doc::tidy).filter(|text| !text.is_empty());
}

fn is_zero(value: &Value) -> bool {
    [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})].contains(value)
}

/// The keys of `written` that `kept` lacks: those removed here, and those that the model omits.
fn find_missing<'a>(
    written: &'a Value,
    kept: &Value,
    path: &mut FieldPath,
    found: &mut Vec<(FieldPath, &'a Value)>,
) {
    let keys = entries(written).map(|(key, value)| (Segment::key(key), value, kept.get(key)));
    let items = written.as_array().into_iter().flatten().enumerate();
    let items = items.map(|(at, item)| (Segment::Index(at), item, kept.get(at)));
    for (segment, written, kept) in keys.chain(items) {
        path.push(segment);
        // The annotations go as a whole once the last has, but it is their names that tell.
        let is_annotations = path.last_key() == Some("annotations") && path.segments().len() == 2;
        match kept {
            Some(kept) => find_missing(written, kept, path, found),
            None if is_annotations && !is_zero(written) => {
                find_missing(written, &Value::Null, path, found)
            }
            None => found.push((path.clone(), written)),
        }
        path.pop();
    }
}

fn left_out_finding(paths: &[FieldPath]) -> Finding {
    let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
    let finding = match paths.as_slice() {
        [only] => Finding::new(&rules::KEY_LEFT_OUT, format!("left out `{only}`")),
        _ => Finding::new(&rules::KEY_LEFT_OUT, format!("left out {} keys", paths.len()))
            .detail(paths.join("\n")),
    };
    finding.with("keys", paths)
}
