//! The names and labels of rendered objects whose CRD is not known, as the API server judges them.

use crdsmith_core::apiserver::go::names::{self, Check};
use crdsmith_core::apiserver::validate::metadata_faults;
use crdsmith_core::apiserver::validate::rules::METADATA_INVALID;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::split_api_version;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Value, json};

use super::values;
use super::workload::Manifest;

pub fn faults(manifest: &Manifest, kube: KubeVersion) -> Vec<Finding> {
    let metadata = FieldPath::root().key("metadata");
    let mut named = vec![(metadata.key("name"), name_check(manifest, kube))];
    let mut labelled = vec![metadata];
    if let Some(pod) = manifest.pod_spec() {
        labelled.extend(pod.parent().filter(|it| !it.is_root()).map(|it| it.key("metadata")));
        for list in ["containers", "initContainers", "volumes"] {
            named.push((pod.key(list).child(Segment::Items).key("name"), names::dns_label));
        }
    }
    let mut findings = Vec::new();
    if ["name", "generateName"].iter().all(|key| manifest.value["metadata"][key].is_null()) {
        let finding = Finding::new(&METADATA_INVALID, "it has no name").path(named[0].0.clone());
        findings.push(finding.help("check the value that names it"));
    }
    for (field, check) in named {
        for (path, name) in field.select(&manifest.value) {
            let Some((name, Err(fault))) = name.as_str().map(|name| (name, check(name))) else {
                continue;
            };
            let message = format!("the name `{name}` {fault}");
            let help = "cut it to size with `trunc` and `trimSuffix \"-\"`, or choose another";
            findings.push(Finding::new(&METADATA_INVALID, message).path(path).help(help));
        }
    }
    for at in labelled {
        findings.extend(label_faults(values::at(&manifest.value, &at), &at));
    }
    findings
}

/// The faults of the namespace, labels and annotations of the `metadata` at `at`.
pub fn label_faults(metadata: &Value, at: &FieldPath) -> Vec<Finding> {
    // A value that is no string is for `value-unquoted` to report.
    let strings = |key: &str| -> Value {
        let entries = metadata[key].as_object().into_iter().flatten();
        entries.map(|(key, value)| (key, value.as_str().unwrap_or_default())).collect()
    };
    let judged = json!({
        "name": "any",
        "namespace": metadata["namespace"].as_str(),
        "labels": strings("labels"),
        "annotations": strings("annotations"),
    });
    let moved = |finding: Finding| {
        let inside = finding.path.iter().flat_map(|path| path.segments().iter().skip(1).cloned());
        let path = at.join(&Vec::from_iter(inside));
        finding.path(path)
    };
    metadata_faults(judged).into_iter().map(moved).collect()
}

fn name_check(manifest: &Manifest, kube: KubeVersion) -> Check {
    match (split_api_version(manifest.api_version()).0, manifest.kind()) {
        ("", "Service") if !kube.at_least(36) => names::dns1035_label,
        ("", "Service" | "Namespace") | ("apps", "StatefulSet") => names::dns_label,
        // A Job's name becomes a label, and a CronJob adds 11 characters to name its Jobs.
        ("batch", "Job") => |name| subdomain_of_at_most(63, name),
        ("batch", "CronJob") => |name| subdomain_of_at_most(52, name),
        ("" | "apps" | "autoscaling" | "admissionregistration.k8s.io", _) => names::dns_subdomain,
        // Such as roles, which may be called `system:auth-delegator`.
        _ => names::path_segment,
    }
}

fn subdomain_of_at_most(limit: usize, name: &str) -> Result<(), String> {
    names::dns_subdomain(name)?;
    if name.len() > limit { Err(format!("is longer than {limit} characters")) } else { Ok(()) }
}
