//! Every step, and the places where a value or its owner is easily lost.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::fleet::Shape::{New, Old};
use super::fleet::{Fleets, MIGRATE, MOVE, managers, object_of, spec, spec_schema, version};
use crate::server::{Server, collection_path};

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

#[test]
fn every_step_leaves_its_fields_with_their_owners() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let mut keyed = list_of(object_of(json!({"name": text, "size": number})));
    keyed["items"]["required"] = json!(["name"]);
    keyed["x-kubernetes-list-type"] = "map".into();
    keyed["x-kubernetes-list-map-keys"] = json!(["name"]);
    let map = json!({"type": "object", "additionalProperties": object_of(json!({"size": number}))});
    let old = object_of(json!({
        "legacy": text, "mode": {"type": "string", "enum": ["fast"]}, "host": text, "taint": text,
        "disks": keyed, "zones": map, "tags": list_of(text.clone()), "limits": map,
        "atomic": list_of(object_of(json!({"a": number}))),
    }));
    let mut new = object_of(json!({
        "mode": {"type": "string", "enum": ["Fast"]}, "host": list_of(text.clone()),
        "taint": object_of(json!({"key": text, "operator": text})), "disks": map, "zones": keyed,
        "tags": list_of(text.clone()), "region": text, "quota": object_of(json!({"limits": map})),
        "atomic": list_of(object_of(json!({"b": number}))),
    }));
    new["required"] = json!(["region"]);
    let steps = [
        "remove: {path: spec.legacy}",
        "mapValues: {path: spec.mode, values: {fast: Fast}}",
        "wrapList: {path: spec.host}",
        "wrapObject: {path: spec.taint, key: key, with: {operator: Exists}}",
        "listToMap: {path: spec.disks, key: name}",
        "mapToList: {path: spec.zones, key: name}",
        "ensure: {path: spec.tags, item: base}",
        "default: {path: spec.region, value: north}",
        "move: {from: spec.limits, to: spec.quota.limits}",
        "move: {from: 'spec.atomic[].a', to: 'spec.atomic[].b'}",
    ];
    let fleets = Fleets::between(Server::shared(), "steps", old, new, &steps);
    let before = json!({
        "legacy": "x", "mode": "fast", "host": "h", "taint": "gpu", "tags": ["t"],
        "disks": [{"name": "d", "size": 1}], "zones": {"z": {"size": 2}},
        "limits": {"cpu": {"size": 3}}, "atomic": [{"a": 4}],
    });
    fleets.apply("a", before.clone()).ok();
    let autoscaler =
        |spec| fleets.server.apply(&fleets.path("a"), "autoscaler", &fleets.manifest("a", spec));
    autoscaler(json!({"limits": {"memory": {"size": 5}}})).ok();
    fleets.kubectl_apply(&[fleets.manifest("b", before)]).exits(0);

    fleets.run(MIGRATE).exits(0);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    assert_eq!(fleets.installed_versions(), fleets.file("new.json")["spec"]["versions"]);
    let after = json!({
        "mode": "Fast", "host": ["h"], "taint": {"key": "gpu", "operator": "Exists"},
        "tags": ["t", "base"], "disks": {"d": {"size": 1}}, "zones": [{"name": "z", "size": 2}],
        "quota": {"limits": {"cpu": {"size": 3}}}, "atomic": [{"b": 4}], "region": "north",
    });
    assert_eq!(fleets.get("b")["spec"], after);
    assert_eq!(managers(&fleets.get("a")), ["autoscaler", "gitops"]);
    assert_eq!(autoscaler(json!({"quota": {"limits": {"cpu": {"size": 9}}}})).status, 409);

    let left = fleets.apply("a", json!({"region": "south"})).ok();
    assert_eq!(
        left["spec"],
        json!({"region": "south", "quota": {"limits": {"memory": {"size": 5}}}})
    );
    fleets.kubectl_apply(&[fleets.manifest("b", json!({"region": "south"}))]).exits(0);
    assert_eq!(fleets.get("b")["spec"], json!({"region": "south"}));
}

#[test]
fn values_move_within_into_and_out_of_the_status() {
    let text = json!({"type": "string"});
    let with = |spec: &str, status: [&str; 2]| {
        let mut version = version("v1", object_of(json!({spec: text})));
        let status = object_of(json!({status[0]: text, status[1]: text}));
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
        version
    };
    let fleets = Fleets::without_crd(Server::shared(), "status");
    let steps =
        ["move: {from: status.phase, to: status.state}", "move: {from: spec.id, to: status.id}"];
    fleets.set_up(with("id", ["phase", "url"]), with("url", ["state", "id"]), &steps);
    fleets.write_migration("out.yaml", "kind: Fleet", &["move: {from: status.url, to: spec.url}"]);
    let operator = |status: Value| {
        let mut manifest = fleets.manifest("a", json!({}));
        manifest["status"] = status;
        fleets.server.apply(&(fleets.path("a") + "/status"), "operator", &manifest).ok()
    };
    fleets.apply("a", json!({"id": "7"})).ok();
    operator(json!({"phase": "Ready", "url": "u"}));

    fleets.run(&format!("{MIGRATE} -m out.yaml")).exits(1).says("both into and out of the status");
    fleets.run("migrate cluster -m out.yaml --apply --controller-ready").exits(0);
    fleets.run(&format!("{MIGRATE} -m out.yaml")).exits(0);
    let moved = fleets.get("a");
    assert_eq!(moved["spec"], json!({"url": "u"}));
    assert_eq!(moved["status"], json!({"state": "Ready", "id": "7"}));
    assert_eq!(managers(&moved), ["gitops", "operator"]);
    assert_eq!(operator(json!({"state": "Gone"}))["status"]["state"], "Gone");
}

#[test]
fn several_kinds_other_namespaces_and_objects_being_deleted_are_migrated() {
    let fleets = Fleets::new(Server::shared(), "kinds");
    let server = fleets.server;
    let cluster_scoped = |file: &str| {
        let text =
            fleets.scratch.read(file).replace("Fleet", "Armada").replace("fleets", "armadas");
        serde_json::from_str::<Value>(&text.replace("Namespaced", "Cluster")).unwrap()
    };
    server.install_crd(&cluster_scoped("old.json"));
    fleets.scratch.write("armada.json", cluster_scoped("new.json").to_string());
    fleets.write_migration("move.yaml", "kind: [Fleet, Armada]", &[MOVE]);

    let mut armada = fleets.manifest("a", spec(Old, "gpu"));
    (armada["kind"], armada["metadata"]) = ("Armada".into(), json!({"name": "a"}));
    let armadas = collection_path(&cluster_scoped("old.json"), "v1", "");
    server.post(&armadas, &armada).ok();
    let mut leaving = fleets.manifest("a", spec(Old, "gpu"));
    leaving["metadata"] = json!({"name": "a", "finalizers": ["example.com/drain"]});
    let elsewhere = collection_path(&fleets.crd(&[]), "v1", "kinds");
    server.create_namespace("kinds");
    server.post(&elsewhere, &leaving).ok();
    server.delete(&format!("{elsewhere}/a")).ok();
    // An object may have no record of its managers at all.
    let untracked = json!({"metadata": {"managedFields": [{}]}});
    fleets.apply("untracked", spec(Old, "gpu")).ok();
    server.merge_patch(&fleets.path("untracked"), &untracked).ok();

    fleets.run(MIGRATE).exits(2).says("--crds has no CRD named armadas");
    assert_eq!(fleets.run(&format!("{MIGRATE} --crds armada.json")).exits(0).json()["changed"], 3);
    for path in [format!("{armadas}/a"), format!("{elsewhere}/a"), fleets.path("untracked")] {
        assert_eq!(server.get(&path).ok()["spec"], spec(New, "gpu"));
    }
}

#[test]
fn an_immutable_parent_does_not_block_the_move() {
    let [old, new] = [Old, New].map(|shape| {
        let mut schema = spec_schema(shape);
        schema["properties"]["pools"]["maxItems"] = 8.into();
        schema["properties"]["pools"]["x-kubernetes-validations"] =
            json!([{"rule": "self == oldSelf"}]);
        schema
    });
    let fleets = Fleets::between(Server::shared(), "immutable", old, new, &[MOVE]);
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.run(MIGRATE).exits(0);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
    assert_eq!(fleets.apply("a", spec(New, "arm")).status, 422);
}

#[test]
fn a_migration_that_is_done_does_not_block_the_next() {
    let fleets = Fleets::new(Server::shared(), "second");
    fleets.apply("a", spec(Old, "gpu")).ok();
    fleets.run("migrate cluster -m move.yaml --crds new.json --apply").exits(0);
    let earlier = "move: {from: spec.count, to: spec.counter}";
    fleets.write_migration("earlier.yaml", "kind: Fleet", &[earlier]);
    let config = json!({
        "version": 1, "sources": [{"files": "new.json"}], "outputs": [{"dir": "generated"}],
        "migrations": [{"file": "earlier.yaml", "phase": "done"}, {"file": "move.yaml"}],
    });
    fleets.scratch.write("crdsmith.yaml", config.to_string());

    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    assert_eq!(fleets.get("a")["spec"], spec(New, "gpu"));
}

#[test]
fn an_owner_can_apply_an_emptied_object_once_it_is_rewritten() {
    let disks = |disk| json!({"type": "object", "additionalProperties": object_of(disk)});
    let text = json!({"type": "string"});
    let [old, new] = [json!({"bus": text, "extra": text}), json!({"bus": text})]
        .map(|disk| object_of(json!({"disks": disks(disk)})));
    let steps = ["remove: {path: spec.disks.*.extra}"];
    let fleets = Fleets::between(Server::shared(), "emptied", old, new, &steps);
    fleets.apply("a", json!({"disks": {"d": {"extra": "x"}}})).ok();
    let emptied = json!({"disks": {"d": {}}});

    fleets.deliver("expand");
    let refused = fleets.apply("a", emptied.clone());
    assert!(refused.message().contains(r#"spec.disks.d: Invalid value: "null""#), "{refused:?}");
    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    assert_eq!(fleets.apply("a", emptied.clone()).ok()["spec"], emptied);
}
