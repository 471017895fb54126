//! A team that runs its clusters, and migrates them while Helm or Git delivers the CRD.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::Controller;
use super::tools::Tool;
use crate::cluster::fleet::{Fleets, Reports, object_of};
use crate::server::Server;

const REWRITE: &str = "migrate cluster --apply --controller-ready";

/// `size`, with the default 3, becomes `replicas`. Gives the CRDs from before and in `expand`.
fn renamed<'a>(server: &'a Server, test: &str) -> (Fleets<'a>, Value, Value) {
    let (fleets, size) =
        (Fleets::without_crd(server, test), json!({"type": "integer", "default": 3}));
    fleets.release("old.json", object_of(json!({"size": size})));
    fleets.release("new.json", object_of(json!({"replicas": size})));
    fleets.write_migration(
        "move.yaml",
        "kind: Fleet, version: v1",
        &["move: {from: spec.size, to: spec.replicas}"],
    );
    fleets.generate("new.json", &[("move.yaml", "expand")]);
    let (old, expanded) =
        (fleets.file("old.json"), serde_yaml::from_str(&fleets.scratch.read("out.yaml")).unwrap());
    (fleets, old, expanded)
}

#[test]
fn a_stored_default_gives_way_in_a_run() {
    let (fleets, ..) = renamed(Server::shared(), "storeddefault");
    fleets.install("old.json");
    fleets.apply("a", json!({})).ok();
    fleets.apply("b", json!({})).ok();
    fleets.deliver("expand");
    assert_eq!(
        fleets.apply("a", json!({"replicas": 7})).ok()["spec"],
        json!({"size": 3, "replicas": 7})
    );
    fleets.run(REWRITE).exits(0);
    assert_eq!(fleets.specs(), [json!({"replicas": 7}), json!({"replicas": 3})]);

    // The run has moved a default that nobody owns. It gives way to the old path too.
    fleets.apply("b", json!({"size": 9})).ok();
    assert_eq!(Controller::of(&fleets).spec("b"), json!({"replicas": 9}));
}

#[test]
fn after_a_rewrite_an_edit_of_the_old_path_is_refused() {
    let (fleets, old, expanded) = renamed(Server::shared(), "editold");
    let helm = Tool::Helm("helm3");
    let set =
        |size: u32| helm.deliver(&fleets, "user", &[fleets.manifest("a", json!({"size": size}))]);
    helm.upgrade(&fleets, &old);
    set(5).unwrap();
    helm.upgrade(&fleets, &expanded);
    fleets.run(REWRITE).exits(0);
    for size in [9, 3] {
        assert!(set(size).unwrap_err().contains("spec.size has moved to spec.replicas"), "{size}");
    }
    assert_eq!(fleets.specs(), [json!({"replicas": 5})]);
}

#[test]
fn nothing_advises_the_next_phase_while_a_client_sends_the_old_shape() {
    let (fleets, ..) = renamed(Server::shared(), "senders");
    fleets.install("old.json");
    fleets.apply("a", json!({"size": 5})).ok();
    fleets.deliver("expand");
    for command in [REWRITE, REWRITE, "migrate status"] {
        let mut text = fleets.scratch.command();
        text.env("KUBECONFIG", fleets.server.kubeconfig()).args(command.split(' '));
        let run = crate::support::Run::of(&mut text).exits(0).says("the manifests of `gitops`");
        assert!(!run.stdout.contains("next phase") && !run.stdout.contains("tombstone"), "{run}");
    }
    for command in ["migrate contract", "migrate contract --apply"] {
        fleets.run(command).exits(1).reports("manager-outdated", "`gitops`");
    }
    fleets.run("migrate contract --crds new.json --apply --manifests-ready").exits(0);
    let annotations = fleets.server.get(&fleets.crd_path()).ok()["metadata"]["annotations"].take();
    assert_eq!(Vec::from_iter(annotations.as_object().unwrap().keys()), ["crdsmith/migrations"]);
}

#[test]
fn status_needs_no_config_and_sees_a_rollback_by_helm() {
    let server = Server::start();
    for (program, is_rewritten) in [("helm", true), ("helm3", true), ("helm", false)] {
        let (fleets, old, expanded) = renamed(&server, &format!("{program}{is_rewritten}"));
        let (helm, elsewhere) = (Tool::Helm(program), Fleets::without_crd(&server, "none"));
        let migration = |run: crate::support::Run| {
            let kinds = run.json()["kinds"].take();
            let own =
                kinds.as_array().unwrap().iter().find(|it| it["crd"] == old["metadata"]["name"]);
            json!(["name", "phase", "unmigrated"].map(|key| &own.unwrap()["migrations"][0][key]))
        };
        helm.upgrade(&fleets, &old);
        fleets.apply("a", json!({"size": 5})).ok();
        helm.upgrade(&fleets, &expanded);
        assert_eq!(migration(elsewhere.run("migrate status")), json!(["move.yaml", "expand", 1]));
        match is_rewritten {
            true => drop(fleets.run(REWRITE).exits(0)),
            false => drop(fleets.apply("a", json!({"replicas": 5})).ok()),
        }
        helm.roll_back(&fleets, &old);
        let status = fleets.run("migrate status").exits(1).reports("crd-rolled-back", "move.yaml");
        assert_eq!(migration(status.says("stop the controller"))[1], "rolled-back");
    }
}

#[test]
fn crds_installs_a_crd_that_the_cluster_lacks() {
    for (test, given) in [("firstgenerated", "out.yaml"), ("firstplain", "new.json")] {
        let (fleets, ..) = renamed(Server::shared(), test);
        let command = format!("migrate cluster -m move.yaml --crds {given}");
        fleets.run(&command).exits(0).reports("cluster-plan", "there is no fleets");
        assert_eq!(fleets.server.get(&fleets.crd_path()).status, 404);
        assert_eq!(fleets.run(&format!("{command} --apply")).exits(0).json()["state"], "installed");
        assert_eq!(fleets.apply("a", json!({"size": 5})).ok()["spec"], json!({"size": 5}));
        fleets.deliver("tombstone");
    }
}
