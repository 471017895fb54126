//! A set of CRDs that judges the objects in users' files.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;

use super::decode::ETCD_BYTES;
use super::describe::{json_bytes, least_json_bytes};
use super::rules::{METADATA_INVALID, OBJECT_KIND_MISSPELLED, OBJECT_TOO_LARGE};
use super::{Validator, Verdict};
use crate::document::Object;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Crd, split_api_version};
use crate::path::FieldPath;
use crate::wording::closest;

pub struct Catalog(Vec<Validator<'static>>);

impl Catalog {
    /// Of two CRDs for one kind, the later one holds.
    pub fn new(crds: impl IntoIterator<Item = Crd>, release: KubeVersion) -> Self {
        Self(crds.into_iter().map(|crd| Validator::of(Cow::Owned(crd), release)).collect())
    }

    /// The validator for the object's group and kind, if there is a CRD for them.
    pub fn validator(&self, object: &Value) -> Option<&Validator<'_>> {
        let (group, kind) = (group_of(object), object["kind"].as_str()?);
        self.0.iter().rfind(|found| {
            let spec = &found.crd().spec;
            spec.names.kind == kind && spec.group == group
        })
    }

    /// The verdict, with findings that name the object, file and line. Nothing for an unknown kind.
    pub fn judge(&self, object: Object, file: &Path, old: Option<&Value>) -> Option<Verdict> {
        let validator = self.validator(object.value)?;
        Some(validator.judge(object.value, old).located(object, file))
    }

    /// For an object of an unknown kind: a finding, if it seems meant for one of these CRDs.
    pub fn near_miss(&self, object: Object, file: &Path) -> Option<Finding> {
        let (group, kind) = (group_of(object.value), object.kind());
        let is_near =
            |found: &str, known: &str| found == known || closest(found, [known]).is_some();
        let (spec, key) =
            self.0.iter().map(|validator| &validator.crd().spec).find_map(|spec| {
                if spec.group == group && (kind.is_empty() || is_near(kind, &spec.names.kind)) {
                    return Some((spec, "kind"));
                }
                let lacks_group =
                    object.api_version().is_empty() || object.api_version() == spec.group;
                (spec.names.kind == kind && (lacks_group || is_near(group, &spec.group)))
                    .then_some((spec, "apiVersion"))
            })?;
        let finding = if object.value[key].is_string() {
            let message = format!("{kind} of {} has no CRD here", object.api_version());
            let help = format!("did you mean {} of {}/VERSION?", spec.names.kind, spec.group);
            Finding::new(&OBJECT_KIND_MISSPELLED, message).help(help)
        } else {
            Finding::new(&METADATA_INVALID, format!("`{key}` is missing")).help("add it")
        };
        Some(locate(finding.path(FieldPath::root().key(key)), object, file))
    }
}

impl Verdict {
    /// Places the findings in the file that holds the judged object.
    pub fn located(mut self, object: Object, file: &Path) -> Self {
        let is_small = 32 * least_json_bytes(&self.stored) <= ETCD_BYTES;
        let bytes = if is_small { 0 } else { json_bytes(&self.stored) };
        if bytes > ETCD_BYTES && self.findings.iter().all(|one| one.rule != &OBJECT_TOO_LARGE) {
            let message = format!("the object is {bytes} bytes; etcd stores at most {ETCD_BYTES}");
            self.findings.push(Finding::new(&OBJECT_TOO_LARGE, message).help("split it"));
        }
        self.findings = self.findings.into_iter().map(|one| locate(one, object, file)).collect();
        self.findings.sort_by_key(|finding| finding.line);
        self
    }
}

fn locate(mut finding: Finding, object: Object, file: &Path) -> Finding {
    let metadata = &object.value["metadata"];
    let parts = [&object.value["kind"], &metadata["namespace"], &metadata["name"]];
    let name = parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/");
    if !name.is_empty() {
        finding.message = format!("{name}: {}", finding.message);
    }
    let line = finding.path.as_ref().map_or(object.layout.line, |path| object.line_of(path));
    finding.file(file).line(line).with("object", name)
}

pub fn group_of(object: &Value) -> &str {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    split_api_version(api_version).0
}
