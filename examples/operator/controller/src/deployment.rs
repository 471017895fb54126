//! The Deployments that the operator manages.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Container, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

use crate::MANAGER;

/// The label that holds the uid of a Deployment's owner.
const OWNER: &str = "example.com/owner";
/// The label that holds the generation of the owner from which it was made.
const GENERATION: &str = "example.com/owner-generation";

/// The Deployments of one object.
pub struct Deployments {
    api: Api<Deployment>,
    owner: OwnerReference,
    generation: i64,
}

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=list;watch
pub fn managed() -> watcher::Config {
    watcher::Config::default().labels(OWNER)
}

pub fn pod(container: Container) -> PodSpec {
    PodSpec { containers: vec![container], ..PodSpec::default() }
}

impl Deployments {
    pub fn of<K: Resource>(client: &Client, owner: &K, kind: &K::DynamicType) -> Self {
        let namespace = owner.meta().namespace.as_deref().expect("both kinds are namespaced");
        Self {
            api: Api::namespaced(client.clone(), namespace),
            owner: owner.controller_owner_ref(kind).expect("a stored object has a name and a uid"),
            generation: owner.meta().generation.unwrap_or_default(),
        }
    }

    /// Replicas need no leader: one that has not yet seen the owner's last edit changes nothing.
    // +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;create;patch
    pub async fn apply(&self, component: &str, replicas: i32, pod: PodSpec) -> kube::Result<()> {
        let name = format!("{}-{component}", self.owner.name);
        let found = self.api.get_opt(&name).await?.unwrap_or_default();
        let made_from = found.labels().get(GENERATION).and_then(|number| number.parse().ok());
        if found.labels().get(OWNER) == Some(&self.owner.uid) && made_from > Some(self.generation) {
            return Ok(());
        }
        let selector = json!({OWNER: self.owner.uid, "app.kubernetes.io/component": component});
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {
                "name": name,
                "resourceVersion": found.resource_version(),
                "labels": {OWNER: self.owner.uid, GENERATION: self.generation.to_string()},
                "ownerReferences": [self.owner],
            },
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": selector},
                "template": {"metadata": {"labels": selector}, "spec": pod},
            },
        });
        let params = PatchParams::apply(MANAGER).force();
        self.api.patch(&name, &params, &Patch::Apply(deployment)).await.map(drop)
    }

    /// Deletes those that were last applied for an earlier generation of the owner.
    // +kubebuilder:rbac:groups=apps,resources=deployments,verbs=deletecollection
    pub async fn prune(&self) -> kube::Result<()> {
        if self.generation == 1 {
            return Ok(());
        }
        let selector = format!("{OWNER}={},{GENERATION}<{}", self.owner.uid, self.generation);
        let left_over = ListParams::default().labels(&selector);
        self.api.delete_collection(&DeleteParams::default(), &left_over).await.map(drop)
    }
}
