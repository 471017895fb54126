//! The values of the chart in examples/operator.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Values of the example operator's chart.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// Labels that a node must have to run any of the chart's pods.
    #[serde(default)]
    pub node_selector: BTreeMap<String, String>,
    pub controller_manager: ControllerManager,
    pub agent: Agent,
    pub k8sgpt: Analyzer,
}

/// The operator's Deployment.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ControllerManager {
    /// The operator's image.
    pub image: String,
    /// How many operator pods run.
    /// +kubebuilder:validation:Minimum=0
    pub replicas: i32,
    /// Taints that the operator's pods tolerate.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
}

/// The DaemonSet that runs on every node.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The agent's image.
    pub image: String,
    pub pod: AgentPod,
}

/// Settings of the agent's pods.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AgentPod {
    /// Taints that the agent tolerates. A string tolerates every taint with that key.
    #[serde(default)]
    pub tolerations: Vec<KeyOrToleration>,
}

/// A toleration, or just its key.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(untagged)]
pub enum KeyOrToleration {
    Key(String),
    Toleration(Toleration),
}

/// The K8sGPT resource.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Analyzer {
    /// Taints that the analyzer's pod tolerates.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
}
