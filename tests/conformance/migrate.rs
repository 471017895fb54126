//! Real changes to real manifests, byte for byte.

use pretty_assertions::assert_eq;

use crate::support::{Scratch, corpus, files_under};

#[test]
fn the_planned_move_gives_the_openstack_sample() {
    let scratch = Scratch::new();
    scratch.copy(&corpus("changes/openstack-move"), ".");
    let plan = scratch.run(&["migrate", "plan", "before/crd.yaml", "after/crd.yaml"]).exits(0);
    scratch.write("move.yaml", plan.stdout);
    let files = ["migrate", "files", "-m", "move.yaml", "--crds", "after/crd.yaml", "--write"];
    scratch.run(&[&files[..], &["before/sample.yaml"]].concat()).exits(0);
    assert_eq!(scratch.read("before/sample.yaml"), scratch.read("after/sample.yaml"));
}

#[test]
fn one_ensure_step_gives_the_gke_manifests() {
    let in_block =
        "\n        key: \"components.gke.io/gke-managed-components\"\n        operator: \"Exists\"";
    let in_flow = r#" {key: "components.gke.io/gke-managed-components", operator: "Exists"}"#;
    for item in [in_block, in_flow] {
        let scratch = Scratch::new();
        scratch.copy(&corpus("changes/gke-toleration"), ".");
        let migration = format!(
            "version: 1
target: {{group: apps, kind: [DaemonSet, Deployment, StatefulSet], version: v1}}
steps:
  - ensure:
      path: spec.template.spec.tolerations
      match: [key]
      at: start
      item:{item}
"
        );
        scratch.write("ensure.yaml", migration);
        scratch.run(&["migrate", "files", "-m", "ensure.yaml", "--write", "before"]).exits(0);
        for file in ["operator.yaml", "rule-evaluator.yaml"] {
            assert_eq!(
                scratch.read(format!("before/{file}")),
                scratch.read(format!("after/{file}"))
            );
        }
        scratch.run(&["migrate", "files", "-m", "ensure.yaml", "--check", "after"]).exits(0);
    }
}

#[test]
fn gateway_examples_survive_a_rename_and_its_reverse() {
    let scratch = Scratch::new();
    scratch.copy(&corpus("objects/gateway-api/valid"), "objects");
    scratch.write(
        "move.yaml",
        "version: 1
target: {group: gateway.networking.k8s.io, kind: [HTTPRoute, GRPCRoute, Gateway]}
steps:
  - move: {from: 'spec.rules[].backendRefs', to: 'spec.rules[].backends'}
  - wrapList: {path: spec.gatewayClassName}
",
    );
    let before = scratch.snapshot();
    let files = ["migrate", "files", "-m", "move.yaml", "--write", "objects"];
    scratch.run(&files).exits(0);
    let after = scratch.snapshot();
    let changed = before.iter().filter(|(file, bytes)| after[*file] != **bytes).count();
    assert!(changed * 2 > files_under(&scratch.path("objects")).len(), "only {changed} changed");
    scratch.run(&[&files[..], &["--reverse"]].concat()).exits(0);
    for (file, bytes) in before {
        assert_eq!(scratch.read(&file), String::from_utf8(bytes).unwrap(), "{}", file.display());
    }
}

#[test]
fn plans_between_real_releases_lack_nothing_but_decisions() {
    for (old, new) in [
        ("changes/gateway-api-v1.1.0", "crds/gateway-api"),
        ("changes/flux-source-v1.2.0", "crds/flux-source"),
        ("crds/k8sgpt", "changes/k8sgpt-stale-chart"),
    ] {
        let scratch = Scratch::new();
        let (old, new) = (corpus(old), corpus(new));
        let plan = scratch.run(&["migrate", "plan", old.to_str().unwrap(), new.to_str().unwrap()]);
        let plan = plan.exits(0).stdout;
        assert!(plan.contains("\nsteps:"), "{plan}");
        scratch.write("plan.yaml", &plan).write("object.yaml", "{}");
        let run =
            scratch.run(&["migrate", "files", "--format=json", "-m", "plan.yaml", "object.yaml"]);
        assert!(run.rules().iter().all(|rule| rule == "migration-undecided"), "{run}\n{plan}");
    }
}
