//! Values that a run could change or lose without any write failing.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::admission::Admission;
use super::fleet::{Fleets, MIGRATE, Reports, managers, object_of, strings, version};
use crate::server::{Server, wait_until};

const RENAME: &str = "move: {from: spec.old, to: spec.new}";
const PLAN: &str = "migrate cluster -m move.yaml --crds new.json";
const CONTRACT: &str = "migrate contract -m move.yaml --apply --manifests-ready";

fn with_default(field: &str, default: &str) -> Value {
    object_of(json!({field: {"type": "string", "default": default}, "other": {"type": "string"}}))
}

/// An object from before `spec.old` and its default, which it shows on every read.
fn defaulted_on_read(test: &str) -> Fleets<'static> {
    let new = with_default("new", "Delete");
    let fleets = Fleets::between(Server::shared(), test, strings(&["other"]), new, &[RENAME]);
    fleets.apply("a", json!({"other": "o"})).ok();
    fleets.release("old.json", with_default("old", "Retain")).install("old.json");
    assert_eq!(fleets.get("a")["spec"]["old"], "Retain");
    fleets
}

#[test]
fn a_default_that_only_reads_show_moves_like_any_value() {
    let fleets = defaulted_on_read("readdefault");
    fleets.run(PLAN).exits(0).reports("cluster-plan", "1 to rewrite");
    fleets.run(&format!("{PLAN} --apply")).exits(0);
    assert_eq!(fleets.get("a")["spec"]["old"], "Retain");
    assert_eq!(fleets.run(MIGRATE).exits(0).json()["changed"], 1);
    fleets.run(CONTRACT).exits(0);
    assert_eq!(fleets.get("a")["spec"], json!({"new": "Retain", "other": "o"}));
}

#[test]
fn the_plan_holds_back_a_delivery_that_would_drop_such_a_default() {
    let fleets = defaulted_on_read("gitdefault");
    fleets.generate("new.json", &[("move.yaml", "expand")]);
    let plan = "migrate cluster --crds out.yaml";
    fleets.run(plan).exits(1).reports("cluster-behind", "spec.old was set in 1 object");
    fleets.run(&format!("{plan} --apply")).exits(0);
    fleets.run(plan).exits(0);
    fleets.deliver("expand");
    assert_eq!(fleets.get("a")["spec"]["old"], "Retain");
}

#[test]
fn a_default_does_not_stand_in_for_a_hidden_value() {
    let [old, new] = [with_default("old", "Retain"), with_default("new", "Delete")];
    let fleets = Fleets::between(Server::shared(), "standin", old, new, &[RENAME]);
    fleets.apply("a", json!({"other": "o"})).ok();
    fleets.install("new.json");
    assert_eq!(fleets.get("a")["spec"]["new"], "Delete");
    fleets.run(MIGRATE).exits(0);
    assert_eq!(fleets.get("a")["spec"], json!({"new": "Retain", "other": "o"}));
}

#[test]
fn a_value_that_admission_would_change_stops_the_run_and_the_plan() {
    let sized = |field: &str| object_of(json!({field: {"type": "integer"}}));
    let fleets =
        Fleets::between(Server::shared(), "mutated", sized("old"), sized("new"), &[RENAME]);
    fleets.apply("zero", json!({"old": 0})).ok();
    fleets.apply("two", json!({"old": 2})).ok();
    fleets.run(&format!("{PLAN} --apply")).exits(0);
    // A defaulter that takes 0 for unset.
    let _defaulter = Admission::start(&fleets, |object| match object["spec"]["new"] == 0 {
        true => json!([{"op": "add", "path": "/spec/new", "value": 3}]),
        false => json!([]),
    });
    let (path, patch) =
        (fleets.path("two") + "?dryRun=All", json!({"spec": {"old": null, "new": 0}}));
    wait_until("the webhook is called", || {
        fleets.server.merge_patch(&path, &patch).body["spec"]["new"] == 3
    });

    for command in [PLAN, MIGRATE] {
        let message = "default/zero: the server would accept the write, but change spec.new";
        fleets.run(command).exits(1).reports("value-would-be-lost", message);
    }
    assert_eq!(fleets.specs(), [json!({"new": 2}), json!({"old": 0})]);
}

#[test]
fn a_served_version_that_lacks_the_new_path_stops_the_rewrite() {
    let fleets = Fleets::without_crd(Server::shared(), "served");
    let crd = |stored: &[&str], other: &[&str]| {
        let mut other = version("v1beta1", strings(other));
        other["storage"] = false.into();
        fleets.crd(&[version("v1", strings(stored)), other]).to_string()
    };
    fleets
        .scratch
        .write("old.json", crd(&["old"], &["old"]))
        .write("new.json", crd(&["new"], &["old"]));
    fleets.write_migration("move.yaml", "kind: Fleet, version: v1", &[RENAME]);
    fleets.install("old.json");
    let before = fleets.apply("a", json!({"old": "A"})).ok();
    for command in [PLAN, MIGRATE] {
        fleets
            .run(command)
            .exits(1)
            .reports("value-would-be-lost", "v1beta1 would not keep spec.new");
    }
    assert_eq!(fleets.get("a"), before);

    fleets.scratch.write("new.json", crd(&["new"], &["old", "new"]));
    fleets.run(MIGRATE).exits(0);
    let label = json!({"metadata": {"labels": {"x": "y"}}});
    fleets.server.merge_patch(&fleets.path_in("v1beta1", "a"), &label).ok();
    assert_eq!(fleets.specs(), [json!({"new": "A"})]);
}

#[test]
fn an_object_that_the_final_schema_refuses_holds_up_tombstone_and_contract() {
    let mut new = strings(&["new", "other"]);
    new["required"] = json!(["new"]);
    let fleets =
        Fleets::between(Server::shared(), "invalid", strings(&["old", "other"]), new, &[RENAME]);
    fleets.apply("a", json!({"other": "o"})).ok();
    for command in [PLAN, MIGRATE, CONTRACT] {
        fleets.run(command).exits(1).reports("object-invalid-later", "default/a");
    }
    fleets.apply("a", json!({"old": "A"})).ok();
    fleets.run(MIGRATE).exits(0);
    fleets.run(CONTRACT).exits(0);
}

#[test]
fn a_field_that_an_earlier_crd_dropped_is_erased_only_on_request() {
    let [old, new] = [strings(&["old", "legacy"]), strings(&["new"])];
    let fleets = Fleets::between(Server::shared(), "dropped", old, new, &[RENAME]);
    fleets.apply("a", json!({"old": "A", "legacy": "kept"})).ok();
    fleets.release("old.json", strings(&["old"])).install("old.json");
    let files = fleets.scratch.snapshot();

    for command in [PLAN, MIGRATE] {
        fleets
            .run(command)
            .exits(1)
            .reports("value-would-be-lost", "spec.legacy was set in 1 object");
    }
    assert!(fleets.in_etcd("a").to_string().contains("kept"));
    assert_eq!(fleets.scratch.snapshot(), files);
    fleets.run(&format!("{MIGRATE} --erase-hidden spec.legacy")).exits(0);
    assert_eq!(fleets.in_etcd("a")["spec"], json!({"new": "A"}));
    assert_eq!(fleets.run(PLAN).exits(0).rules(), ["cluster-plan"]);
}

#[test]
fn a_very_large_object_keeps_its_managers_or_says_that_it_did_not() {
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let [old, new] =
        ["old", "new"].map(|field| object_of(json!({field: map, "pad": {"type": "string"}})));
    let padding = format!("default: {{path: spec.pad, value: {}}}", "p".repeat(20_000));
    let fleets = Fleets::between(Server::shared(), "huge", old, new, &[RENAME, &padding]);
    let entries = |count| Value::from_iter((0..count).map(|key| (format!("{key:0>1000}"), "v")));
    // With its managedFields, the first takes 1.2 MB, and the second nearly all that etcd stores.
    fleets.apply("a", json!({"old": entries(600)})).ok();
    fleets.apply("b", json!({"old": entries(772)})).ok();

    let run = fleets.run(MIGRATE).exits(1).reports("ownership-lost", "default/b");
    assert_eq!(run.rules().iter().filter(|rule| *rule == "ownership-lost").count(), 1);
    assert_eq!(managers(&fleets.get("a")), ["gitops"]);
    assert!(fleets.get("b")["spec"]["new"] == entries(772));
    assert_eq!(fleets.apply("a", json!({"new": entries(1)})).ok()["spec"]["new"], entries(1));
}
