//! Runs the operator of each service that an OpenStack overrides.

use std::sync::Arc;

use example_api::openstack::v1beta1::{OpenStackSpec, OpenStackStatus, OperatorSpec};
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Container, PodSpec, Toleration};
use kube::api::{ApiResource, GroupVersionKind, Object, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::deployment::{self, Deployments};

type OpenStack = Object<Option<OpenStackSpec>, OpenStackStatus>;

struct Context {
    client: Client,
    kind: ApiResource,
}

// +kubebuilder:rbac:groups=operator.openstack.org,resources=openstacks,verbs=list;watch
pub async fn run(client: Client, version: &str) {
    let kind = GroupVersionKind::gvk("operator.openstack.org", version, "OpenStack");
    let kind = ApiResource::from_gvk(&kind);
    let openstacks = Api::<OpenStack>::all_with(client.clone(), &kind);
    Controller::new_with(openstacks, watcher::Config::default(), kind.clone())
        .owns(Api::<Deployment>::all(client.clone()), deployment::managed())
        .shutdown_on_signal()
        .run(reconcile, crate::retry, Arc::new(Context { client, kind }))
        .for_each(crate::log_failure)
        .await;
}

// +kubebuilder:rbac:groups=operator.openstack.org,resources=openstacks/status,verbs=patch
async fn reconcile(openstack: Arc<OpenStack>, context: Arc<Context>) -> kube::Result<Action> {
    let Context { client, kind } = &*context;
    let deployments = Deployments::of(client, &*openstack, kind);
    let overrides = openstack.spec.as_ref().map_or(&[][..], |spec| &spec.operator_overrides);
    for settings in overrides {
        let service = json!(settings.name);
        let service = service.as_str().expect("the names are text");
        deployments.apply(service, settings.replicas.unwrap_or(1), pod(service, settings)).await?;
    }
    deployments.prune().await?;

    let generation = openstack.metadata.generation;
    if openstack.status.as_ref().and_then(|status| status.observed_generation) != generation {
        let status =
            json!({"observedGeneration": generation, "totalOperatorCount": overrides.len()});
        let patch = Patch::Merge(json!({"status": status}));
        let namespace = openstack.namespace().unwrap_or_default();
        let api = Api::<OpenStack>::namespaced_with(client.clone(), &namespace, kind);
        api.patch_status(&openstack.name_any(), &PatchParams::apply(crate::MANAGER), &patch)
            .await?;
    }
    Ok(Action::await_change())
}

fn pod(service: &str, settings: &OperatorSpec) -> PodSpec {
    let unreachable = Toleration {
        key: Some("node.kubernetes.io/unreachable".into()),
        operator: Some("Exists".into()),
        effect: Some("NoExecute".into()),
        toleration_seconds: Some(120),
        ..Toleration::default()
    };
    let pod = deployment::pod(Container {
        name: "manager".into(),
        image: Some(format!("example.com/{service}-operator:0.2.0")),
        resources: settings.controller_manager.as_ref().and_then(|it| it.resources.clone()),
        ..Container::default()
    });
    PodSpec { tolerations: Some(settings.tolerations_over(&[unreachable])), ..pod }
}
