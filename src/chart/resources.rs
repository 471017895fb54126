//! The CRDs and custom resources that a chart renders.

use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::apiserver::validate::rules::FIELD_UNKNOWN;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{CRD_KIND, Crd, split_api_version};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::rules::CHART_CRD_STALE;
use super::workload::Manifest;
use crate::generate::drift;

/// The CRDs that a cluster has once the chart is installed.
pub struct Resources(Catalog);

impl Resources {
    /// Reports each CRD of the chart that differs from its `fresh` namesake.
    pub fn new(
        manifests: &[Manifest],
        fresh: &[Crd],
        kube: KubeVersion,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut installed = fresh.to_vec();
        for manifest in manifests.iter().filter(|manifest| manifest.kind() == CRD_KIND) {
            // One that does not decode is for `lint` to explain.
            let Ok(own) = Crd::from_value(&manifest.value) else { continue };
            findings.extend(
                fresh
                    .iter()
                    .find(|crd| crd.name() == own.name())
                    .and_then(|fresh| stale(manifest, &own, fresh)),
            );
            installed.push(own);
        }
        Self(Catalog::new(installed, kube))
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

    pub fn schema_of(&self, manifest: &Manifest) -> Option<Value> {
        let (_, version) = split_api_version(manifest.api_version());
        serde_json::to_value(self.0.validator(&manifest.value)?.crd().version(version)?.root()?)
            .ok()
    }
}

fn stale(manifest: &Manifest, own: &Crd, fresh: &Crd) -> Option<Finding> {
    // A chart adds labels and annotations of its own, as a `template` output does.
    let mut own = own.clone();
    own.metadata.labels.retain(|key, _| fresh.metadata.labels.contains_key(key));
    own.metadata.annotations.retain(|key, _| fresh.metadata.annotations.contains_key(key));
    let changes = drift::Changes::between(std::slice::from_ref(&own), std::slice::from_ref(fresh))?;
    let finding =
        Finding::new(&CHART_CRD_STALE, format!("the chart's copy of {} is stale", own.name()));
    let help = "list this file's directory under `outputs`, and run `crdsmith generate`";
    Some(changes.attach(finding.file(&manifest.template).help(help)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chart_may_add_labels_and_annotations_but_not_lack_them() {
        let manifest = Manifest { value: Value::Null, template: "crd.yaml".into() };
        let plain = Crd::default();
        let mut marked = plain.clone();
        marked.metadata.labels.insert("release".into(), "a".into());
        marked.metadata.annotations.insert("helm.sh/resource-policy".into(), "keep".into());
        assert!(stale(&manifest, &marked, &plain).is_none());
        assert!(stale(&manifest, &plain, &marked).is_some());
    }
}
