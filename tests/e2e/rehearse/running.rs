//! The processes of a rehearsal: the server's programs, and the operator.

use std::path::Path;
use std::process::{Command, Stdio};

use pretty_assertions::assert_eq;
use serde_json::json;

use super::plain::{crd, version};
use super::{CHART, Project, found};
use crate::server::wait_until;
use crate::support::{Run, Scratch};

const WORKLOAD: &str = "
apiVersion: v1
kind: ServiceAccount
metadata: {name: lamps}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: lamps}
rules: [{apiGroups: [example.com], resources: [lamps], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: lamps}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lamps}
subjects: [{kind: ServiceAccount, name: lamps, namespace: ops}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lamps}
spec:
  selector: {matchLabels: {app: lamps}}
  template:
    metadata: {labels: {app: lamps}}
    spec:
      serviceAccountName: lamps
      containers: [{name: lamps, image: lamps, env: [{name: WATCHED_KIND, value: lamps}]}]
";

fn operator() -> Project {
    let scratch = Scratch::new();
    scratch.write("README.md", "").commit_all();
    scratch
        .write("crdsmith.yaml", "version: 1\ncharts: [{dir: chart, namespace: ops}]\n")
        .write("chart/Chart.yaml", CHART)
        .write("chart/crds/lamps.yaml", crd("Lamp", &[version("v1", true, json!({}))]).to_string())
        .write("chart/templates/workload.yaml", WORKLOAD);
    Project(scratch)
}

#[test]
fn a_refused_request_gives_its_marker() {
    let script = "kubectl get $WATCHED_KIND && kubectl get secrets || kubectl get secret a \
                  || kubectl get endpointslices";
    let run = operator().rehearse(&["--run", script]).exits(1);
    let rules = ["right-missing", "right-missing", "operator-failed"];
    assert_eq!(found(&run), rules.map(|rule| format!("error {rule} (run the operator)")));
    let marker = "// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=list";
    assert_eq!(run.findings()[0]["marker"], marker);
    let marker = r#"// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list"#;
    assert_eq!(run.findings()[1]["marker"], marker);
}

#[test]
fn a_killed_rehearsal_leaves_nothing_running() {
    let project = operator();
    let script = "sleep 600 & echo $! $CRDSMITH_TLS_DIR $(grep -o '127.0.0.1:[0-9]*' $KUBECONFIG) \
                  > next && mv next started; wait";
    let mut command = project.command(&["--run", script]);
    let mut rehearsal = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the operator runs", || project.0.path("started").exists());
    let started = project.0.read("started");
    let [child, directory, server] = Vec::from_iter(started.split_whitespace())[..] else {
        panic!("{started}");
    };
    let is_running = || {
        let state = Run::of(Command::new("ps").args(["-o", "stat=", "-p", child])).stdout;
        !state.trim().is_empty() && !state.contains('Z')
    };
    let is_serving = || std::net::TcpStream::connect(server).is_ok();
    assert!(is_running() && is_serving() && Path::new(directory).exists());
    rehearsal.kill().and_then(|()| rehearsal.wait()).unwrap();
    wait_until("all is gone", || !is_running() && !is_serving() && !Path::new(directory).exists());
}

#[test]
fn without_the_servers_programs_it_says_how_to_get_them() {
    let project = operator();
    Run::of(project.command(&[]).env("PATH", project.0.root())).exits(2).says("setup-envtest");
}
