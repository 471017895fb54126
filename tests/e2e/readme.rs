//! The README's and the tutorial's walks through a move: each command is run, and must print what
//! the page shows.

use std::process::Command;

use example_api::openstack::v1beta1::OpenStackSpec;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cluster::controller::Watcher;
use crate::server::{Server, binary};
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

#[derive(Clone, Debug, Deserialize, Serialize, kube_derive::CustomResource)]
#[kube(group = "example.com", version = "v1", kind = "Lamp", namespaced, schema = "disabled")]
struct LampSpec {
    bulb: serde_json::Value,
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
    let programs = [env!("CARGO_BIN_EXE_crdsmith").into(), binary("helm"), binary("kubectl")];
    let bin = programs.map(|it| it.parent().unwrap().display().to_string()).join(":");
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(scratch.root());
    for who in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{who}_NAME"), "test")
            .env(format!("GIT_{who}_EMAIL"), "test@example.com");
    }
    for (name, value) in scratch.command().get_envs().chain(server.helm().get_envs()) {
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

/// Runs the page's `console` blocks, and saves each block whose file the line before it names.
fn walk(page: &str, scratch: &Scratch, server: &Server, mut after_each: impl FnMut(&str)) {
    let (page, named) = (repository(page), Regex::new(r"`([\w/]+\.\w+)`:\n\n$").unwrap());
    let mut real = String::new();
    for (index, part) in std::fs::read_to_string(&page).unwrap().split("```").enumerate() {
        let block = part.split_once('\n').filter(|_| index % 2 == 1);
        if let Some((file, (_, content))) = named.captures(&real).zip(block) {
            scratch.write(&file[1], content);
        }
        real += if index > 0 { "```" } else { "" };
        let Some(("console", lines)) = block else {
            real += part;
            continue;
        };
        real += "console\n";
        for command in lines.lines().filter_map(|line| line.strip_prefix("$ ")) {
            real += &format!("$ {command}\n{}", output_of(command, scratch, server));
            after_each(command);
        }
    }
    assert_golden(&page, &real);
}

#[test]
fn the_readme_shows_real_output() {
    let server = Server::start();
    let scratch = just_after_the_edit(&server);
    walk("README.md", &scratch, &server, |_| server.wait_for_crd_changes());

    let crds = [scratch.read("generated/operator.openstack.org_openstacks.yaml")];
    server.install_crd(&serde_yaml::from_str(&crds[0]).unwrap());
    let controller = Watcher::start(&server, &crds, |object: &OpenStack| {
        json!(object.spec.spec.operator_overrides[0].tolerations)
    });
    let tolerations = json!([{"key": "infra", "operator": "Exists"}]);
    let before = server.get(STORED).ok();
    assert_eq!(
        before["spec"]["operatorOverrides"][0]["controllerManager"]["tolerations"],
        tolerations
    );
    assert_eq!(controller.history_up_to(&before), Ok(vec![tolerations.clone()]));

    Run::of(server.kubectl().args(["apply", "--server-side", "-f"]).arg(scratch.path("samples")))
        .exits(0);
    let after = server.get(STORED).ok();
    assert_eq!(
        after["spec"]["operatorOverrides"],
        json!([{"name": "nova", "tolerations": tolerations}])
    );
    assert_eq!(controller.history_up_to(&after), Ok(vec![tolerations]));
}

#[test]
fn the_tutorial_shows_real_output() {
    let (server, scratch) = (Server::start(), Scratch::new());
    scratch.seed_lock_file(".");
    walk("docs/guides/tutorial.md", &scratch, &server, |command| {
        if command.starts_with("helm") {
            server.wait_for_crd_changes();
        }
    });
    let controller =
        Watcher::start(&server, &[scratch.read("crds.yaml")], |lamp: &Lamp| lamp.spec.bulb.clone());
    let stored = server.get("/apis/example.com/v1/namespaces/default/lamps/desk").ok();
    assert_eq!(controller.history_up_to(&stored), Ok(vec![json!({"colour": "red"})]));
}
