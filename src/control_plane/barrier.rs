//! Waiting until a changed CRD is in force, which the API server does not report.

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
}
