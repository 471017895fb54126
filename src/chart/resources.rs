//! The objects that a chart renders, against the schemas of their kinds.

use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::apiserver::validate::rules::FIELD_UNKNOWN;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::workload::Manifest;
use super::{built_in, names, removed, selectors};

/// The CRDs that a cluster has once the chart is installed.
pub struct Resources {
    catalog: Catalog,
    kube: KubeVersion,
}

impl Resources {
    pub fn new(crds: impl IntoIterator<Item = Crd>, kube: KubeVersion) -> Self {
        Self { catalog: Catalog::new(crds, kube), kube }
    }

    /// What the server would say to Helm 3, which creates the object, or to Helm 4, which applies
    /// it server-side. Of a kind without a CRD here, only what is cheap to know.
    pub fn judge(&self, manifest: &Manifest) -> Vec<Finding> {
        let findings = match self.catalog.validator(&manifest.value) {
            Some(validator) => {
                let mut findings = validator.judge(&manifest.value, None).findings;
                let mut applied = validator.judge_apply(&manifest.value, None, false).findings;
                applied.retain(|fault| findings.iter().all(|known| known.path != fault.path));
                for fault in &mut applied {
                    fault.detail = Some("Helm 4 applies it server-side, and fails".into());
                }
                findings.extend(applied);
                findings
            }
            None => [
                Vec::from_iter(
                    removed::unserved(manifest, self.kube)
                        .or_else(|| built_in::misspelling(manifest)),
                ),
                names::faults(manifest, self.kube),
                selectors::faults(manifest),
                built_in::wrong_types(manifest),
                built_in::apply_refusals(manifest, self.kube),
            ]
            .concat(),
        };
        let about = |finding: Finding| {
            manifest
                .about(Finding { message: format!("{manifest}: {}", finding.message), ..finding })
        };
        findings.into_iter().map(about).collect()
    }

    /// What the server would drop of a probe's value. Whether it would accept the value says
    /// nothing about the chart, since the value is made up.
    pub fn pruned(&self, manifest: &Manifest, field: &FieldPath) -> Vec<Finding> {
        let overlaps = |path: &FieldPath| field.covers(path) || path.covers(field);
        let mut findings = self.judge(manifest);
        findings.retain(|finding| {
            finding.rule == &FIELD_UNKNOWN && finding.path.as_ref().is_some_and(overlaps)
        });
        findings
    }

    /// Its references lead to `built_in::ROOT`.
    pub fn schema_of(&self, manifest: &Manifest) -> Option<Value> {
        let Some(validator) = self.catalog.validator(&manifest.value) else {
            return built_in::schema_of(manifest).cloned();
        };
        let (_, version) = split_api_version(manifest.api_version());
        serde_json::to_value(validator.crd().version(version)?.root()?).ok()
    }
}
