//! Picks the CRDs to import, and takes out of each what is no part of an API's source.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{doc, rules};
use crate::finding::Finding;
use crate::input::CrdFile;
use crate::model::{Crd, Schema};
use crate::path::{FieldPath, Segment};
use crate::yaml::{Node, NodeKind};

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
}

/// One file per CRD, in the order of their names. Copies that differ are an error.
pub fn distinct(files: &[CrdFile]) -> Result<Vec<&CrdFile>, Vec<Finding>> {
    let mut by_kind: BTreeMap<_, &CrdFile> = BTreeMap::new();
    let mut by_name: BTreeMap<_, &CrdFile> = BTreeMap::new();
    let mut errors = Vec::new();
    for file in files {
        let crd = &file.crd;
        let same_kind = *by_kind.entry((&crd.spec.group, &crd.spec.names.kind)).or_insert(file);
        let same_name = *by_name.entry(crd.name()).or_insert(file);
        if let Some(first) = [same_name, same_kind].into_iter().find(|first| first.crd != *crd) {
            let message =
                format!("{} has a different CRD of this name or kind", first.file.display());
            let finding = Finding::new(&rules::CRD_REPEATED, message).crd(crd.name());
            errors.push(file.locate(finding.help("name only the copy that is current")));
        }
        errors.extend(incomplete(crd).map(|finding| file.locate(finding.crd(crd.name()))));
    }
    if errors.is_empty() { Ok(by_name.into_values().collect()) } else { Err(errors) }
}

/// What no crate can be written without.
fn incomplete(crd: &Crd) -> Option<Finding> {
    let spec = &crd.spec;
    let mut names: Vec<_> = spec.versions.iter().map(|version| &version.name).collect();
    names.sort();
    names.dedup();
    let faults = [
        (spec.group.is_empty(), "`spec.group` is missing"),
        (spec.names.kind.is_empty(), "`spec.names.kind` is missing"),
        (spec.names.plural.is_empty(), "`spec.names.plural` is missing"),
        (names.is_empty(), "`spec.versions` is empty"),
        (names.iter().any(|name| name.is_empty()), "a version has no name"),
        (names.len() < spec.versions.len(), "two versions have the same name"),
        (spec.versions.iter().any(|version| version.root().is_none()), "a version has no schema"),
        (
            spec.versions.iter().filter(|version| version.storage).count() != 1,
            "exactly one version must have `storage: true`",
        ),
    ];
    let (_, fault) = faults.into_iter().find(|(applies, _)| *applies)?;
    let help = "import the whole CRD, not a patch for one; `crdsmith lint` lists what it lacks";
    Some(Finding::new(&rules::CRD_INCOMPLETE, fault).help(help))
}

/// The CRD, and a finding that lists what was taken out of it.
pub fn prepare(origin: &CrdFile, exact: bool) -> (Prepared<'_>, Option<Finding>) {
    let mut crd = origin.crd.clone();
    crd.status = None;
    crd.metadata.annotations.retain(|key, _| !ANNOTATIONS_OF_TOOLS.contains(&key.as_str()));
    // Older releases of controller-gen write `creationTimestamp: null`.
    (crd.metadata.extra).retain(|key, value| {
        exact && value.is_null() || !METADATA_OF_SERVER.contains(&key.as_str())
    });

    let mut has_descriptions = false;
    for root in crd.spec.versions.iter_mut().filter_map(|version| version.root_mut()) {
        root.for_each_mut(&mut |node| {
            has_descriptions |= node.description.is_some();
            if !exact {
                tidy(node);
            }
        });
    }

    let mut left_out = Vec::new();
    find_left_out(&origin.layout, &crd.to_value(), &mut FieldPath::root(), &mut left_out);
    let finding =
        (!left_out.is_empty()).then(|| origin.locate(left_out_finding(&left_out).crd(crd.name())));
    let keeps_descriptions = exact && has_descriptions;
    (Prepared { crd, origin, has_descriptions, keeps_descriptions }, finding)
}

/// Changes what makes no difference to the server, and would otherwise need a patch.
fn tidy(node: &mut Schema) {
    node.required.sort();
    node.required.dedup();
    node.description = node.description.as_deref().map(doc::tidy).filter(|text| !text.is_empty());
}

/// The keys of the file that `kept` lacks. Beside what `prepare` removes, the model has no room for
/// keys that spell out a zero value, such as `nullable: false`.
fn find_left_out(written: &Node, kept: &Value, path: &mut FieldPath, found: &mut Vec<FieldPath>) {
    let below: Vec<_> = match &written.kind {
        NodeKind::Mapping { entries, .. } => (entries.iter().filter(|entry| !entry.is_merge))
            .map(|entry| (Segment::key(&entry.name), &entry.value, kept.get(&entry.name)))
            .collect(),
        NodeKind::Sequence { items, .. } => (items.iter().enumerate())
            .map(|(at, item)| (Segment::Index(at), item, kept.get(at)))
            .collect(),
        NodeKind::Scalar(_) | NodeKind::Alias => Vec::new(),
    };
    for (segment, written, kept) in below {
        path.push(segment);
        let names_each_key =
            path.segments() == [Segment::key("metadata"), Segment::key("annotations")];
        match kept {
            Some(kept) => find_left_out(written, kept, path, found),
            None if names_each_key => find_left_out(written, &Value::Null, path, found),
            None => found.push(path.clone()),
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
