//! `operator.openstack.org/v1beta1`.

use k8s_openapi::api::core::v1::{ResourceRequirements, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Installs the operators of OpenStack's services.
///
/// +groupName=operator.openstack.org
/// +kubebuilder:subresource:status
/// +kubebuilder:printcolumn:name="Deployed Operator Count",type=integer,JSONPath=".status.deployedOperatorCount"
/// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.conditions[0].status",description="Status"
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenStack {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default)]
    pub metadata: ObjectMeta,
    /// What should be installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<OpenStackSpec>,
    /// What is installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<OpenStackStatus>,
}

/// How the installation differs from the default one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenStackSpec {
    /// Settings for single operators. One that is not listed keeps its defaults.
    /// +listType=map
    /// +listMapKey=name
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operator_overrides: Vec<OperatorSpec>,
}

/// The settings of one service's operator.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperatorSpec {
    /// The operator that these settings are for.
    /// +kubebuilder:validation:MinLength=1
    pub name: OperatorName,
    /// How many pods run. 0 turns the operator off.
    /// +kubebuilder:validation:Minimum=0
    /// +kubebuilder:validation:Maximum=1
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Settings of the operator's manager container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_manager: Option<ContainerSpec>,
    /// Tolerations of the operator's pod. Each replaces the defaults that have its key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
}

/// The settings of one container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ContainerSpec {
    /// The CPU and memory that it requests and may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
}

/// An operator that can be installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OperatorName {
    Openstack,
    Barbican,
    Cinder,
    Designate,
    Glance,
    Heat,
    Horizon,
    Infra,
    Ironic,
    Keystone,
    Manila,
    Mariadb,
    Neutron,
    Nova,
    Octavia,
    OpenstackBaremetal,
    Ovn,
    Placement,
    RabbitmqCluster,
    Swift,
    Telemetry,
    Test,
}

/// How far the installation has come.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenStackStatus {
    /// The state of each part of the installation, overall readiness first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The image that the installation was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_image: Option<String>,
    /// How many operators are running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployed_operator_count: Option<isize>,
    /// How many operators are turned off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_operator_count: Option<isize>,
    /// How many operators should be running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled_operator_count: Option<isize>,
    /// How many operators there are, on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_operator_count: Option<isize>,
    /// The generation of the spec that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// One aspect of the installation's state. Unlike Kubernetes' own condition, it has a severity.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as `Ready`.
    pub r#type: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// How much it matters that the status is `False`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    /// When the status last changed.
    pub last_transition_time: Time,
    /// Why it changed, as one word for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why it changed, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}
