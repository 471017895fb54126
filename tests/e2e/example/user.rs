//! One cluster with the example's chart, and the tolerations that its user has asked for.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::pod::{Pod, free_port};
use super::releases::Release;
use crate::server::{Server, wait_until};
use crate::support::Run;

pub const CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/openstacks.operator.openstack.org";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/ops/deployments";

/// How a manifest spells an override's tolerations.
#[derive(Clone, Copy)]
pub enum Shape {
    OldPath,
    NewPath,
    V1,
}

pub struct User {
    pub replicas: usize,
    pods: Vec<Pod>,
    pub server: Server,
    /// For each managed Deployment, every list of tolerations that it has been asked to have.
    asked: BTreeMap<String, Vec<Value>>,
}

impl User {
    pub fn install(release: Release) -> Self {
        // A server need not idle while the releases are built.
        release.directory();
        let mut user =
            Self { replicas: 1, pods: Vec::new(), server: Server::start(), asked: BTreeMap::new() };
        user.helm_upgrade(release);
        let account = format!("system:serviceaccount:ops:{}", user.account());
        for (verb, resource) in [("create", "events"), ("get", "secrets")] {
            let request = json!({"namespace": "ops", "verb": verb, "resource": resource, "name": "example-conversion"});
            let review = json!({"spec": {"user": account, "resourceAttributes": request}});
            let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            wait_until("the bindings are in force", || {
                user.server.post(reviews, &review).ok()["status"]["allowed"] == true
            });
        }
        user.roll_out(release);
        user
    }

    pub fn upgrade(&mut self, release: Release) {
        self.helm_upgrade(release);
        self.roll_out(release);
    }

    pub fn roll_back_from(&mut self, release: Release) {
        let before = Release::ALL[release as usize - 2];
        Run::of(self.server.helm().args(["rollback", "example", "--namespace=ops"])).exits(0);
        self.ask("example-k8sgpt", tolerations(&before.version()));
        self.roll_out(before);
    }

    /// Each release gives the chart's K8sGPT other tolerations.
    pub fn helm_upgrade(&mut self, release: Release) {
        let (mut helm, wanted) = (self.server.helm(), tolerations(&release.version()));
        helm.args(["upgrade", "example", "--install", "--namespace=ops", "--create-namespace"]);
        helm.arg(release.chart());
        Run::of(helm.arg(format!("--set-json=k8sgpt.tolerations={wanted}"))).exits(0);
        self.ask("example-k8sgpt", wanted);
    }

    /// As in a rolling update, the old pods run until the new ones are ready.
    pub fn roll_out(&mut self, release: Release) {
        let old = self.pods.len();
        self.start(release);
        self.wait_until("the new pods are ready", || self.pods.iter().all(Pod::is_ready));
        self.pods.drain(..old);
        self.wait_for_deployments();
    }

    /// Starts all replicas at once, behind the chart's Service.
    pub fn start(&mut self, release: Release) {
        let service = self.server.get("/api/v1/namespaces/ops/services/example-conversion").ok();
        assert_eq!(service["spec"]["selector"], self.pod_template()["metadata"]["labels"]);
        // Written once, since a replica that has started would read it half rewritten.
        let kubeconfig = self.server.service_account_kubeconfig("ops", &self.account());
        let ports = Vec::from_iter((0..self.replicas).map(|_| free_port()));
        let all: Vec<_> = ports.iter().copied().chain(self.pods.iter().map(|it| it.port)).collect();
        self.server.route_service("ops", "example-conversion", &all);
        self.pods
            .extend(ports.iter().map(|port| Pod::start(&self.server, &kubeconfig, release, *port)));
    }

    pub fn kill(&mut self) {
        self.pods.clear();
    }

    fn pod_template(&self) -> Value {
        let manager = self.server.get(&format!("{DEPLOYMENTS}/example-controller-manager"));
        manager.ok()["spec"]["template"].take()
    }

    fn account(&self) -> String {
        self.pod_template()["spec"]["serviceAccountName"].as_str().unwrap().to_owned()
    }

    pub fn apply(&mut self, name: &str, shape: Shape) {
        self.apply_all(&[name.to_owned()], shape);
    }

    /// Applies OpenStacks as a GitOps tool does, each with tolerations that it has not had.
    pub fn apply_all(&mut self, names: &[String], shape: Shape) {
        for name in names {
            let deployment = format!("{name}-nova");
            let own =
                tolerations(&format!("{name}-{}", self.asked.get(&deployment).map_or(0, Vec::len)));
            let (version, nova) = match shape {
                Shape::OldPath => {
                    ("v1beta1", json!({"name": "nova", "controllerManager": {"tolerations": own}}))
                }
                Shape::NewPath => ("v1beta1", json!({"name": "nova", "tolerations": own})),
                Shape::V1 => ("v1", json!({"name": "nova", "tolerations": own})),
            };
            let manifest = json!({
                "apiVersion": format!("operator.openstack.org/{version}"), "kind": "OpenStack",
                "metadata": {"name": name}, "spec": {"operatorOverrides": [nova]},
            });
            self.server.apply(&format!("{}/{name}", openstacks(version)), "gitops", &manifest).ok();
            let default = json!({
                "key": "node.kubernetes.io/unreachable", "operator": "Exists",
                "effect": "NoExecute", "tolerationSeconds": 120,
            });
            self.ask(&deployment, json!([default, own[0]]));
        }
        self.wait_for_deployments();
    }

    /// Takes the override out of an OpenStack, which takes its Deployment away.
    pub fn remove_override(&mut self, name: &str) {
        let path = format!("{}/{name}", openstacks("v1"));
        self.server.merge_patch(&path, &json!({"spec": null})).ok();
        let deployment = format!("{DEPLOYMENTS}/{name}-nova");
        self.wait_until("the Deployment is gone", || self.server.get(&deployment).status == 404);
        self.asked.remove(&format!("{name}-nova"));
    }

    fn ask(&mut self, deployment: &str, tolerations: Value) {
        self.asked.entry(deployment.to_owned()).or_default().push(tolerations);
    }

    /// A Deployment's generation counts its changes, so it shows any wrong state in between.
    fn wait_for_deployments(&self) {
        let wanted =
            self.asked.iter().map(|(name, all)| (name.clone(), (all.len(), json!(all.last()))));
        let (wanted, mut found) = (BTreeMap::from_iter(wanted), BTreeMap::new());
        self.wait_until("each Deployment has had its changes", || {
            let managed =
                self.server.get(&format!("{DEPLOYMENTS}?labelSelector=example.com/owner"));
            for deployment in managed.ok()["items"].as_array().unwrap() {
                let (metadata, pod) =
                    (&deployment["metadata"], &deployment["spec"]["template"]["spec"]);
                let state =
                    (metadata["generation"].as_u64().unwrap() as usize, pod["tolerations"].clone());
                found.insert(metadata["name"].as_str().unwrap().to_owned(), state);
            }
            wanted.iter().all(|(name, state)| found.get(name).is_some_and(|it| it.0 >= state.0))
        });
        assert_eq!(found, wanted);
    }

    /// Has the running release reconcile every OpenStack, and checks all that has happened so far.
    pub fn assert_reconciled(&self) {
        let [version] = Vec::from_iter(self.stored_versions()).try_into().unwrap();
        let list =
            || self.server.get(&openstacks(&version)).ok()["items"].as_array().unwrap().clone();
        for openstack in list() {
            let name = openstack["metadata"]["name"].as_str().unwrap();
            let status = format!("{}/{name}/status", openstacks(&version));
            self.server.merge_patch(&status, &json!({"status": {"observedGeneration": null}})).ok();
        }
        self.wait_until("every OpenStack is reconciled", || {
            list()
                .iter()
                .all(|it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
        });
        self.wait_for_deployments();

        let requests = self.server.plane.service_account_requests();
        let with_code =
            |code: u16| requests.iter().filter(move |it| it["responseStatus"]["code"] == code);
        assert!(with_code(200).count() > 0);
        assert_eq!(Vec::from_iter(with_code(403)), [&Value::Null; 0]);
    }

    /// Waits for the background work, and checks that etcd agrees with the CRD.
    pub fn wait_for_versions(&self, versions: &[&str], stored: &str) {
        self.wait_until(&format!("the CRD has {versions:?} and stores {stored}"), || {
            let crd = self.server.get(CRD).ok();
            let names = crd["spec"]["versions"].as_array().unwrap().iter().map(|it| &it["name"]);
            names.eq(versions.iter()) && crd["status"]["storedVersions"] == json!([stored])
        });
        assert_eq!(Vec::from_iter(self.stored_versions()), [stored]);
        self.server.wait_for_crd_changes();
    }

    /// The versions in which etcd has OpenStacks.
    pub fn stored_versions(&self) -> BTreeSet<String> {
        let key = |end| {
            BASE64_STANDARD.encode(format!("/registry/operator.openstack.org/openstacks{end}"))
        };
        let found = self.server.ask_etcd("range", &json!({"key": key('/'), "range_end": key('0')}));
        let version = |entry: &Value| {
            let bytes = BASE64_STANDARD.decode(entry["value"].as_str().unwrap()).unwrap();
            let object: Value = serde_json::from_slice(&bytes).unwrap();
            object["apiVersion"].as_str().unwrap().split_once('/').unwrap().1.to_owned()
        };
        found["kvs"].as_array().unwrap().iter().map(version).collect()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut ready: impl FnMut() -> bool) {
        wait_until(what, || {
            self.pods.iter().for_each(Pod::assert_running);
            ready()
        });
    }
}

fn tolerations(value: &str) -> Value {
    json!([{"key": "dedicated", "value": value, "effect": "NoSchedule"}])
}

fn openstacks(version: &str) -> String {
    format!("/apis/operator.openstack.org/{version}/namespaces/ops/openstacks")
}
