//! `core.k8sgpt.ai/v1alpha1`.

mod ai;
mod services;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    PodSecurityContext, ResourceRequirements, SecurityContext, Toleration,
};
use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::ai::*;
pub use self::services::*;

/// What to analyse, which model explains the results, and how the analyser runs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "core.k8sgpt.ai", version = "v1alpha1", kind = "K8sGPT", namespaced)]
#[kube(
    doc = "Runs an analyser that finds a cluster's problems and has a language model explain them."
)]
#[kube(status = "K8sGPTStatus", derive = "PartialEq", crates(kube_core = "::kube_core"))]
#[serde(rename_all = "camelCase")]
pub struct K8sGPTSpec {
    /// The model that explains what the analysers find.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ai: Option<Ai>,
    /// When the cluster is analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Analysis>,
    /// The analysers to run, such as `Pod` or `Ingress`. Empty means the usual ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// Analysers that run as services of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub custom_analyzers: Vec<CustomAnalyzer>,
    /// Analyse only this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_namespace: Option<String>,
    /// The kubeconfig of the cluster to analyse, if that is not the one the analyser runs in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubeconfig: Option<SecretKey>,
    /// Other tools whose results are included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrations: Option<Integrations>,
    /// Where results are announced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sink: Option<Sink>,
    /// Ask the model again even about a result that it has explained before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_cache: Option<bool>,
    /// Keeps the model's explanations outside the pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_cache: Option<RemoteCache>,
    /// Settings for particular platforms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_options: Option<ExtraOptions>,
    /// The analyser's image, without a tag.
    /// +kubebuilder:default="ghcr.io/k8sgpt-ai/k8sgpt"
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The tag of the analyser's image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// When the image is pulled: `Always`, `IfNotPresent` or `Never`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_pull_policy: Option<String>,
    /// Secrets with credentials for pulling the image.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<SecretName>,
    /// The CPU and memory that the analyser requests and may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
    /// The security settings of the analyser's pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub security_context: Option<PodSecurityContext>,
    /// The security settings of the analyser's container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_security_context: Option<SecurityContext>,
    /// Labels added to the analyser's pod.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_labels: BTreeMap<String, String>,
    /// Annotations added to the analyser's pod.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_annotations: BTreeMap<String, String>,
    /// Labels that a node must have to run the analyser's pod.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// Taints that the analyser's pod tolerates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
}

/// The analyser reports through objects of its own, so this has no fields.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct K8sGPTStatus {}

/// The schedule of the analysis.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Analysis {
    /// The time between two runs, such as `30s`, `5m` or `1h`.
    /// +kubebuilder:validation:Pattern=`^[0-9]+[smh]$`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<String>,
}

/// A Secret in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretName {
    /// The Secret's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// One value of a Secret in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretKey {
    /// The Secret's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The value's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}
