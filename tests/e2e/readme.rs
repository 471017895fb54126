//! The README's walk through a move: each command is run, and must print what the README shows.

use std::path::Path;
use std::process::Command;

use example_api::openstack::v1beta1::OpenStackSpec;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cluster::controller::Watcher;
use crate::server::Server;
use crate::support::{Run, Scratch, assert_golden, repository};

const SAMPLE: &str = "\
apiVersion: operator.openstack.org/v1beta1
kind: OpenStack
metadata:
  name: production
spec:
  operatorOverrides:
  - name: nova
    controllerManager:
      # The infra nodes are tainted.
      tolerations:
      - {key: infra, operator: Exists}
";

const STORED: &str =
    "/apis/operator.openstack.org/v1beta1/namespaces/default/openstacks/production";

#[derive(Clone, Debug, Deserialize, Serialize, kube_derive::CustomResource)]
#[kube(
    group = "operator.openstack.org",
    version = "v1beta1",
    kind = "OpenStack",
    namespaced,
    schema = "disabled"
)]
struct Spec {
    #[serde(flatten)]
    spec: OpenStackSpec,
}

crdsmith_core::migrated! {
    struct AnyOpenStack(OpenStack) = [include_str!("../../migrations/move-tolerations.yaml")];
}

/// A committed project and a cluster from before the move, with the move made in the Rust source.
fn just_after_the_edit(server: &Server) -> Scratch {
    let scratch = Scratch::new();
    let moved = scratch.example_api().move_tolerations_back();
    scratch.write("samples/openstack.yaml", SAMPLE).run(&["generate"]).exits(0);
    scratch.commit_all();
    server.install_crd(
        &serde_yaml::from_str(&scratch.read("generated/operator.openstack.org_openstacks.yaml"))
            .unwrap(),
    );
    Run::of(server.kubectl().args(["apply", "--server-side", "-f"]).arg(scratch.path("samples")))
        .exits(0);
    scratch.write("api/src/openstack/v1beta1.rs", moved);
    scratch
}

fn output_of(line: &str, scratch: &Scratch, server: &Server) -> String {
    let bin = Path::new(env!("CARGO_BIN_EXE_crdsmith")).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(scratch.root());
    for (name, value) in scratch.command().get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
        .env("KUBECONFIG", server.kubeconfig())
        .env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
    let run = Run::of(&mut shell);
    assert!(matches!(run.code, Some(0 | 1)), "{line}: {run}");

    // What differs from run to run: cargo's progress, the port, the commit and the time.
    let varying = [
        (r"(?m)^ +(Compiling|Finished|Blocking|Locking|Updating|Adding|Removing) .*\n", ""),
        (r"127\.0\.0\.1:\d+", "127.0.0.1:6443"),
        (r"\([0-9a-f]{7,40}\)", "(4f2a9c1)"),
        (r"\d{8}T\d{6}Z", "20260102T030405Z"),
    ];
    varying.iter().fold(run.stdout, |text, (pattern, fixed)| {
        Regex::new(pattern).unwrap().replace_all(&text, *fixed).into_owned()
    })
}

#[test]
fn the_readme_shows_real_output() {
    let server = Server::start();
    let scratch = just_after_the_edit(&server);
    let controller = Watcher::start(&server, |object: &AnyOpenStack| {
        json!(object.spec.spec.operator_overrides[0].tolerations)
    });
    let tolerations = json!([{"key": "infra", "operator": "Exists"}]);
    let (mut readme, mut in_console) = (String::new(), false);
    for line in std::fs::read_to_string(repository("README.md")).unwrap().lines() {
        if line.starts_with("```") {
            in_console = line == "```console";
            readme += &format!("{line}\n");
        } else if !in_console {
            readme += &format!("{line}\n");
        } else if let Some(command) = line.strip_prefix("$ ") {
            readme += &format!("{line}\n{}", output_of(command, &scratch, &server));
            let seen = controller.history_up_to(&server.get(STORED).ok());
            assert_eq!(seen, Ok(vec![tolerations.clone()]), "after {command}");
        }
    }
    assert_golden(&repository("README.md"), &readme);

    let stored = server.get(STORED).ok();
    assert_eq!(
        stored["spec"]["operatorOverrides"],
        json!([{"name": "nova", "tolerations": [{"key": "infra", "operator": "Exists"}]}])
    );
}
