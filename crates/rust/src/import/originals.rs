//! The CRDs to import.

use std::collections::BTreeMap;

use crdsmith_core::document::{CrdFile, File};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{CRD_KIND, Crd};
use serde_json::Value;

use super::rules;

pub struct Original<'a> {
    pub file: &'a CrdFile,
    /// With the keys that the model has no room for.
    pub written: &'a Value,
}

/// Each of `crds` once, in the order of their names. They are all the CRDs that `files` hold.
pub fn distinct<'a>(
    crds: &'a [CrdFile],
    files: &'a [File],
) -> Result<Vec<Original<'a>>, Vec<Finding>> {
    let objects = files.iter().flat_map(File::objects).filter(|object| object.kind() == CRD_KIND);
    let mut by_kind = BTreeMap::new();
    let mut by_name = BTreeMap::new();
    let mut errors = Vec::new();
    for (file, object) in crds.iter().zip(objects) {
        let crd = &file.crd;
        let same_kind = *by_kind.entry((&crd.spec.group, &crd.spec.names.kind)).or_insert(file);
        let same_name =
            by_name.entry(crd.name()).or_insert(Original { file, written: object.value }).file;
        if let Some(finding) = incomplete(crd) {
            errors.push(file.locate(finding.crd(crd.name())));
        } else if let Some(first) =
            [same_name, same_kind].into_iter().find(|first| first.crd != *crd)
        {
            let message =
                format!("{} has a different CRD of this name or kind", first.file.display());
            let finding = Finding::new(&rules::CRD_REPEATED, message).crd(crd.name());
            errors.push(file.locate(finding.help("name only the copy that is current")));
        }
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
