//! One field's way from its old path to its new one.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::fleet::Shape::{New, Old};
use super::fleet::{Fleets, MIGRATE, MOVE, Reports, managers, spec, spec_schema};
use crate::server::Server;

#[test]
fn a_plain_apply_loses_values_that_migrate_cluster_keeps() {
    let server = Server::shared();
    let write_status = |fleets: &Fleets<'_>| {
        let status = json!({"status": {"phase": "Ready"}});
        server
            .merge_patch(&format!("{}/status?fieldManager=operator", fleets.path("a")), &status)
            .ok()
    };
    let plain = Fleets::new(server, "plain");
    plain.apply("a", spec(Old, "gpu")).ok();
    plain.install("new.json");
    write_status(&plain);
    plain.install("old.json");
    assert!(!plain.get("a")["spec"].to_string().contains("gpu"));

    let fleets = Fleets::new(server, "kept");
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.run(MIGRATE).exits(0);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    fleets.install("new.json");
    assert_eq!(write_status(&fleets)["spec"], spec(New, "gpu"));
}

#[test]
fn each_stage_does_its_part_and_no_more() {
    let (old, mut new) = (spec_schema(Old), spec_schema(New));
    new["properties"]["pools"]["items"]["properties"]["tolerations"]["default"] = json!([]);
    let fleets = Fleets::between(Server::shared(), "stages", old, new, &[MOVE]);
    let server = fleets.server;
    fleets.apply("ssa", spec(Old, "gpu")).ok();
    fleets.kubectl_apply(&[fleets.manifest("csa", spec(Old, "arm"))]).exits(0);

    let before = (fleets.list(), fleets.installed_versions(), fleets.scratch.snapshot());
    let plan = fleets.run("migrate cluster -m move.yaml --crds new.json").exits(0);
    let plan = plan
        .reports("cluster-plan", server.url())
        .reports("cluster-plan", "2 objects, 2 to rewrite");
    plan.reports("manager-outdated", "`gitops`")
        .reports("manager-outdated", "`kubectl-client-side-apply`");
    assert_eq!(before, (fleets.list(), fleets.installed_versions(), fleets.scratch.snapshot()));

    let waiting = fleets.run("migrate cluster -m move.yaml --crds new.json --apply").exits(0);
    waiting.reports("controller-not-ready", "typed writes would erase it");
    assert_eq!(fleets.list(), before.0);
    // A client with the old types writes back only what it knows.
    let mut typed = fleets.get("csa");
    for pool in typed["spec"]["pools"].as_array_mut().unwrap() {
        pool.as_object_mut().unwrap().retain(|key, _| key == "name" || key == "pod");
    }
    typed["metadata"]["labels"] = json!({"seen": "yes"});
    assert_eq!(server.put(&fleets.path("csa"), &typed).ok()["spec"], spec(Old, "arm"));
    fleets.apply("late", spec(Old, "ssd")).ok();
    fleets
        .run("migrate contract -m move.yaml --apply --manifests-ready")
        .exits(1)
        .reports("object-unmigrated", "default/late");

    assert_eq!(fleets.run(MIGRATE).exits(0).json()["changed"], 3);
    for (name, key) in [("ssa", "gpu"), ("csa", "arm"), ("late", "ssd")] {
        assert_eq!(fleets.get(name)["spec"], spec(New, key));
    }
    assert_eq!(managers(&fleets.get("ssa")), ["gitops"]);
    let tombstone = "spec.pools[].pod.tolerations has moved to spec.pools[].tolerations";
    let refused = fleets.apply("ssa", spec(Old, "gpu"));
    assert!(refused.status == 422 && refused.message().contains(tombstone), "{refused:?}");
    fleets.kubectl_apply(&[fleets.manifest("csa", spec(Old, "arm"))]).exits(1).says(tombstone);

    let migrated = (fleets.list(), fleets.installed_versions());
    assert_eq!(fleets.run(MIGRATE).exits(0).json()["changed"], 0);
    fleets.run("migrate contract -m move.yaml --manifests-ready").exits(0);
    assert_eq!(migrated, (fleets.list(), fleets.installed_versions()));

    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    assert_eq!(fleets.installed_versions(), fleets.file("new.json")["spec"]["versions"]);
    let annotations = server.get(&fleets.crd_path()).ok()["metadata"]["annotations"].take();
    assert_eq!(Vec::from_iter(annotations.as_object().unwrap().keys()), ["crdsmith/migrations"]);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    // The CRD is still its deployer's to change.
    fleets.scratch.edit("new.json", "\"integer\"", "\"number\"");
    fleets.install("new.json");
}

#[test]
fn values_that_the_new_crd_hides_are_recovered() {
    let fleets = Fleets::new(Server::shared(), "hidden");
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.install("new.json");
    assert!(!fleets.get("a")["spec"].to_string().contains("gpu"));

    fleets
        .run("migrate cluster -m move.yaml --crds new.json")
        .exits(0)
        .reports("value-hidden", "default/a");
    fleets
        .run("migrate contract -m move.yaml --apply --manifests-ready")
        .exits(1)
        .reports("object-unmigrated", "hides");
    fleets.run(MIGRATE).exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
    assert_eq!(managers(&fleets.get("a")), ["gitops"]);
}

#[test]
fn old_crds_bring_back_what_the_new_schema_does_not_imply() {
    let mut new = spec_schema(New);
    new["properties"]["pools"]["items"]["properties"].as_object_mut().unwrap().remove("pod");
    let fleets = Fleets::between(Server::shared(), "implied", spec_schema(Old), new, &[MOVE]);
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.install("new.json");

    fleets.run(MIGRATE).exits(1).reports("value-would-be-lost", "spec.pools[].pod.image");
    fleets.run(&format!("{MIGRATE} --old-crds old.json")).exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
    let contract = fleets
        .run("migrate contract -m move.yaml --crds new.json --apply --manifests-ready")
        .exits(1);
    contract.reports("value-would-be-lost", "spec.pools[].pod");
}

#[test]
fn a_crd_from_git_is_checked_and_left_alone() {
    let fleets = Fleets::new(Server::shared(), "git");
    fleets.apply("a", spec(Old, "gpu")).ok();
    let migrate = "migrate cluster --apply --controller-ready";
    let early = fleets.run(&format!("{migrate} -m move.yaml")).exits(1);
    early.reports("crd-phase-missing", "lacks spec.pools[].tolerations");

    fleets.deliver("expand");
    let crd = fleets.server.get(&fleets.crd_path()).ok();
    fleets.run(migrate).exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
    assert_eq!(fleets.server.get(&fleets.crd_path()).ok()["spec"], crd["spec"]);
}

#[test]
fn a_crd_generated_in_a_later_phase_is_still_installed_in_order() {
    let fleets = Fleets::new(Server::shared(), "generated");
    let config = "version: 1\nsources: [{files: new.json}]\noutputs: [{file: out.yaml}]\n\
                  migrations: [{file: move.yaml, phase: tombstone}]\n";
    fleets.scratch.write("crdsmith.yaml", config);
    fleets.run("generate").exits(0);

    fleets.run("migrate cluster --crds out.yaml --apply").exits(0);
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.run("migrate cluster --crds out.yaml --apply --controller-ready").exits(0);
    assert_eq!(fleets.apply("a", spec(Old, "gpu")).status, 422);
    fleets
        .run("migrate contract --apply --manifests-ready")
        .exits(1)
        .reports("crd-phase-missing", "lifted");
    fleets.run("migrate contract --crds new.json --apply --manifests-ready").exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
}
