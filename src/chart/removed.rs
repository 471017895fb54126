//! The versions of Kubernetes' own kinds that it no longer serves.

use std::path::Path;

use crdsmith_core::apiserver::validate::rules::OBJECT_VERSION_UNSERVED;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::path::FieldPath;

use super::workload::Manifest;

/// The first release without the `apiVersion`, and its kinds. The first row that fits counts. No
/// kinds means all; some versions came back with other kinds.
const REMOVED: &[(u32, &str, &[&str])] = &[
    (22, "extensions/v1beta1", &["Ingress"]),
    (16, "extensions/v1beta1", &[]),
    (16, "apps/v1beta1", &[]),
    (16, "apps/v1beta2", &[]),
    (22, "admissionregistration.k8s.io/v1beta1", WEBHOOKS),
    (22, "apiextensions.k8s.io/v1beta1", &[]),
    (22, "apiregistration.k8s.io/v1beta1", &[]),
    (22, "certificates.k8s.io/v1beta1", &["CertificateSigningRequest"]),
    (22, "coordination.k8s.io/v1beta1", &["Lease"]),
    (22, "networking.k8s.io/v1beta1", &["Ingress", "IngressClass"]),
    (22, "rbac.authorization.k8s.io/v1beta1", &[]),
    (22, "scheduling.k8s.io/v1beta1", &["PriorityClass"]),
    (22, "storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"]),
    (25, "autoscaling/v2beta1", &[]),
    (25, "batch/v1beta1", &[]),
    (25, "discovery.k8s.io/v1beta1", &[]),
    (25, "events.k8s.io/v1beta1", &[]),
    (25, "node.k8s.io/v1beta1", &[]),
    (25, "policy/v1beta1", &[]),
    (26, "autoscaling/v2beta2", &[]),
    (26, "flowcontrol.apiserver.k8s.io/v1beta1", &[]),
    (27, "storage.k8s.io/v1beta1", &["CSIStorageCapacity"]),
    (29, "flowcontrol.apiserver.k8s.io/v1beta2", &[]),
    (32, "flowcontrol.apiserver.k8s.io/v1beta3", &[]),
];
const WEBHOOKS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub fn unserved(manifest: &Manifest, kube: KubeVersion) -> Option<Finding> {
    let &(minor, version, _) = REMOVED.iter().find(|(_, version, kinds)| {
        *version == manifest.api_version() && (kinds.is_empty() || kinds.contains(&manifest.kind()))
    })?;
    if !kube.at_least(minor) {
        return None;
    }
    let message = format!("since 1.{minor}, Kubernetes does not serve this kind as {version}");
    let finding = Finding::new(&OBJECT_VERSION_UNSERVED, message)
        .path(FieldPath::root().key("apiVersion"))
        .help("render the version that replaced it, or leave the object out");
    Some(match may_ask_the_cluster(&manifest.template) {
        true => finding.level(Level::Warning).detail(
            "the chart may choose by `.Capabilities.APIVersions`; `crdsmith rehearse` shows that",
        ),
        false => finding,
    })
}

/// Without a cluster, helm's list of APIs has the removed versions, and no kinds.
fn may_ask_the_cluster(template: &Path) -> bool {
    let read = |file: &Path| std::fs::read_to_string(file).ok();
    let asks = |text: String| text.contains("Capabilities.APIVersions");
    let chart = template.ancestors().find(|it| it.ends_with("templates")).and_then(Path::parent);
    let Some(chart) = chart else { return false };
    let files = ignore::WalkBuilder::new(chart).standard_filters(false).build().flatten();
    let mut helpers = files.filter(|it| it.file_name().to_string_lossy().starts_with('_'));
    // A template that cannot be read is in an archive.
    read(template).is_none_or(asks) || helpers.any(|it| read(it.path()).is_some_and(asks))
}
