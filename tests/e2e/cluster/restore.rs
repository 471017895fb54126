//! Backups, and going back.

use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::backups::backups;
use super::conversion::apply_old;
use super::fleet::Shape::{New, Old};
use super::fleet::{Fleets, MIGRATE, Reports, managers, object_of, spec, strings};
use super::interruptions::Running;
use super::versions::{between, start_webhook};
use crate::server::Server;
use crate::support::repository;

fn migrate(fleets: &Fleets<'_>) -> String {
    fleets.run(MIGRATE).exits(0).json()["backup"].as_str().unwrap().to_owned()
}

fn count(fleets: &Fleets<'_>, name: &str) {
    let path = format!("{}?fieldManager=counter", fleets.path(name));
    fleets.server.merge_patch(&path, &json!({"spec": {"counter": 1}})).ok();
}

#[test]
fn restore_undoes_the_migration_and_keeps_later_edits() {
    let fleets = Fleets::new(Server::shared(), "undo");
    fleets.apply("ssa", spec(Old, "gpu")).ok();
    fleets.kubectl_apply(&[fleets.manifest("csa", spec(Old, "arm"))]).exits(0);
    let before = fleets.get("csa");

    let backup = migrate(&fleets);
    let bytes = fleets.scratch.read(&backup);
    assert_eq!(
        fleets.scratch.path(&backup).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_ne!(migrate(&fleets), backup);
    fleets.run("migrate contract -m move.yaml --apply --manifests-ready").exits(0);
    count(&fleets, "ssa");

    let migrated = fleets.list();
    fleets
        .run(&format!("migrate restore {backup}"))
        .exits(0)
        .reports("cluster-plan", "2 to restore");
    assert_eq!(fleets.list(), migrated);
    assert_eq!(fleets.run(&format!("migrate restore {backup} --apply")).exits(0).rules(), [""; 0]);
    assert_eq!(fleets.scratch.read(&backup), bytes);

    assert_eq!(fleets.installed_versions(), fleets.file("old.json")["spec"]["versions"]);
    let after = fleets.get("csa");
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(after["metadata"]["annotations"], before["metadata"]["annotations"]);
    assert_eq!(fleets.get("ssa")["spec"]["pools"], spec(Old, "gpu")["pools"]);
    assert_eq!(managers(&fleets.get("ssa")), ["counter", "gitops"]);
    let bare = fleets.apply("ssa", json!({"pools": [{"name": "b", "pod": {"image": "x"}}]})).ok();
    assert_eq!(
        bare["spec"],
        json!({"counter": 1, "pools": [{"name": "b", "pod": {"image": "x"}}]})
    );
}

#[test]
fn restore_overwrites_and_recreates_only_when_told_to() {
    let fleets = Fleets::new(Server::shared(), "edited");
    fleets.apply("edited", spec(Old, "gpu")).ok();
    fleets.apply("deleted", spec(Old, "arm")).ok();
    let status = json!({"status": {"phase": "Ready"}});
    fleets
        .server
        .merge_patch(&(fleets.path("deleted") + "/status?fieldManager=operator"), &status)
        .ok();
    let restore = format!("migrate restore {} --apply", migrate(&fleets));
    let edited = fleets.apply("edited", spec(New, "ssd")).ok();
    fleets.server.delete(&fleets.path("deleted")).ok();
    fleets.apply("newer", spec(New, "tpu")).ok();

    let run = fleets.run(&restore).exits(1).reports("restore-conflict", "default/edited");
    run.reports("restore-incomplete", "default/deleted");
    assert_eq!(fleets.get("edited"), edited);

    let run = fleets.run(&format!("{restore} --force --recreate")).exits(1);
    let run = run.reports("restore-incomplete", "the CRD keeps both shapes");
    assert!(fleets.scratch.read(run.json()["backup"].as_str().unwrap()).contains("ssd"));
    assert_eq!(fleets.get("edited")["spec"], spec(Old, "gpu"));
    assert_eq!(fleets.get("newer")["spec"], spec(New, "tpu"));
    let recreated = fleets.get("deleted");
    assert_eq!((&recreated["spec"], &recreated["status"]), (&spec(Old, "arm"), &status["status"]));
    assert_eq!(managers(&recreated), ["gitops", "operator"]);
}

#[test]
fn a_version_1_backup_still_restores() {
    let fleets = Fleets::new(Server::shared(), "pinned");
    let mut sample = std::fs::read(repository("tests/fixtures/cluster/backup-v1.jsonl")).unwrap();
    // A killed run can leave half a record at the end.
    sample.extend(br#"{"record":"object","crd":"fle"#);
    fleets.scratch.write("backup.jsonl", sample);

    fleets
        .run("migrate restore backup.jsonl --apply --recreate")
        .exits(2)
        .says("this backup is of another");
    fleets.run("migrate restore backup.jsonl --apply --recreate --force").exits(0);
    let specs: Vec<Value> =
        fleets.list().into_iter().map(|mut object| object["spec"].take()).collect();
    assert_eq!(specs, [spec(Old, "gpu")]);
}

#[test]
fn the_backup_of_any_run_before_the_rewrite_brings_the_earlier_crd_back() {
    let mut old = strings(&["old", "host"]);
    old["properties"]["old"]["default"] = "d".into();
    let hosts = json!({"type": "array", "items": {"type": "string"}});
    let new = object_of(json!({"new": {"type": "string"}, "host": hosts}));
    let steps = ["move: {from: spec.old, to: spec.new}", "wrapList: {path: spec.host}"];
    let fleets = Fleets::between(Server::shared(), "runs", old, new, &steps);
    let before = fleets.apply("a", json!({"host": "h"})).ok()["spec"].take();
    for use_first in [true, false] {
        drop(Running::at_rate(&fleets, 1).until_it_says("installed the CRD"));
        let second = migrate(&fleets);
        let mut all = backups(&fleets);
        all.retain(|name| !second.ends_with(name));
        let first = all.last().unwrap();
        if !use_first {
            fleets.scratch.write("alone/backup.jsonl", fleets.scratch.read(&second));
            let plan = fleets.run("migrate restore alone/backup.jsonl").exits(1);
            plan.reports("restore-incomplete", "an earlier run had expanded the CRD");
        }
        let backup = if use_first { first } else { &second };
        assert_eq!(
            fleets.run(&format!("migrate restore {backup} --apply")).exits(0).rules(),
            [""; 0]
        );
        assert_eq!(fleets.installed_versions(), fleets.file("old.json")["spec"]["versions"]);
        assert_eq!(fleets.server.get(&fleets.crd_path()).ok()["metadata"].get("annotations"), None);
        assert_eq!(fleets.get("a")["spec"], before);
    }
}

#[test]
fn an_item_that_took_anothers_place_does_not_get_its_value() {
    let list =
        |field| object_of(json!({"l": {"type": "array", "items": strings(&["id", "w", field])}}));
    let step = "move: {from: 'spec.l[].old', to: 'spec.l[].new'}";
    let fleets = Fleets::between(Server::shared(), "unkeyed", list("old"), list("new"), &[step]);
    let [a, b] = ["a", "b"].map(|id| json!({"id": id, "old": id, "w": "1"}));
    let firsts = [
        ("edited", json!({"id": "a", "new": "a", "w": "2"})),
        ("replaced", json!({"id": "q", "w": "7"})),
        ("unclear", json!({"id": "q", "w": "1"})),
    ];
    firsts.iter().for_each(|(name, _)| drop(fleets.apply(name, json!({"l": [a, b]})).ok()));
    let backup = migrate(&fleets);
    let new_b = json!({"id": "b", "new": "b", "w": "1"});
    firsts
        .iter()
        .for_each(|(name, first)| drop(fleets.apply(name, json!({"l": [first, new_b]})).ok()));

    fleets
        .run(&format!("migrate restore {backup} --apply"))
        .exits(1)
        .reports("restore-conflict", "unclear");
    let edited = json!({"id": "a", "old": "a", "w": "2"});
    let lists = [[&edited, &b], [&firsts[1].1, &b], [&firsts[2].1, &new_b]];
    assert_eq!(fleets.specs(), lists.map(|list| json!({"l": list})));
}

#[test]
fn either_backup_of_two_runs_brings_the_latest_values_back() {
    let (old, new, step) = (strings(&["gone", "x"]), strings(&["x"]), "remove: {path: spec.gone}");
    let fleets = Fleets::between(Server::shared(), "stalevalue", old, new, &[step]);
    for (use_first, day) in [(true, "tuesday"), (false, "friday")] {
        fleets.apply("a", json!({"gone": "monday", "x": "X"})).ok();
        let run = fleets.run("migrate cluster -m move.yaml --crds new.json --apply").exits(0);
        let first = run.json()["backup"].as_str().unwrap().to_owned();
        let latest = json!({"gone": day, "x": "X"});
        ["a", "b"].into_iter().for_each(|name| drop(fleets.apply(name, latest.clone()).ok()));
        let second = migrate(&fleets);

        fleets.scratch.write("alone/backup.jsonl", fleets.scratch.read(&first));
        let alone = fleets.run("migrate restore alone/backup.jsonl --apply").exits(1);
        alone.reports("restore-conflict", "a later run may have saved newer values");
        let backup = if use_first { first } else { second };
        fleets.run(&format!("migrate restore {backup} --apply")).exits(0);
        assert_eq!(fleets.specs(), [latest.clone(), latest]);
    }
}

#[test]
fn a_finalizer_comes_back_and_one_that_is_left_fails() {
    let step = "mapValues: {path: 'metadata.finalizers[]', values: {a.io/old: a.io/new}}";
    let fleets =
        Fleets::between(Server::shared(), "finalized", strings(&["x"]), strings(&["x"]), &[step]);
    let create = |name, finalizer: &str| {
        fleets.apply(name, json!({"x": "X"})).ok();
        let patch = json!({"metadata": {"finalizers": [finalizer]}});
        fleets.server.merge_patch(&fleets.path(name), &patch).ok();
    };
    create("a", "a.io/old");
    let restore = format!("migrate restore {} --apply", migrate(&fleets));
    create("b", "a.io/new");
    fleets.run(&restore).exits(1).reports("restore-incomplete", "default/b");
    assert_eq!(fleets.get("a")["metadata"]["finalizers"], json!(["a.io/old"]));
    fleets.run(&format!("{restore} --rule restore-incomplete=warning")).exits(0);
}

#[test]
fn the_earlier_crd_waits_while_it_would_refuse_a_stored_value() {
    let schema = |host: Value, mode| {
        object_of(json!({"host": host, "mode": {"type": "string", "enum": [mode]}}))
    };
    let text = json!({"type": "string"});
    let (new, old) =
        (schema(json!({"type": "array", "items": text}), "Fast"), schema(text, "fast"));
    let steps =
        ["wrapList: {path: spec.host}", "mapValues: {path: spec.mode, values: {fast: Fast}}"];
    let fleets = Fleets::between(Server::shared(), "wrongtype", old, new, &steps);
    let before = fleets.apply("a", json!({"host": "x", "mode": "fast"})).ok()["spec"].take();
    let restore = format!("migrate restore {} --apply", migrate(&fleets));
    fleets.apply("b", json!({"host": ["y", "z"], "mode": "Fast"})).ok();
    let run = fleets.run(&restore).exits(1).reports("restore-incomplete", "not take spec.host");
    run.reports("restore-incomplete", "not take spec.mode");
    assert_eq!(fleets.get("a")["spec"], before);
    fleets.apply("b", json!({"host": "y"})).ok();
    fleets.run(&restore).exits(0);
    assert_eq!(fleets.installed_versions(), fleets.file("old.json")["spec"]["versions"]);
}

#[test]
fn what_only_the_conversion_annotation_had_comes_back() {
    let steps = [
        "remove: {path: spec.gone}",
        "convert: {from: spec.t, to: spec.ts, value: duration(self).getSeconds(), \
         reverse: string(self) + 's', lossy: true}",
    ];
    let new = object_of(json!({"ts": {"type": "integer"}}));
    let fleets = between(Server::shared(), "undoacross", strings(&["t", "gone"]), new, &steps);
    let before = json!({"t": "1500ms", "gone": "G"});
    apply_old(&fleets, "a", "gitops", before.clone()).ok();
    let _webhook = start_webhook(&fleets);
    let restore = format!("migrate restore {} --apply", migrate(&fleets));
    let mut replaced = fleets.get("a");
    replaced["metadata"]["annotations"].take();
    fleets.server.put(&fleets.path("a"), &replaced).ok();
    let old = || fleets.server.get(&fleets.path_in("v1beta1", "a")).ok()["spec"].take();
    assert_eq!(old(), json!({"t": "1s"}));

    fleets.run(&restore).exits(1).reports("restore-incomplete", "versions have changed");
    assert_eq!(old(), before);
}
