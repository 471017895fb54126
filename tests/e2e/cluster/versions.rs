//! Migrations across versions that cannot simply go through.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::conversion::{Webhook, apply_old, old_manifest, use_webhook};
use super::fleet::{Fleets, MIGRATE, Reports, managers, object_of, strings, version};
use super::interruptions::Running;
use crate::server::{Server, SlowWatch};

const RENAME: &str = "move: {from: spec.old, to: spec.new}";
const TARGET: &str = "kind: Fleet, version: v1beta1, toVersion: v1";
const ACCEPTED: &str = "--rule value-only-in-annotation=warning";
pub const PLAN: &str = "migrate cluster -m move.yaml --crds new.json";
pub const CONTRACT: &str = "migrate contract -m move.yaml --apply";

/// Installs v1beta1 alone, and writes new.json with v1 stored.
pub fn between<'a>(
    server: &'a Server,
    test: &str,
    old: Value,
    new: Value,
    steps: &[&str],
) -> Fleets<'a> {
    let (fleets, mut old) = (Fleets::without_crd(server, test), version("v1beta1", old));
    fleets.scratch.write("old.json", fleets.crd(std::slice::from_ref(&old)).to_string());
    old["storage"] = false.into();
    fleets.scratch.write("new.json", fleets.crd(&[old, version("v1", new)]).to_string());
    fleets.write_migration("move.yaml", TARGET, steps);
    fleets.install("old.json");
    fleets
}

fn storing_the_old_version(fleets: &Fleets<'_>) -> Value {
    let mut both = fleets.file("new.json");
    for version in both["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = (version["name"] == "v1beta1").into();
    }
    both
}

pub fn start_webhook(fleets: &Fleets<'_>) -> Webhook {
    let webhook = Webhook::start(fleets, "--crds new.json");
    use_webhook(fleets, &webhook);
    webhook
}

pub fn stored_versions(fleets: &Fleets<'_>) -> Value {
    fleets.server.get(&fleets.crd_path()).ok()["status"]["storedVersions"].take()
}

#[test]
fn an_object_that_would_fail_every_list_is_named_before_the_crd_is_installed() {
    let free = json!({"x-kubernetes-preserve-unknown-fields": true});
    let [old, new] =
        [json!({"gone": {"type": "string"}, "free": free}), json!({"free": free})].map(object_of);
    let fleets = between(Server::shared(), "overflow", old, new, &["remove: {path: spec.gone}"]);
    let mut webhook = start_webhook(&fleets);
    let nested = |levels| json!({"free": (0..levels).fold(json!(1), |inner, _| json!([inner]))});
    let objects = [
        ("big", json!({"gone": "x".repeat(300_000)}), 1),
        ("deep", nested(123), 1),
        ("deeper", nested(125), 2),
    ];
    let before = fleets.installed_versions();
    for (name, spec, exit) in objects {
        apply_old(&fleets, name, "gitops", spec.clone()).ok();
        for command in [PLAN, MIGRATE] {
            let run = fleets.run(command).exits(exit).says(&format!("default/{name}"));
            assert_eq!(run.rules().contains(&"object-unconvertible".into()), exit == 1, "{run}");
        }
        assert_eq!(fleets.installed_versions(), before);

        webhook.review(&old_manifest(&fleets, name, spec), &format!("{}/v1", fleets.group));
        assert!(webhook.log.any(|line| line.unwrap().contains(&format!("`default/{name}`"))));
        fleets.server.delete(&fleets.path_in("v1beta1", name)).ok();
    }
}

#[test]
fn a_value_of_the_wrong_type_is_not_stored_in_the_new_version() {
    let new = object_of(json!({"config": strings(&["inputs"])}));
    let fleets = between(Server::shared(), "mistyped", strings(&["config"]), new, &[]);
    apply_old(&fleets, "a", "gitops", json!({"config": "inputs: http"})).ok();
    for command in [PLAN, MIGRATE] {
        fleets.run(command).exits(1).reports("object-invalid-later", "default/a");
    }
    assert_eq!(stored_versions(&fleets), json!(["v1beta1"]));
    fleets.run(CONTRACT).exits(1);
}

#[test]
fn a_webhook_that_lacks_a_step_is_noticed() {
    let [old, new] = [strings(&["old", "o2"]), strings(&["new", "n2"])];
    let fleets = between(Server::shared(), "stale", old, new, &[RENAME]);
    apply_old(&fleets, "a", "gitops", json!({"old": "A", "o2": "O"})).ok();
    let _stale = start_webhook(&fleets);
    fleets.scratch.copy(&fleets.scratch.path("move.yaml"), "stale.yaml");
    fleets.write_migration("move.yaml", TARGET, &[RENAME, "move: {from: spec.o2, to: spec.n2}"]);
    for command in [MIGRATE, PLAN] {
        fleets.run(command).exits(1).reports("value-would-be-lost", "as v1 loses spec.n2");
    }
    assert_eq!(stored_versions(&fleets), json!(["v1beta1"]));

    // Stored that way all the same, the value holds up the contraction until it is in its place.
    let stale = "migrate cluster -m stale.yaml --crds new.json --apply";
    fleets.run(stale).exits(1).reports("value-only-in-annotation", "spec.o2");
    assert_eq!(stored_versions(&fleets), json!(["v1beta1"]));
    fleets.run(&format!("{stale} {ACCEPTED}")).exits(0);
    fleets.run(CONTRACT).exits(1).reports("value-only-in-annotation", "default/a: spec.n2");
    fleets.server.merge_patch(&fleets.path("a"), &json!({"spec": {"n2": "O"}})).ok();
    fleets.run(MIGRATE).exits(0);
    fleets.run(CONTRACT).exits(0);
    assert_eq!(fleets.specs(), [json!({"new": "A", "n2": "O"})]);
}

#[test]
fn an_apply_in_the_old_version_still_deletes_what_only_that_version_has() {
    let [old, new] = [strings(&["old", "legacy", "only"]), strings(&["new"])];
    let fleets =
        between(Server::shared(), "deleting", old, new, &[RENAME, "remove: {path: spec.legacy}"]);
    let all = json!({"old": "A", "legacy": "L", "only": "O"});
    apply_old(&fleets, "ssa", "gitops", all.clone()).ok();
    apply_old(&fleets, "idle", "gitops", json!({"old": "A", "legacy": "L"})).ok();
    fleets.kubectl_apply(&[old_manifest(&fleets, "csa", all)]).exits(0);
    let _webhook = start_webhook(&fleets);
    let run = fleets.run(&format!("{MIGRATE} {ACCEPTED}")).exits(0);
    assert!(!run.rules().contains(&"value-would-be-lost".into()), "{run}");

    let less = json!({"old": "A"});
    assert_eq!(apply_old(&fleets, "ssa", "gitops", less.clone()).ok()["spec"], less);
    fleets.kubectl_apply(&[old_manifest(&fleets, "csa", less.clone())]).exits(0);
    assert_eq!(fleets.server.get(&fleets.path_in("v1beta1", "csa")).ok()["spec"], less);

    fleets.run(MIGRATE).exits(0);
    fleets.run(CONTRACT).exits(0);
    let applied = fleets.apply("idle", json!({"new": "B"})).ok();
    assert_eq!((&applied["spec"], managers(&applied)), (&json!({"new": "B"}), vec!["gitops"]));
}

#[test]
fn a_move_that_the_webhook_does_not_know_is_taken_back() {
    let fleets =
        between(Server::shared(), "unknown", strings(&["old"]), strings(&["new"]), &[RENAME]);
    apply_old(&fleets, "a", "gitops", json!({"old": "A"})).ok();
    let _webhook = start_webhook(&fleets);
    fleets.run(MIGRATE).exits(0);
    fleets.scratch.edit("new.json", "\"new\"", "\"newer\"");
    fleets.write_migration(
        "next.yaml",
        "kind: Fleet, version: v1",
        &["move: {from: spec.new, to: spec.newer}"],
    );

    let run = fleets.run("migrate cluster -m next.yaml --crds new.json --apply --controller-ready");
    run.exits(1).reports("value-would-be-lost", "reading it as v1beta1 loses spec.old");
    assert_eq!(fleets.specs(), [json!({"new": "A"})]);
    assert_eq!(managers(&fleets.get("a")), ["gitops"]);
    fleets.run(CONTRACT).exits(0);
}

#[test]
fn stored_versions_wait_for_a_server_that_is_slow_to_see_the_crd() {
    let slow = SlowWatch::default();
    let server = Server::behind(|etcd| slow.relay_to(etcd));
    let fleets = between(&server, "slow", strings(&["same"]), strings(&["same"]), &[]);
    apply_old(&fleets, "a", "gitops", json!({"same": "A"})).ok();
    fleets.scratch.write("both.json", storing_the_old_version(&fleets).to_string());
    fleets.install("both.json");

    slow.hold(true);
    let running = Running::at_rate(&fleets, 50).until_it_says("waiting until the server stores v1");
    assert_eq!(fleets.in_etcd("a")["apiVersion"], format!("{}/v1beta1", fleets.group));
    assert_eq!(stored_versions(&fleets), json!(["v1beta1", "v1"]));
    slow.hold(false);
    assert!(running.wait().success());
    assert_eq!(fleets.in_etcd("a")["apiVersion"], format!("{}/v1", fleets.group));
    assert_eq!(stored_versions(&fleets), json!(["v1"]));
}

#[test]
fn stored_versions_stay_when_the_old_version_is_stored_again_during_the_run() {
    let fleets = between(Server::shared(), "flipped", strings(&["same"]), strings(&["same"]), &[]);
    apply_old(&fleets, "a", "gitops", json!({"same": "A"})).ok();
    let running = Running::at_rate(&fleets, 50).until_it_says("rewriting");
    fleets.server.apply_crd(&storing_the_old_version(&fleets));
    assert_eq!(running.wait().code(), Some(2));
    assert_eq!(stored_versions(&fleets), json!(["v1beta1", "v1"]));
}
