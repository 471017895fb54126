//! Installs, upgrades and rolls back as users do: with helm, and by applying CRDs.
//!
//! Each inner error is what helm or the server said.

use std::process::Command;

use anyhow::Result;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_core::secret;
use serde_json::{Value, json};

use super::cluster::{Cluster, collection_path, object_path, stored_versions};
use super::release::Release;
use super::surroundings;
use crate::control_plane::CRDS;
use crate::{chart, helm};

pub type Outcome = Result<Result<(), String>>;

/// Returns early with a refusal.
macro_rules! unless_refused {
    ($outcome:expr) => {
        if let Err(said) = $outcome? {
            return Ok(Err(said));
        }
    };
}

impl Cluster {
    /// Installs `release`, or upgrades to it.
    pub fn install(&mut self, release: &Release) -> Outcome {
        surroundings::provide(self, release)?;
        unless_refused!(self.apply_crds(release, &release.applied_crds));
        for chart in &release.charts {
            // The chart may hold objects that need conversion.
            unless_refused!(self.conversion.convert_by(release, release.crds.iter()));
            let mut upgrade = helm::command();
            upgrade.args(["upgrade", "--install", "--create-namespace"]);
            let _values = chart.rendering.pass_to(&mut upgrade)?;
            unless_refused!(self.helm(&mut upgrade, chart));
            unless_refused!(self.settle(release));
            if chart.manifests.iter().any(|it| it.kind() == "ValidatingAdmissionPolicyBinding") {
                self.plane.wait_for_policy_changes()?;
            }
        }
        Ok(Ok(()))
    }

    /// Goes back to `previous`, which was the last release but one.
    pub fn roll_back(&mut self, previous: &Release) -> Outcome {
        for chart in previous.charts.iter().rev() {
            let (mut rollback, rendering) = (helm::command(), &chart.rendering);
            rollback.args(["rollback", "--namespace", rendering.namespace()]);
            unless_refused!(self.helm(rollback.args(["--", rendering.release()]), chart));
        }
        // An operator that keeps its CRDs up leaves newer ones alone.
        let crds = if previous.keeps_crds_up { &[] } else { previous.applied_crds.as_slice() };
        unless_refused!(self.apply_crds(previous, crds));
        self.settle(previous)
    }

    fn helm(&self, helm: &mut Command, chart: &chart::Release) -> Outcome {
        self.confine(helm, &self.kubeconfig);
        let said = surroundings::finishing_hooks(self, chart, || helm::run(helm))?;
        Ok(said.map(drop).map_err(|said| {
            // Helm's log lines carry the time, and warnings come before the error.
            let said =
                said.find("Error: ").map_or(said.as_str(), |start| &said[start..]).to_owned();
            chart.manifests.iter().fold(said, |said, it| secret::mask_message(&it.value, said))
        }))
    }

    pub fn apply_crds<'c>(
        &mut self,
        release: &Release,
        crds: impl IntoIterator<Item = &'c Crd>,
    ) -> Outcome {
        let mut is_changed = false;
        for crd in crds {
            let manifest = Crd { status: None, ..crd.clone() }.to_value();
            // Helm 4's install applies `crds/` so, and a later helm command then meets no conflict.
            let manager = if release.applied_crds.contains(crd) { "kubectl" } else { "helm" };
            let answer =
                self.api().apply_as(manager, &format!("{CRDS}/{}", crd.name()), &manifest)?;
            if !answer.is_success() {
                return Ok(Err(answer.message().to_owned()));
            }
            is_changed = true;
        }
        if is_changed { self.settle(release) } else { Ok(Ok(())) }
    }

    /// The CRDs in the `crds/` of `release` that the cluster lacks, or has in another form.
    pub fn outdated<'r>(&self, release: &'r Release) -> Vec<&'r Crd> {
        let is_outdated = |crd: &&Crd| {
            self.crds.get(crd.name()).is_none_or(|it| it.spec.versions != crd.spec.versions)
        };
        let is_upgraded = |crd: &&Crd| {
            release.applied_crds.contains(crd)
                || release.manifests().any(|(_, it)| it.name() == crd.name() && it.is_in_release())
        };
        release.crds.iter().filter(is_outdated).filter(|crd| !is_upgraded(crd)).collect()
    }

    /// The versions and fields of `crd` that the installed one does not serve.
    pub fn lacks(&self, crd: &Crd) -> Vec<String> {
        let Some(installed) = self.crds.get(crd.name()) else {
            return vec![format!("the kind {}", crd.spec.names.kind)];
        };
        let mut lacking = Vec::new();
        for version in crd.spec.versions.iter().filter(|version| version.served) {
            let Some(old) = installed.version(&version.name).filter(|it| it.served) else {
                lacking.push(format!("the version {}", version.name));
                continue;
            };
            let Some((root, old)) = version.root().zip(old.root()) else { continue };
            root.walk(&mut |path: &FieldPath, _| {
                let parent = path.parent().and_then(|parent| old.at(&parent));
                if parent.is_some_and(|it| !it.preserves_unknown_fields()) && old.at(path).is_none()
                {
                    lacking.push(format!("`{path}`"));
                }
            });
        }
        lacking.sort();
        lacking.dedup();
        lacking
    }

    /// Does what crdsmith-operator would: writes every object again, and trims `storedVersions`.
    pub fn migrate_storage(&mut self, release: &Release) -> Outcome {
        let pending = self.crds.values().filter(|crd| stored_versions(crd).len() > 1);
        for crd in pending.filter(|crd| !self.cannot_convert(crd)) {
            let Some(storage) = crd.storage_version().filter(|it| it.served) else { continue };
            let list = self.api().get(&collection_path(crd, &storage.name, &Value::Null))?;
            if !list.is_success() {
                return Ok(Err(list.message().to_owned()));
            }
            for object in list.body["items"].as_array().into_iter().flatten() {
                let path = object_path(crd, &storage.name, object);
                let answer = self.api().merge_patch(&path, &json!({}))?;
                if !answer.is_success() {
                    return Ok(Err(answer.message().to_owned()));
                }
            }
            let trimmed = json!({"status": {"storedVersions": [storage.name]}});
            let answer = self.api().merge_patch(&format!("{CRDS}/{}/status", crd.name()), &trimmed);
            answer?.accepted("trim storedVersions")?;
        }
        self.settle(release)
    }
}
