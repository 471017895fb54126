//! What stops a run, and what it leaves alone.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::fleet::Shape::{New, Old};
use super::fleet::{Fleets, MIGRATE, MOVE, Reports, spec, spec_schema, version};
use crate::server::{LIMITED_USER, Server, wait_until};

#[test]
fn missing_permissions_are_reported_before_the_first_write() {
    let fleets = Fleets::new(Server::shared(), "rbac");
    fleets.apply("a", spec(Old, "gpu")).ok();
    let grant = |crd_verbs: &[&str]| {
        let (rbac, name) = ("rbac.authorization.k8s.io", &fleets.group);
        let role = json!({
            "apiVersion": format!("{rbac}/v1"), "kind": "ClusterRole", "metadata": {"name": name},
            "rules": [
                {"apiGroups": [name], "resources": ["fleets"], "verbs": ["get", "list", "update"]},
                {
                    "apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"],
                    "resourceNames": [format!("fleets.{name}")], "verbs": crd_verbs,
                },
            ],
        });
        let binding = json!({
            "apiVersion": format!("{rbac}/v1"), "kind": "ClusterRoleBinding", "metadata": {"name": name},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            "subjects": [{"apiGroup": rbac, "kind": "User", "name": LIMITED_USER}],
        });
        fleets.server.apply(&format!("/apis/{rbac}/v1/clusterroles/{name}"), "tests", &role).ok();
        fleets
            .server
            .apply(&format!("/apis/{rbac}/v1/clusterrolebindings/{name}"), "tests", &binding)
            .ok();
    };
    let migrate = || fleets.run(&format!("{MIGRATE} --context {LIMITED_USER}"));
    let before = (fleets.list(), fleets.installed_versions(), fleets.scratch.snapshot());

    migrate()
        .exits(2)
        .reports("permission-missing", "list fleets")
        .reports("permission-missing", "update fleets");
    grant(&["get"]);
    wait_until("the role is in force", || migrate().findings().len() == 1);
    migrate().exits(2).reports("permission-missing", "update customresourcedefinitions");
    let plan = fleets
        .run(&format!("migrate cluster -m move.yaml --crds new.json --context {LIMITED_USER}"));
    plan.exits(0).reports("permission-missing", "update").reports("cluster-plan", "1 to rewrite");
    assert_eq!(before, (fleets.list(), fleets.installed_versions(), fleets.scratch.snapshot()));

    grant(&["get", "update"]);
    wait_until("the role is in force", || migrate().code != Some(2));
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
}

#[test]
fn objects_that_cannot_be_migrated_are_named_and_left_alone() {
    let mut new = spec_schema(New);
    let pool = &mut new["properties"]["pools"]["items"];
    pool["properties"]["tolerations"]["items"]["properties"]["key"]["maxLength"] = 3.into();
    pool["required"] = json!(["name", "tolerations"]);
    let fleets = Fleets::between(Server::shared(), "failing", spec_schema(Old), new, &[MOVE]);
    fleets.apply("fine", spec(Old, "gpu")).ok();
    fleets.apply("invalid", spec(Old, "too-long")).ok();

    let plan = fleets.run("migrate cluster -m move.yaml --crds new.json").exits(1);
    plan.reports("object-refused", "default/invalid")
        .reports("object-invalid-later", "default/fine");
    fleets.run("migrate cluster -m move.yaml --crds new.json --apply").exits(1);
    let mut both = spec(Old, "gpu");
    both["pools"][0]["tolerations"] = json!([{"key": "arm"}]);
    let untouched = [fleets.store_despite_rules("both", both), fleets.get("invalid")];

    let run = fleets.run(MIGRATE).exits(1);
    run.reports("object-refused", "default/invalid")
        .reports("object-unmigratable", "different values");
    assert_eq!([fleets.get("both"), fleets.get("invalid")], untouched);
    assert_eq!(fleets.get("fine")["spec"], spec(New, "gpu"));
    // There is no tombstone yet, so the owner can still fix the old shape.
    fleets.apply("invalid", spec(Old, "ok")).ok();
}

#[test]
fn a_crd_that_hides_values_or_is_refused_is_not_installed() {
    let fleets = Fleets::new(Server::shared(), "guard");
    let mut counted = spec(Old, "gpu");
    counted["counter"] = 1.into();
    fleets.apply("a", counted).ok();
    let before = (fleets.list(), fleets.installed_versions());

    fleets.scratch.edit("new.json", "counter", "tally");
    fleets.run(MIGRATE).exits(1).reports("value-would-be-lost", "spec.counter");
    fleets.scratch.edit("new.json", "tally", "counter").edit("new.json", "Namespaced", "Cluster");
    fleets.run(MIGRATE).exits(1).reports("crd-update-refused", "immutable");
    assert_eq!(before, (fleets.list(), fleets.installed_versions()));

    fleets.write_migration(
        "name.yaml",
        "kind: Fleet",
        &["mapValues: {path: metadata.name, values: {a: b}}"],
    );
    let rename = "migrate cluster -m name.yaml --apply --controller-ready";
    fleets.run(rename).exits(1).reports("object-unmigratable", "changes metadata.name");
    // A step that is meant for manifests, and changes no stored object, is no obstacle.
    let step = "default: {path: metadata.namespace, value: other}";
    fleets.write_migration("name.yaml", "kind: Fleet", &[step]);
    fleets.run(rename).exits(0);
    assert_eq!(before.0, fleets.list());
    fleets.scratch.edit("move.yaml", "Fleet", "Fleat");
    fleets.run(MIGRATE).exits(2).says("did you mean `Fleet`?");
}

#[test]
fn a_list_that_managers_share_is_not_made_atomic() {
    let old = spec_schema(Old);
    let mut new = old.clone();
    let pod = &old["properties"]["pools"]["items"]["properties"]["pod"];
    let pool = json!({"type": "object", "properties": {"pod": pod}});
    new["properties"]["pools"] = json!({"type": "object", "additionalProperties": pool});
    let steps = ["listToMap: {path: spec.pools, key: name}"];
    let fleets = Fleets::between(Server::shared(), "unmerged", old, new, &steps);
    fleets.apply("a", spec(Old, "gpu")).ok();
    let extra = fleets.manifest("a", json!({"pools": [{"name": "extra"}]}));
    fleets.server.apply(&fleets.path("a"), "autoscaler", &extra).ok();
    let before = (fleets.list(), fleets.installed_versions());

    fleets.run(MIGRATE).exits(1).reports("value-would-be-lost", "does not merge spec.pools");
    let plan = "migrate cluster -m move.yaml";
    fleets
        .run(plan)
        .exits(1)
        .reports("value-would-be-lost", "to install does not merge spec.pools");
    assert_eq!(before, (fleets.list(), fleets.installed_versions()));

    // Delivered all the same, it is safe again once the objects are rewritten behind a tombstone.
    fleets.deliver("expand");
    fleets.run(plan).exits(0).reports("value-would-be-lost", "cluster's CRD does not merge");
    fleets.run(&format!("{plan} --apply --controller-ready")).exits(0);
    fleets.deliver("tombstone");
    assert_eq!(fleets.run(plan).exits(0).rules(), ["cluster-plan"]);
    assert_eq!(fleets.apply("a", spec(Old, "gpu")).status, 422);
    let applied = fleets.apply("a", json!({"pools": {"c": {}}})).ok();
    assert_eq!(applied["spec"]["pools"], json!({"c": {}, "extra": {}}));
}

#[test]
fn a_write_that_the_storage_version_would_prune_is_not_made() {
    let fleets = Fleets::without_crd(Server::shared(), "pruned");
    let crd = |shape| {
        let mut served = version("v1", spec_schema(shape));
        served["storage"] = false.into();
        fleets.crd(&[served, version("v1beta1", spec_schema(Old))]).to_string()
    };
    fleets.scratch.write("old.json", crd(Old)).write("new.json", crd(New));
    fleets.write_migration("move.yaml", "kind: Fleet, version: v1", &[MOVE]);
    fleets.install("old.json");
    let before = fleets.apply("a", spec(Old, "gpu")).ok();

    fleets
        .run(MIGRATE)
        .exits(1)
        .reports("value-would-be-lost", "not keep spec.pools[0].tolerations");
    assert_eq!(fleets.get("a"), before);
}
