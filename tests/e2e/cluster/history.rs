//! Several releases, one after another, with some skipped or rolled back.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::fleet::{Fleets, MIGRATE, Reports, object_of, strings};
use crate::server::Server;

const RECORD: &str = "crdsmith/migrations";
const READY: &str = "--apply --controller-ready";

/// `a` becomes `b` in r1.json, by m1.yaml. Then `x` becomes `z` in r2.json, by m2.yaml.
fn two_releases(test: &str) -> Fleets<'static> {
    let fleets = Fleets::without_crd(Server::shared(), test);
    let mut first = strings(&["b", "x"]);
    first["properties"]["b"]["default"] = "unset".into();
    let mut second = first.clone();
    second["properties"] = json!({"b": first["properties"]["b"], "z": {"type": "string"}});
    fleets
        .release("r0.json", strings(&["a", "x"]))
        .release("r1.json", first)
        .release("r2.json", second);
    fleets.write_migration(
        "m1.yaml",
        "kind: Fleet, version: v1",
        &["move: {from: spec.a, to: spec.b}"],
    );
    fleets.write_migration(
        "m2.yaml",
        "kind: Fleet, version: v1",
        &["move: {from: spec.x, to: spec.z}"],
    );
    fleets.install("r0.json");
    fleets.apply("one", json!({"a": "A", "x": "X"})).ok();
    fleets
}

/// Each migration's name, phase and unmigrated objects.
#[track_caller]
fn status(fleets: &Fleets<'_>, arguments: &str, exit: i32) -> Vec<String> {
    let report = fleets.run(format!("migrate status {arguments}").trim_end()).exits(exit).json();
    let mut kinds = report["kinds"].as_array().unwrap().iter();
    let kind = kinds.find(|kind| kind["crd"] == format!("fleets.{}", fleets.group)).unwrap();
    let line = |one: &Value| {
        format!("{} {} {}", one["name"], one["phase"], one["unmigrated"]).replace('"', "")
    };
    kind["migrations"].as_array().unwrap().iter().map(line).collect()
}

fn edit_record(fleets: &Fleets<'_>, text: Value) {
    fleets
        .server
        .merge_patch(&fleets.crd_path(), &json!({"metadata": {"annotations": {RECORD: text}}}))
        .ok();
}

#[test]
fn status_follows_a_migration_and_names_the_next_step() {
    let fleets = two_releases("progress");
    let run = "migrate cluster -m m1.yaml --crds r1.json --apply";
    let contract = "migrate contract -m m1.yaml --apply --manifests-ready";
    for (phase, next, command) in [
        ("pending 1", "deliver `phase: expand`", run),
        ("expand 1", "nothing has to change", &format!("{run} --controller-ready")),
        ("tombstone 0", "crdsmith migrate contract", contract),
    ] {
        assert_eq!(status(&fleets, "-m m1.yaml", 0), [format!("m1.yaml {phase}")]);
        fleets.run("migrate status -m m1.yaml").reports("migration-status", "1 object").says(next);
        fleets.run(command).exits(0);
    }
    assert_eq!(fleets.run("migrate status -m m1.yaml").json()["kinds"][0]["next"], Value::Null);
    assert_eq!(status(&fleets, "-m m2.yaml", 0), ["m1.yaml done 0", "m2.yaml pending 1"]);

    edit_record(&fleets, r#"{"version":2}"#.into());
    fleets.run(run).exits(2).says("reads version 1; upgrade crdsmith");
    edit_record(&fleets, Value::Null);
}

#[test]
fn status_needs_no_files() {
    // It reads every CRD, so no other test may be at work.
    let server = Server::start();
    let step = "move: {from: spec.a, to: spec.b}";
    let fleets = Fleets::between(&server, "bare", strings(&["a"]), strings(&["b"]), &[step]);
    fleets.run("migrate status").exits(0).says(r#""kinds": []"#);
    fleets.run(MIGRATE).exits(0);
    assert_eq!(status(&fleets, "", 0), ["move.yaml tombstone 0"]);
    edit_record(&fleets, Value::Null);
    assert_eq!(status(&fleets, "", 0), ["move spec.a to spec.b tombstone 0"]);
}

#[test]
fn chains_run_from_files_and_from_the_config() {
    let list = object_of(json!({"c": {"type": "array", "items": {"type": "string"}}}));
    let (first, second) = ("move: {from: spec.a, to: spec.b}", "move: {from: spec.b, to: spec.c}");
    let chains = [
        ("moves", [first, second], strings(&["c"]), json!({"c": "A"})),
        ("removal", [first, "remove: {path: spec.b}"], strings(&["c"]), json!({})),
        (
            "wrap",
            ["wrapList: {path: spec.a}", "move: {from: spec.a, to: spec.c}"],
            list,
            json!({"c": ["A"]}),
        ),
    ];
    let run = |(name, steps, new, expected): &(&str, [&str; 2], Value, Value),
               from_config: bool| {
        let test = format!("chain-{name}-{from_config}");
        let fleets =
            Fleets::between(Server::shared(), &test, strings(&["a"]), new.clone(), &steps[..1]);
        fleets.write_migration("next.yaml", "kind: Fleet, version: v1", &steps[1..]);
        fleets.apply("one", json!({"a": "A"})).ok();
        fleets.generate("new.json", &[("move.yaml", "done"), ("next.yaml", "done")]);
        let files = if from_config { "" } else { " -m move.yaml -m next.yaml" };
        fleets.run(&format!("migrate cluster{files} --crds out.yaml {READY}")).exits(0);
        fleets.run(&format!("migrate contract{files} --apply --manifests-ready")).exits(0);
        assert_eq!(fleets.get("one")["spec"], *expected);
        assert_eq!(fleets.installed_versions(), fleets.file("new.json")["spec"]["versions"]);
        assert_eq!(status(&fleets, "", 0), ["move.yaml done 0", "next.yaml done 0"]);
    };
    std::thread::scope(|scope| {
        for (chain, from_config) in chains.iter().flat_map(|it| [(it, false), (it, true)]) {
            scope.spawn(move || run(chain, from_config));
        }
    });
}

#[test]
fn a_skipped_change_of_type_is_pending_although_the_config_calls_it_done() {
    let step = "convert: {from: spec.grace, when: type(self) == string, value: duration(self).getSeconds()}";
    let new = object_of(json!({"grace": {"type": "integer"}}));
    let fleets = Fleets::between(Server::shared(), "retyped", strings(&["grace"]), new, &[step]);
    fleets.apply("one", json!({"grace": "90s"})).ok();
    fleets.generate("new.json", &[("move.yaml", "done")]);
    assert_eq!(status(&fleets, "", 1), ["move.yaml pending 1"]);
    fleets.run(&format!("migrate cluster --crds out.yaml {READY}")).exits(0);
    fleets.run("migrate contract --apply --manifests-ready").exits(0);
    assert_eq!(fleets.specs(), [json!({"grace": 90})]);
    assert_eq!(status(&fleets, "", 0), ["move.yaml done 0"]);
}

#[test]
fn a_cluster_that_skipped_a_release_is_told_so_and_catches_up() {
    let fleets = two_releases("skipped");
    fleets.generate("r2.json", &[("m1.yaml", "done"), ("m2.yaml", "expand")]);
    assert_eq!(status(&fleets, "", 1), ["m1.yaml pending 1", "m2.yaml pending 1"]);
    fleets.run("migrate cluster").exits(1).reports("cluster-behind", "has not been through");
    fleets
        .run("migrate cluster --crds out.yaml")
        .exits(1)
        .reports("cluster-behind", "spec.a was set");

    // Delivered all the same.
    fleets.deliver_generated();
    fleets
        .run(&format!("migrate cluster {READY}"))
        .exits(1)
        .reports("value-would-be-lost", "spec.a");
    fleets.run("migrate status").exits(1).reports("value-hidden", "spec.a");
    assert_eq!(fleets.in_etcd("one")["spec"], json!({"a": "A", "x": "X"}));
    fleets.run(&format!("migrate cluster --crds out.yaml {READY}")).exits(0);
    assert_eq!(fleets.specs(), [json!({"b": "A", "z": "X"})]);
}

#[test]
fn a_later_migration_keeps_an_earlier_tombstone() {
    for (test, is_recorded) in [("recorded", true), ("unrecorded", false)] {
        let fleets = two_releases(test);
        fleets.run(&format!("migrate cluster -m m1.yaml --crds r1.json {READY}")).exits(0);
        if !is_recorded {
            edit_record(&fleets, Value::Null);
        }
        let second = "migrate cluster -m m2.yaml --crds r2.json";
        let contract = "migrate contract -m m2.yaml --apply --manifests-ready".to_owned();
        for command in [format!("{second} --apply"), format!("{second} {READY}"), contract] {
            fleets.run(&command).exits(0);
            let refused = fleets.apply("stale", json!({"a": "A"}));
            assert!(
                refused.message().contains("spec.a has moved to spec.b"),
                "{command}: {refused:?}"
            );
        }
        fleets.run("migrate contract -m m1.yaml --apply --manifests-ready").exits(0);
        assert_eq!(fleets.specs(), [json!({"b": "A", "z": "X"})]);
        assert_eq!(fleets.installed_versions(), fleets.file("r2.json")["spec"]["versions"]);
    }
}

#[test]
fn a_rollback_is_noticed_and_its_hidden_values_come_back() {
    let fleets = two_releases("rollback");
    let first = "migrate cluster -m m1.yaml --crds r1.json";
    fleets.run(&format!("{first} {READY}")).exits(0);
    fleets.install("r0.json");
    assert_eq!(fleets.specs(), [json!({"x": "X"})]);

    assert_eq!(status(&fleets, "-m m1.yaml", 1), ["m1.yaml rolled-back 0"]);
    let plan = fleets.run(first).exits(0).reports("value-hidden", "spec.b was set in 1 object");
    plan.reports("crd-rolled-back", "before m1.yaml");
    fleets.release("other.json", strings(&["a", "z"]));
    let other = format!("migrate cluster -m m2.yaml --crds other.json {READY}");
    fleets.run(&other).exits(1).reports("crd-rolled-back", "before m1.yaml");
    edit_record(&fleets, Value::Null);
    fleets.run(&other).exits(1).reports("value-would-be-lost", "spec.b");

    fleets.run(&format!("{first} {READY}")).exits(0);
    assert_eq!(fleets.specs(), [json!({"b": "A", "x": "X"})]);
}

#[test]
fn a_rollback_over_a_chain_shows_a_default_that_is_no_value() {
    let mut old = strings(&["a"]);
    old["properties"]["a"]["default"] = "unset".into();
    let step = "move: {from: spec.a, to: spec.b}";
    let fleets = Fleets::between(Server::shared(), "phantom", old, strings(&["c"]), &[step]);
    let step = "move: {from: spec.b, to: spec.c}";
    fleets.write_migration("next.yaml", "kind: Fleet, version: v1", &[step]);
    fleets.apply("one", json!({"a": "A"})).ok();
    let run = format!("{MIGRATE} -m next.yaml");
    fleets.run(&run).exits(0);
    fleets.install("old.json");
    assert_eq!(fleets.specs(), [json!({"a": "unset"})]);
    fleets.run(&run).exits(0);
    assert_eq!(fleets.specs(), [json!({"c": "A"})]);
}
