//! One installation of an operator whose Widget goes through five releases.

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use crdsmith_operator::{Error, Operator};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::server::{CRDS, Server, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Release {
    First = 1,
    /// Adds `spec.color`.
    Colored,
    /// Also serves v2, where `spec.pod.tolerations` is `spec.tolerations`.
    Served,
    Stored,
    Dropped,
}

/// A test's own API group, namespace and user, which all have its name.
pub struct Site {
    pub server: &'static Server,
    pub name: &'static str,
    /// Each request's method and path, with the status of its answer.
    requests: Arc<Mutex<Vec<(String, u16)>>>,
    interruption: Arc<Mutex<Option<Interruption>>>,
}

/// What happens before the next request with this method.
type Interruption = (&'static str, Box<dyn FnOnce() + Send>);

/// Dropping it kills it, wherever it is.
pub struct Replica {
    pub runtime: Runtime,
    pub address: SocketAddr,
}

impl Site {
    /// With the rights that the reference page lists.
    pub fn new(name: &'static str) -> Self {
        let site = Self::with_crd_verbs(name, &["get", "watch", "create", "patch", "update"]);
        let rules = json!([
            {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions/status"],
             "resourceNames": [site.crd_name()], "verbs": ["update"]},
            {"apiGroups": [site.group()], "resources": ["widgets"], "verbs": ["get", "list", "update"]},
            {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
            {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [format!("{name}-conversion")],
             "verbs": ["get", "create", "patch", "update"]},
        ]);
        site.grant("upkeep", rules, ("create", "", "events"));
        site
    }

    pub fn with_crd_verbs(name: &'static str, verbs: &[&str]) -> Self {
        let (requests, interruption) = Default::default();
        let site = Self { server: Server::shared(), name, requests, interruption };
        site.server.create_namespace(name);
        let (group, resource) = ("apiextensions.k8s.io", "customresourcedefinitions");
        let rules = json!([{
            "apiGroups": [group], "resources": [resource], "resourceNames": [site.crd_name()], "verbs": verbs,
        }]);
        site.grant("crds", rules, ("get", group, resource));
        site
    }

    /// Waits until the user has one right of these rules.
    fn grant(&self, role: &str, rules: Value, (verb, group, resource): (&str, &str, &str)) {
        let (api, name) = ("/apis/rbac.authorization.k8s.io/v1", format!("{}-{role}", self.name));
        let role = json!({"metadata": {"name": name}, "rules": rules});
        self.server.post(&format!("{api}/clusterroles"), &role).ok();
        let binding = json!({
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "User", "name": self.name}],
        });
        self.server.post(&format!("{api}/clusterrolebindings"), &binding).ok();
        let review = json!({"spec": {"user": self.name, "resourceAttributes": {
            "verb": verb, "group": group, "resource": resource, "name": self.crd_name(),
        }}});
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        wait_until("the role holds", || {
            self.server.post(reviews, &review).ok()["status"]["allowed"] == true
        });
    }

    pub fn group(&self) -> String {
        format!("{}.upkeep.example.com", self.name)
    }

    pub fn crd_name(&self) -> String {
        format!("widgets.{}", self.group())
    }

    pub fn crd_path(&self) -> String {
        format!("{CRDS}/{}", self.crd_name())
    }

    pub fn crd(&self, release: Release) -> Value {
        let object = |properties| json!({"type": "object", "properties": properties});
        let tolerations = json!({"tolerations": {"type": "array", "items": {"type": "string"}}});
        let version = |name: &str, mut spec: Value| {
            spec["size"] = json!({"type": "integer"});
            if release >= Release::Colored {
                spec["color"] = json!({"type": "string", "enum": ["red", "blue"]});
            }
            let schema = object(json!({"spec": object(spec)}));
            let storage = (name == "v2") == (release >= Release::Stored);
            json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": schema}})
        };
        let v1 = (release < Release::Dropped)
            .then(|| version("v1", json!({"pod": object(tolerations.clone())})));
        let v2 = (release >= Release::Served).then(|| version("v2", tolerations.clone()));
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.crd_name()},
            "spec": {
                "group": self.group(),
                "scope": "Namespaced",
                "names": {"kind": "Widget", "plural": "widgets"},
                "versions": v1.into_iter().chain(v2).collect::<Vec<_>>(),
            },
        })
    }

    pub fn migration(&self) -> String {
        format!(
            "version: 1\ntarget: {{group: {}, kind: Widget, version: v1, toVersion: v2}}\nsteps:\n  \
             - move: {{from: spec.pod.tolerations, to: spec.tolerations}}\n",
            self.group()
        )
    }

    /// An operator with no CRDs yet, whose webhook is reached at the replica.
    pub fn bare(&self, replica: &Replica) -> Operator {
        let client = replica.runtime.block_on(async {
            let file = Kubeconfig::read_from(self.server.kubeconfig()).unwrap();
            let mut config =
                kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                    .await
                    .unwrap();
            config.auth_info.impersonate = Some(self.name.into());
            kube::Client::try_from(config).unwrap()
        });
        let (requests, interruption) = (self.requests.clone(), self.interruption.clone());
        let send = move |request: http::Request<Vec<u8>>| {
            let due =
                interruption.lock().unwrap().take_if(|(method, _)| request.method() == *method);
            due.into_iter().for_each(|(_, act)| act());
            let (client, requests) = (client.clone(), requests.clone());
            async move {
                let line = format!("{} {}", request.method(), request.uri());
                let response = client.send(request.map(Into::into)).await?;
                requests.lock().unwrap().push((line, response.status().as_u16()));
                kube::Result::<_>::Ok(response)
            }
        };
        let operator = Operator::new(self.name, "0.1.0", self.name, send);
        operator.listen(replica.address).url(format!("https://{}", replica.address))
    }

    pub fn before_first(&self, method: &'static str, act: impl FnOnce() + Send + 'static) {
        *self.interruption.lock().unwrap() = Some((method, Box::new(act)));
    }

    pub fn operator(&self, replica: &Replica, release: Release) -> Operator {
        let migrations = (release >= Release::Served).then(|| self.migration());
        let operator =
            self.bare(replica).crds([self.crd(release).to_string()]).migrations(migrations);
        operator.release(format!("0.{}.0", release as u8))
    }

    /// Kills the replica, and starts this release in its place.
    pub fn restart(&self, replica: Replica, release: Release) -> Replica {
        let replica = replica.restarted();
        replica.start(self.operator(&replica, release)).unwrap();
        replica
    }

    pub fn start(&self, release: Release) -> Replica {
        self.restart(Replica::new(), release)
    }

    pub fn installed(&self) -> Value {
        self.server.get(&self.crd_path()).ok()
    }

    pub fn wait_for_versions(&self, versions: &[&str], stored: &[&str]) {
        wait_until(&format!("the CRD has {versions:?} and stores {stored:?}"), || {
            let crd = self.installed();
            let names = crd["spec"]["versions"].as_array().unwrap().iter().map(|it| &it["name"]);
            names.eq(versions.iter()) && crd["status"]["storedVersions"] == json!(stored)
        });
    }

    pub fn widgets(&self, version: &str) -> String {
        format!("/apis/{}/{version}/namespaces/{}/widgets", self.group(), self.name)
    }

    /// Applies a Widget as the manager `gitops`.
    pub fn apply(&self, version: &str, name: &str, spec: Value) -> Value {
        let api_version = format!("{}/{version}", self.group());
        let widget = json!({"apiVersion": api_version, "kind": "Widget", "metadata": {"name": name}, "spec": spec});
        self.server.apply(&format!("{}/{name}", self.widgets(version)), "gitops", &widget).ok()
    }

    pub fn apply_tolerating(&self, name: &str) -> Value {
        self.apply("v1", name, json!({"pod": {"tolerations": [name]}}))
    }

    /// Until the server can convert, and then that the Widget has its toleration.
    pub fn assert_tolerates(&self, name: &str) {
        let get = || self.server.get(&format!("{}/{name}", self.widgets("v2")));
        wait_until("the Widget can be read as v2", || get().is_success());
        assert_eq!(get().ok()["spec"]["tolerations"], json!([name]));
    }

    /// The version in which etcd has a Widget.
    pub fn stored_as(&self, name: &str) -> String {
        let key = format!("/registry/{}/widgets/{}/{name}", self.group(), self.name);
        let found = self.server.ask_etcd("range", &json!({"key": BASE64_STANDARD.encode(key)}));
        let bytes = BASE64_STANDARD.decode(found["kvs"][0]["value"].as_str().unwrap()).unwrap();
        let widget: Value = serde_json::from_slice(&bytes).unwrap();
        widget["apiVersion"].as_str().unwrap().split_once('/').unwrap().1.to_owned()
    }

    /// Waits for an Event about the CRD, and gives its message.
    pub fn event(&self, reason: &str) -> String {
        let selector = format!("involvedObject.name={},reason={reason}", self.crd_name());
        let events = || self.server.get(&format!("/api/v1/events?fieldSelector={selector}")).ok();
        wait_until(&format!("there is an Event {reason}"), || events()["items"][0].is_object());
        events()["items"][0]["message"].as_str().unwrap().to_owned()
    }

    /// The requests since the last call, none of which may have been forbidden.
    pub fn take_requests(&self) -> Vec<String> {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        assert!(requests.iter().all(|(_, status)| *status != 403), "{requests:#?}");
        requests.into_iter().map(|(line, _)| line).collect()
    }
}

impl Replica {
    pub fn new() -> Self {
        Self::at(TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
    }

    fn at(address: SocketAddr) -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        Self { runtime: runtime.worker_threads(1).enable_all().build().unwrap(), address }
    }

    pub fn restarted(self) -> Self {
        drop(self.runtime);
        Self::at(self.address)
    }

    pub fn start(&self, operator: Operator) -> Result<(), Error> {
        self.runtime.block_on(operator.start()).map(drop)
    }
}

/// The fields of `spec` in a CRD's first version.
pub fn fields(crd: &mut Value) -> &mut Value {
    &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
}
