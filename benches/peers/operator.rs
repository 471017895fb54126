//! crdsmith-operator on a real API server: an idle start-up, and the memory of a storage migration.
//!
//! The operator is this program again, in a process of its own.

use std::net::{SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crdsmith_operator::Operator;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use crate::measure::{Cost, median, once, print_growth};
use crate::server::{Server, collection_path};
use crate::support::{Scratch, files_under, repository};

/// Set in the operator's process, to what it is to do.
pub const TASK: &str = "BENCH_OPERATOR_TASK";
const WIDGETS: &str = "widgets.example.com";
const MIGRATION: &str = "
version: 1
target: {group: example.com, kind: Widget, version: v1, toVersion: v2}
steps: [move: {from: spec.pod.tolerations, to: spec.tolerations}]
";

pub fn run() {
    start_up();
    let small = migrate(2_000);
    print_growth("The operator's storage migration of 2,000 objects", migrate(20_000), small);
}

fn operator(server: &Server, scratch: &Scratch, task: &str) -> Cost {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.current_dir(scratch.root()).env("KUBECONFIG", server.kubeconfig());
    once(command.env(TASK, task), &[0])
}

fn start_up() {
    let (server, scratch) = (Server::start(), Scratch::new());
    // The first start installs the CRDs.
    operator(&server, &scratch, "start");
    let cost = median(|| operator(&server, &scratch, "start"));
    let requests = scratch.read("requests");
    println!("| The operator's start-up, with nothing to do | {cost}, {requests} requests | | | |");
}

fn migrate(objects: usize) -> Cost {
    let (server, scratch, crd) = (Server::start(), Scratch::new(), widgets(false));
    server.install_crd(&crd);
    let collection = collection_path(&crd, "v1", "default");
    let create = |index: usize| {
        let name = format!("widget-{index}");
        let spec = json!({"pod": {"tolerations": [name]}});
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec});
        server.apply(&format!("{collection}/{name}"), "gitops", &widget).ok();
    };
    std::thread::scope(|scope| {
        for first in 0..4 {
            scope.spawn(move || (first..objects).step_by(4).for_each(create));
        }
    });
    operator(&server, &scratch, "migrate")
}

fn widgets(has_v2: bool) -> Value {
    let object = |properties| json!({"type": "object", "properties": properties});
    let tolerations =
        object(json!({"tolerations": {"type": "array", "items": {"type": "string"}}}));
    let version = |name, storage, spec| {
        let schema = json!({"openAPIV3Schema": object(json!({"spec": spec}))});
        json!({"name": name, "served": true, "storage": storage, "schema": schema})
    };
    let mut versions = vec![version("v1", !has_v2, object(json!({"pod": tolerations})))];
    versions.extend(has_v2.then(|| version("v2", true, tolerations)));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": WIDGETS},
        "spec": {
            "group": "example.com", "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"}, "versions": versions,
        },
    })
}

/// The operator's `main`.
#[tokio::main]
pub async fn act(task: &str) {
    let client = kube::Client::try_default().await.unwrap();
    if task == "start" { start(client).await } else { store_as_v2(client).await }
}

/// Leaves in a file how many requests were answered before `start` returned.
async fn start(client: kube::Client) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let operator = Operator::new("bench", "1.0.0", "default", move |request| {
        let (client, counter) = (client.clone(), counter.clone());
        async move {
            let response = client.send(request.map(Into::into)).await;
            counter.fetch_add(1, Ordering::Relaxed);
            response
        }
    });
    let files = files_under(&repository("generated")).into_iter();
    operator.crds(files.map(|file| std::fs::read_to_string(file).unwrap())).start().await.unwrap();
    std::fs::write("requests", requests.load(Ordering::Relaxed).to_string()).unwrap();
}

async fn store_as_v2(client: kube::Client) {
    let address: SocketAddr = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let operator = crdsmith_operator::operator!(client, "bench").rate(NonZeroU32::MAX);
    let operator = operator.crds([widgets(true).to_string()]).migrations([MIGRATION]);
    operator.listen(address).url(format!("https://{address}")).start().await.unwrap();
    let crds = kube::Api::<CustomResourceDefinition>::all(client);
    while crds.get(WIDGETS).await.unwrap().status.unwrap().stored_versions.unwrap() != ["v2"] {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
