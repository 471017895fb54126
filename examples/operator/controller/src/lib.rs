//! Runs a Deployment for each K8sGPT, and for each override of an OpenStack.
//!
//! Nothing here knows that a field has moved. main.rs has all that concerns upgrades.

mod deployment;
mod k8sgpt;
mod openstack;

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use kube::runtime::controller::Action;

const MANAGER: &str = "example-operator";

/// Reconciles until SIGTERM. `openstack_version` is the API version in which OpenStacks are read.
pub async fn run(client: Client, openstack_version: &str) {
    tokio::join!(k8sgpt::run(client.clone()), openstack::run(client, openstack_version));
}

fn retry<K, C>(_: Arc<K>, _: &kube::Error, _: Arc<C>) -> Action {
    Action::requeue(Duration::from_secs(5))
}

async fn log_failure<T, E: std::error::Error>(outcome: Result<T, E>) {
    if let Err(error) = outcome {
        tracing::warn!(cause = error.source().map(ToString::to_string), "{error}");
    }
}
