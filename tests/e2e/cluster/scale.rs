//! Moving the field that `/scale` reads and writes.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::fleet::{Fleets, MIGRATE, Reports, object_of, version};
use crate::server::Server;

/// One object with 3 replicas at `spec.count`, which becomes `spec.size`.
fn scalable(test: &str) -> Fleets<'static> {
    let [old, new] = ["count", "size"].map(|field| {
        let mut version = version("v1", object_of(json!({field: {"type": "integer"}})));
        version["subresources"]["scale"] =
            json!({"specReplicasPath": format!(".spec.{field}"), "statusReplicasPath": ".status.up"});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] =
            object_of(json!({"up": {"type": "integer"}}));
        version
    });
    let fleets = Fleets::without_crd(Server::shared(), test);
    fleets.set_up(old, new, &["move: {from: spec.count, to: spec.size}"]);
    fleets.apply("a", json!({"count": 3})).ok();
    fleets
}

/// Adds a replica as an autoscaler does, and expects `replicas` at `field` alone.
#[track_caller]
fn scale_up(fleets: &Fleets<'_>, field: &str, replicas: u64) {
    fleets.server.wait_for_crd_changes();
    let path = fleets.path("a") + "/scale?fieldManager=autoscaler";
    let mut scale = fleets.server.get(&path).ok();
    scale["spec"]["replicas"] = (scale["spec"]["replicas"].as_u64().unwrap() + 1).into();
    fleets.server.put(&path, &scale).ok();
    assert_eq!(fleets.get("a")["spec"], json!({field: replicas}));
}

#[test]
fn scaling_works_before_and_after_the_rewrite() {
    let fleets = scalable("scale");
    let waiting = "migrate cluster -m move.yaml --crds new.json --apply";
    fleets.run(waiting).exits(0);
    scale_up(&fleets, "count", 4);

    // An object that fails holds the tombstone up, but not the scaling of the others.
    fleets.store_despite_rules("both", json!({"count": 1, "size": 2}));
    fleets.run(MIGRATE).exits(1);
    scale_up(&fleets, "size", 5);
    fleets.run(waiting).exits(1);
    scale_up(&fleets, "size", 6);

    fleets.server.delete(&fleets.path("both")).ok();
    fleets.run(MIGRATE).exits(0);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    scale_up(&fleets, "size", 7);
    assert_eq!(fleets.installed_versions(), fleets.file("new.json")["spec"]["versions"]);
}

#[test]
fn a_crd_from_git_scales_again_once_the_objects_are_rewritten() {
    let fleets = scalable("gitscale");
    let plan = fleets.run("migrate cluster -m move.yaml").exits(0);
    plan.reports("crd-phase-missing", "points /scale at the old path");
    fleets.deliver("expand");
    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    scale_up(&fleets, "size", 4);
}
