//! A kube-rs watcher on the new types, while a migration goes through its stages.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::TryStreamExt;
use kube::api::{Api, Patch, PatchParams, PostParams, WatchEvent};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use kube::{Resource, ResourceExt};
use pretty_assertions::assert_eq;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::fleet::{Fleets, MIGRATE, Reports, managers, object_of, strings};
use crate::server::{Server, wait_until};

/// What a watcher has seen: for each object and resourceVersion, one of its values.
type Seen = BTreeMap<(String, String), Value>;

/// A client that reads through the open migrations of these generated CRDs.
pub fn connect(server: &Server, crds: &[String]) -> (Runtime, kube::Client) {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
    let client = runtime.block_on(async {
        let kubeconfig = Kubeconfig::read_from(server.kubeconfig()).unwrap();
        let config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.unwrap();
        config.proxy_url = None;
        crdsmith_core::migrating_client!(kube::Client::try_from(config).unwrap(), crds).unwrap()
    });
    (runtime, client)
}

pub struct Watcher {
    runtime: Runtime,
    client: kube::Client,
    seen: Arc<Mutex<Result<Seen, String>>>,
}

impl Watcher {
    /// Watches a kind in all namespaces, and notes what `value` makes of each state of an object.
    pub fn start<K>(server: &Server, crds: &[String], value: fn(&K) -> Value) -> Self
    where
        K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
    {
        let (runtime, client) = connect(server, crds);
        let seen = Arc::new(Mutex::new(Ok(Seen::new())));
        let (api, notes) = (Api::<K>::all(client.clone()), seen.clone());
        runtime.spawn(async move {
            let note = |object: K| {
                let key = (object.name_any(), object.resource_version().unwrap());
                notes
                    .lock()
                    .unwrap()
                    .iter_mut()
                    .for_each(|seen| drop(seen.insert(key.clone(), value(&object))));
            };
            // The server ends a watch whenever the CRD changes.
            loop {
                match list_and_watch(&api, &note).await {
                    Err(kube::Error::SerdeError(error)) => {
                        break *notes.lock().unwrap() = Err(error.to_string());
                    }
                    _ => tokio::time::sleep(Duration::from_millis(200)).await,
                }
            }
        });
        Self { runtime, client, seen }
    }

    /// Waits until it has seen this state of an object, and gives the values of all its states.
    pub fn history_up_to(&self, object: &Value) -> Result<Vec<Value>, String> {
        let [name, version] = ["name", "resourceVersion"]
            .map(|key| object["metadata"][key].as_str().unwrap().to_owned());
        let seen = || self.seen.lock().unwrap().clone();
        let key = (name, version);
        wait_until("the watcher has caught up", || {
            seen().map_or(true, |seen| seen.contains_key(&key))
        });
        let mut values: Vec<_> =
            seen()?.into_iter().filter(|(it, _)| it.0 == key.0).map(|it| it.1).collect();
        values.dedup();
        Ok(values)
    }
}

/// The requests of `kube::runtime::watcher`, whose feature would have kube compiled a second time.
async fn list_and_watch<K>(api: &Api<K>, note: &impl Fn(K)) -> kube::Result<()>
where
    K: Clone + Debug + DeserializeOwned,
{
    let list = api.list(&Default::default()).await?;
    list.items.into_iter().for_each(note);
    let version = list.metadata.resource_version.unwrap_or_default();
    let mut events = std::pin::pin!(api.watch(&Default::default(), &version).await?);
    while let Some(event) = events.try_next().await? {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => note(object),
            WatchEvent::Deleted(_) | WatchEvent::Bookmark(_) => {}
            WatchEvent::Error(_) => break,
        }
    }
    Ok(())
}

const MIGRATION: &str = "
version: 1
target: {group: required.cluster.example.com, kind: Fleet, version: v1}
steps:
  - move: {from: spec.pod.tolerations, to: spec.tolerations, keepParent: true}
";

#[derive(Clone, Debug, Deserialize, Serialize, kube_derive::CustomResource)]
#[kube(
    group = "required.cluster.example.com",
    version = "v1",
    kind = "Fleet",
    namespaced,
    schema = "disabled"
)]
struct FleetSpec {
    pod: Pod,
    tolerations: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Pod {
    image: String,
}

crdsmith_core::migrated! {
    struct AnyFleet(Fleet) = [MIGRATION];
}

fn with_required_tolerations() -> Fleets<'static> {
    let tolerations = json!({"type": "array", "items": {"type": "string"}});
    let mut old = object_of(json!({"pod": strings(&["image"])}));
    old["required"] = json!(["pod"]);
    let mut new = old.clone();
    old["properties"]["pod"]["properties"]["tolerations"] = tolerations.clone();
    old["properties"]["pod"]["required"] = json!(["tolerations"]);
    (new["properties"]["tolerations"], new["required"]) =
        (tolerations, json!(["pod", "tolerations"]));
    let fleets = Fleets::between(Server::shared(), "required", old, new, &[]);
    fleets.scratch.write("move.yaml", MIGRATION);
    fleets
}

#[test]
fn a_required_field_is_read_and_required_at_every_stage() {
    let fleets = with_required_tolerations();
    let mut new = fleets.file("new.json");
    let column = json!({"name": "First", "type": "string", "jsonPath": ".spec.pod.tolerations[0]"});
    new["spec"]["versions"][0]["additionalPrinterColumns"] = json!([column]);
    fleets.scratch.write("new.json", new.to_string());
    let stored = fleets.apply("a", json!({"pod": {"image": "x", "tolerations": ["gpu"]}})).ok();
    let plain = Watcher::start(fleets.server, &[], |fleet: &Fleet| json!(fleet.spec.tolerations));
    assert!(plain.history_up_to(&stored).unwrap_err().contains("missing field `tolerations`"));
    drop(plain);

    fleets.generate("new.json", &[("move.yaml", "expand")]);
    fleets.run("lint").exits(0).reports("column-on-old-path", "`First`");
    let diff = fleets.run("diff old.json out.yaml").exits(0);
    let warnings = diff.findings().into_iter().filter(|finding| finding["level"] != "info");
    assert_eq!(Vec::from_iter(warnings.map(|it| it["rule"].clone())), ["old-shape-unreadable"]);

    let crds = [fleets.scratch.read("out.yaml")];
    let watcher =
        Watcher::start(fleets.server, &crds, |fleet: &Fleet| json!(fleet.spec.tolerations));
    let api: Api<Fleet> = Api::namespaced(watcher.client.clone(), "default");
    let stages: [&dyn Fn(); 6] = [
        &|| (),
        &|| fleets.deliver("expand"),
        &|| drop(fleets.run("migrate cluster -m move.yaml --crds new.json --apply").exits(0)),
        &|| drop(fleets.run(MIGRATE).exits(0).reports("column-on-old-path", "`First`")),
        &|| fleets.deliver("tombstone"),
        &|| drop(fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0)),
    ];
    for (number, stage) in stages.into_iter().enumerate() {
        stage();
        fleets.server.wait_for_crd_changes();
        let before = fleets.get("a");
        watcher.runtime.block_on(async {
            let mut fleet = api.list(&Default::default()).await.unwrap().items.remove(0);
            fleet.labels_mut().insert("replaced".into(), number.to_string());
            let params = PostParams { field_manager: Some("controller".into()), dry_run: false };
            let mut fleet = api.replace("a", &params, &fleet).await.unwrap();
            fleet.labels_mut().insert("patched".into(), number.to_string());
            api.patch("a", &PatchParams::apply("controller"), &Patch::Merge(&fleet)).await.unwrap();
        });
        let after = fleets.get("a");
        let any: AnyFleet = serde_json::from_value(after.clone()).unwrap();
        assert_eq!(
            (json!(any.spec.tolerations), &json!(any)["spec"]),
            (json!(["gpu"]), &after["spec"])
        );
        assert_eq!(
            (&after["spec"], managers(&after)),
            (&before["spec"], vec!["controller", "gitops"])
        );
        assert_eq!(watcher.history_up_to(&after), Ok(vec![json!(["gpu"])]), "stage {number}");
        assert_eq!(
            fleets.apply("neither", json!({"pod": {"image": "x"}})).status,
            422,
            "stage {number}"
        );
    }
    assert_eq!(fleets.specs(), [json!({"pod": {"image": "x"}, "tolerations": ["gpu"]})]);
    assert_eq!(fleets.installed_versions(), new["spec"]["versions"]);
}
