//! The objects that a chart renders, against the schemas of their kinds.

use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::apiserver::validate::rules::FIELD_UNKNOWN;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::built_in;
use super::workload::Manifest;

/// The CRDs that a cluster has once the chart is installed.
pub struct Resources(Catalog);

impl Resources {
    pub fn new(crds: impl IntoIterator<Item = Crd>, kube: KubeVersion) -> Self {
        Self(Catalog::new(crds, kube))
    }

    /// What the server would say to a custom resource; nothing for other kinds.
    pub fn judge(&self, manifest: &Manifest) -> Vec<Finding> {
        let verdict = self
            .0
            .validator(&manifest.value)
            .map(|validator| validator.judge(&manifest.value, None));
        let findings = verdict.into_iter().flat_map(|verdict| verdict.findings);
        findings
            .map(|finding| {
                manifest.about(Finding {
                    message: format!("{manifest}: {}", finding.message),
                    ..finding
                })
            })
            .collect()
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
        let Some(validator) = self.0.validator(&manifest.value) else {
            return built_in::schema_of(manifest).cloned();
        };
        let (_, version) = split_api_version(manifest.api_version());
        serde_json::to_value(validator.crd().version(version)?.root()?).ok()
    }
}
