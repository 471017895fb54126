//! Waiting until a changed CRD or admission policy is in force, which the API server does not report.

use std::sync::PoisonError;

use anyhow::Result;
use serde_json::json;

use super::{CRDS, ControlPlane, wait_until};

impl ControlPlane {
    /// Returns once every CRD change made so far is in force.
    ///
    /// The server takes up CRD changes in order, so this changes a default in a CRD of its own, and
    /// waits to see that.
    pub fn wait_for_crd_changes(&self) -> Result<()> {
        let mut turn = self.barrier_turn.lock().unwrap_or_else(PoisonError::into_inner);
        *turn += 1;
        let schema = json!({"type": "object", "properties": {
            "turn": {"type": "integer", "default": *turn},
        }});
        let name = "barriers.tests.example.com";
        let barrier = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {
                "group": "tests.example.com",
                "names": {"kind": "Barrier", "plural": "barriers"},
                "scope": "Cluster",
                "versions": [{
                    "name": "v1", "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        });
        self.api.apply(&format!("{CRDS}/{name}"), &barrier)?.accepted("apply a CRD")?;
        let path = "/apis/tests.example.com/v1/barriers/probe?dryRun=All";
        let probe = json!({
            "apiVersion": "tests.example.com/v1", "kind": "Barrier", "metadata": {"name": "probe"},
        });
        wait_until("CRD changes are in force", || {
            Ok(self.api.apply(path, &probe)?.body["turn"] == *turn)
        })
    }

    /// The same for admission policies, with a policy of its own that refuses one name.
    pub fn wait_for_policy_changes(&self) -> Result<()> {
        let mut turn = self.barrier_turn.lock().unwrap_or_else(PoisonError::into_inner);
        *turn += 1;
        let (name, api_version) = (format!("barrier-{turn}"), "admissionregistration.k8s.io/v1");
        let rule = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["namespaces"], "resourceNames": [name],
        });
        let policy = json!({
            "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        let named = json!({"name": name});
        for (plural, spec) in [("policies", policy), ("policybindings", binding)] {
            let path = format!("/apis/{api_version}/validatingadmission{plural}");
            let created = self.api.post(&path, &json!({"metadata": named, "spec": spec}))?;
            created.accepted("create an admission policy")?;
        }
        wait_until("admission policies are in force", || {
            let probe =
                self.api.post("/api/v1/namespaces?dryRun=All", &json!({"metadata": named}))?;
            Ok(!probe.is_success())
        })
    }
}
