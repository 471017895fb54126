//! Runs the analyser of each K8sGPT.

use std::sync::Arc;

use example_api::k8sgpt::v1alpha1::K8sGPT;
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Container;
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client};

use crate::deployment::{self, Deployments};

// +kubebuilder:rbac:groups=core.k8sgpt.ai,resources=k8sgpts,verbs=list;watch
pub async fn run(client: Client) {
    Controller::new(Api::<K8sGPT>::all(client.clone()), watcher::Config::default())
        .owns(Api::<Deployment>::all(client.clone()), deployment::managed())
        .shutdown_on_signal()
        .run(reconcile, crate::retry, Arc::new(client))
        .for_each(crate::log_failure)
        .await;
}

async fn reconcile(k8sgpt: Arc<K8sGPT>, client: Arc<Client>) -> kube::Result<Action> {
    let spec = &k8sgpt.spec;
    let tag = spec.version.as_deref().unwrap_or("latest");
    let pod = deployment::pod(Container {
        name: "k8sgpt".into(),
        image: spec.repository.as_ref().map(|repository| format!("{repository}:{tag}")),
        resources: spec.resources.clone(),
        ..Container::default()
    });
    Deployments::of(&client, &*k8sgpt, &()).apply("k8sgpt", 1, spec.schedule(pod)).await?;
    Ok(Action::await_change())
}
