//! What the tool needs of k8s-openapi's schemas. It is committed, which spares every build of the
//! tool a second copy of that crate.

use schemars::SchemaGenerator;
use serde_json::{Map, Value};

/// The name and text of each file.
pub fn files() -> [(&'static str, String); 3] {
    let definitions = definitions();
    let type_meta = &definitions["io.k8s.api.core.v1.Pod"]["properties"];
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| with_line_breaks(&type_meta[key]));
    let lines = without_descriptions().map(|(name, schema)| format!("{name}\t{schema}\n"));
    [("api_version.txt", api_version), ("kind.txt", kind), ("definitions.tsv", lines.collect())]
}

pub fn without_descriptions() -> impl Iterator<Item = (String, Value)> {
    definitions().into_iter().map(|(name, mut schema)| {
        drop_descriptions(&mut schema);
        (name, schema)
    })
}

/// Every type of k8s-openapi. Those named here contain all the others.
fn definitions() -> Map<String, Value> {
    let mut generator = SchemaGenerator::default();
    macro_rules! add {
        ($($($module:ident)::+ [$($name:ident),+])+) => {$({
            use k8s_openapi::$($module)::+ as module;
            $(generator.subschema_for::<module::$name>();)+
        })+};
    }
    add! {
        api::admissionregistration::v1 [
            MutatingWebhookConfiguration, ValidatingAdmissionPolicy,
            ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration
        ]
        api::admissionregistration::v1alpha1 [MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding]
        api::admissionregistration::v1beta1 [MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding]
        api::apiserverinternal::v1alpha1 [StorageVersion]
        api::apps::v1 [ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet]
        api::authentication::v1 [SelfSubjectReview, TokenRequest, TokenReview]
        api::authorization::v1 [
            LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview,
            SubjectAccessReview
        ]
        api::autoscaling::v1 [HorizontalPodAutoscaler, Scale]
        api::autoscaling::v2 [HorizontalPodAutoscaler]
        api::batch::v1 [CronJob, Job]
        api::certificates::v1 [CertificateSigningRequest]
        api::certificates::v1alpha1 [ClusterTrustBundle, PodCertificateRequest]
        api::certificates::v1beta1 [ClusterTrustBundle]
        api::coordination::v1 [Lease]
        api::coordination::v1alpha2 [LeaseCandidate]
        api::coordination::v1beta1 [LeaseCandidate]
        api::core::v1 [
            Binding, ComponentStatus, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node,
            PersistentVolume, Pod, PodTemplate, ReplicationController, ResourceQuota, Secret,
            Service, ServiceAccount
        ]
        api::discovery::v1 [EndpointSlice]
        api::events::v1 [Event]
        api::flowcontrol::v1 [FlowSchema, PriorityLevelConfiguration]
        api::networking::v1 [IPAddress, Ingress, IngressClass, NetworkPolicy, ServiceCIDR]
        api::networking::v1beta1 [IPAddress, ServiceCIDR]
        api::node::v1 [RuntimeClass]
        api::policy::v1 [Eviction, PodDisruptionBudget]
        api::rbac::v1 [ClusterRole, ClusterRoleBinding, Role, RoleBinding]
        api::resource::v1 [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]
        api::resource::v1alpha3 [DeviceTaintRule]
        api::resource::v1beta1 [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]
        api::resource::v1beta2 [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]
        api::scheduling::v1 [PriorityClass]
        api::storage::v1 [
            CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment,
            VolumeAttributesClass
        ]
        api::storage::v1alpha1 [VolumeAttributesClass]
        api::storage::v1beta1 [VolumeAttributesClass]
        api::storagemigration::v1alpha1 [StorageVersionMigration]
        apiextensions_apiserver::pkg::apis::apiextensions::v1 [CustomResourceDefinition]
        apimachinery::pkg::apis::meta::v1 [APIGroupList, APIResourceList, APIVersions, Patch, Status]
        apimachinery::pkg::version [Info]
        kube_aggregator::pkg::apis::apiregistration::v1 [APIService]
    }
    generator.take_definitions(false)
}

/// The Go comments of `apiVersion` and `kind` break after each sentence and after ", and".
fn with_line_breaks(field: &Value) -> String {
    let text = field["description"].as_str().expect("k8s-openapi describes TypeMeta's fields");
    text.replace(". ", ".\n").replace(", and ", ", and\n")
}

pub fn drop_descriptions(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema {
        match value.as_object_mut() {
            Some(fields) if keyword == "properties" => {
                fields.values_mut().for_each(drop_descriptions);
            }
            _ => drop_descriptions(value),
        }
    }
}

#[test]
fn the_committed_files_are_current() {
    for (name, text) in files() {
        let committed = std::fs::read_to_string(crate::destination(name)).unwrap();
        assert!(committed == text, "{name} is stale; run `make kubernetes-facts`");
    }
}
