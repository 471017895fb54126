//! Ordinary ways in which a run could exit 0 with a value dropped, changed or left.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::admission::Admission;
use super::fleet::{Fleets, MIGRATE, Reports, object_of, strings, version};
use super::versions::between;
use crate::server::{Server, wait_until};

const PLAN: &str = "migrate cluster -m move.yaml --crds new.json";

fn seconds(test: &str, settings: &str) -> Fleets<'static> {
    let step = format!(
        "convert: {{from: spec.t, to: spec.ts, value: duration(self).getSeconds(), {settings}}}"
    );
    let new = object_of(json!({"ts": {"type": "integer"}}));
    let fleets = Fleets::between(Server::shared(), test, strings(&["t"]), new, &[&step]);
    fleets.apply("a", json!({"t": "5s"})).ok();
    fleets
}

#[test]
fn a_value_is_rounded_only_if_the_step_says_so() {
    let fleets = seconds("rounded", "lossy: false");
    fleets.apply("b", json!({"t": "500ms"})).ok();
    fleets.run(MIGRATE).exits(1).reports("object-unmigratable", "default/b");
    assert_eq!(fleets.specs(), [json!({"ts": 5}), json!({"t": "500ms"})]);
    fleets.scratch.edit("move.yaml", "lossy: false", "lossy: true");
    fleets.run(MIGRATE).exits(0).reports("value-dropped", "spec.t in 1 object (first default/b)");
    assert_eq!(fleets.get("b")["spec"], json!({"ts": 0}));
}

#[test]
fn a_stored_default_gives_way_to_the_users_value_and_a_chosen_one_does_not() {
    let mut pool = object_of(json!({"most": {"type": "integer", "default": 10}}));
    pool["default"] = json!({});
    let old = object_of(json!({"most": {"type": "integer"}, "pool": pool}));
    let new = object_of(json!({"pool": pool}));
    let step = "move: {from: spec.most, to: spec.pool.most, keepExisting: true}";
    let fleets = Fleets::between(Server::shared(), "defaulted", old, new, &[step]);
    fleets.apply("a", json!({"most": 500})).ok();
    fleets.apply("b", json!({"most": 500, "pool": {"most": 20}})).ok();
    fleets.run(&format!("{PLAN} --apply")).exits(0);
    fleets.run(MIGRATE).exits(0).reports("value-dropped", "1 object (first default/b)");
    assert_eq!(fleets.specs(), [500, 20].map(|most| json!({"pool": {"most": most}})));
}

#[test]
fn a_value_that_when_passes_over_holds_up_the_tombstone() {
    let fleets = seconds("when", "when: self != 'never'");
    fleets.apply("b", json!({"t": "never"})).ok();
    for command in [PLAN, MIGRATE] {
        fleets.run(command).exits(1).reports("value-left-behind", "default/b");
    }
    let status = fleets.run("migrate status -m move.yaml").json();
    let migration = &status["kinds"][0]["migrations"][0];
    assert_eq!([&migration["phase"], &migration["unmigrated"]], [&json!("expand"), &json!(1)]);
    assert_eq!(fleets.specs(), [json!({"ts": 5}), json!({"t": "never"})]);
}

#[test]
fn a_value_that_is_not_listed_fails_unless_it_is_accepted_by_name() {
    let (schema, step) = (strings(&["mode"]), "mapValues: {path: spec.mode, values: {fast: Fast}}");
    let fleets = Fleets::between(Server::shared(), "unlisted", schema.clone(), schema, &[step]);
    fleets.apply("a", json!({"mode": "slow"})).ok();
    fleets.run(MIGRATE).exits(1).reports("value-unmapped", "default/a");
    fleets.run(&format!("{MIGRATE} --rule value-unmapped=warning")).exits(0);
}

#[test]
fn admission_may_renew_its_own_label_but_not_change_a_migrated_one() {
    let (old, new) = (strings(&["team", "x"]), strings(&["x"]));
    let step = "move: {from: spec.team, to: metadata.labels.team}";
    let fleets = Fleets::between(Server::shared(), "labelled", old, new, &[step]);
    fleets.apply("a", json!({"team": "payments", "x": "X"})).ok();
    fleets.apply("b", json!({"team": "default", "x": "X"})).ok();
    let _labeller = Admission::start(&fleets, |object| {
        let mut labels = json!({"stamp": object["metadata"]["resourceVersion"]});
        if object["metadata"]["labels"]["team"].is_string() {
            labels["team"] = "default".into();
        }
        json!([{"op": "add", "path": "/metadata/labels", "value": labels}])
    });
    wait_until("the webhook is called", || {
        let patched = fleets.server.merge_patch(&fleets.path("b"), &json!({})).ok();
        patched["metadata"]["labels"]["stamp"].is_string()
    });
    let run = fleets.run(MIGRATE).exits(1);
    run.reports("value-would-be-lost", "default/a: the server would accept the write, but change");
    assert_eq!(fleets.specs(), [json!({"team": "payments", "x": "X"}), json!({"x": "X"})]);
}

#[test]
fn a_plan_meets_admission_policies() {
    let step = "move: {from: spec.a, to: spec.b}";
    let both = strings(&["a", "b"]);
    let within = Fleets::between(Server::shared(), "policy", both, strings(&["b"]), &[step]);
    within.apply("a", json!({"a": "A"})).ok();
    let across = between(Server::shared(), "policies", strings(&["a"]), strings(&["a"]), &[]);
    super::conversion::apply_old(&across, "a", "gitops", json!({"a": "A"})).ok();
    let create = |resource: &str, kind: &str, spec: Value| {
        let api = "admissionregistration.k8s.io/v1";
        let metadata = json!({"name": within.group});
        let object = json!({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec});
        within.server.post(&format!("/apis/{api}/{resource}"), &object).ok();
    };
    let rule = json!({
        "apiGroups": [within.group, across.group], "apiVersions": ["*"],
        "operations": ["UPDATE"], "resources": ["fleets"],
    });
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "false", "message": "frozen"}],
    });
    create("validatingadmissionpolicies", "ValidatingAdmissionPolicy", policy);
    let binding = json!({"policyName": within.group, "validationActions": ["Deny"]});
    create("validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding", binding);
    wait_until("the policy holds", || {
        !within.server.merge_patch(&within.path("a"), &json!({})).is_success()
    });
    for fleets in [&within, &across] {
        fleets.run(PLAN).exits(1).reports("object-refused", "frozen");
    }
}

#[test]
fn a_served_version_with_the_old_type_stops_the_rewrite() {
    let fleets = Fleets::without_crd(Server::shared(), "othertype");
    let mut other = version("v1beta1", strings(&["h"]));
    other["storage"] = false.into();
    let list = object_of(json!({"h": {"type": "array", "items": {"type": "string"}}}));
    for (file, spec) in [("old.json", strings(&["h"])), ("new.json", list)] {
        fleets.scratch.write(file, fleets.crd(&[version("v1", spec), other.clone()]).to_string());
    }
    fleets.write_migration("move.yaml", "kind: Fleet, version: v1", &["wrapList: {path: spec.h}"]);
    fleets.install("old.json");
    let before = fleets.apply("a", json!({"h": "x"})).ok();
    for command in [PLAN, MIGRATE] {
        let run = fleets.run(command).exits(1);
        run.reports("value-would-be-lost", "v1beta1 would not take spec.h");
    }
    assert_eq!(fleets.get("a"), before);
}

#[test]
fn a_value_that_an_earlier_write_erased_fails_the_run() {
    let (old, new) = (strings(&["a", "x"]), strings(&["b", "x"]));
    let step = "move: {from: spec.a, to: spec.b}";
    let fleets = Fleets::between(Server::shared(), "erased", old, new, &[step]);
    fleets.apply("one", json!({"a": "A"})).ok();
    fleets.install("new.json");
    let status = json!({"status": {"phase": "Ready"}});
    fleets.server.merge_patch(&(fleets.path("one") + "/status"), &status).ok();
    fleets.run(MIGRATE).exits(1).reports("value-erased", "spec.a");
    fleets.apply("one", json!({"b": "A"})).ok();
    fleets.run(MIGRATE).exits(0);
}

/// `a` becomes `b` by m1.yaml, in the spec or in an atomic list. Then `x` becomes `z` by m2.yaml.
fn two_releases(test: &str, is_listed: bool) -> (Fleets<'static>, impl Fn(&str, &str) -> Value) {
    let fleets = Fleets::without_crd(Server::shared(), test);
    for (file, first, second) in
        [("r0.json", "a", "x"), ("r1.json", "b", "x"), ("r2.json", "b", "z")]
    {
        let mut spec = strings(&[first, second]);
        spec["properties"]["l"] = json!({"type": "array", "items": strings(&[first, "name"])});
        let unused = if is_listed { first } else { "l" };
        spec["properties"].as_object_mut().unwrap().remove(unused);
        fleets.release(file, spec);
    }
    let at = if is_listed { "spec.l[]" } else { "spec" };
    let first = format!("move: {{from: '{at}.a', to: '{at}.b'}}");
    fleets.write_migration("m1.yaml", "kind: Fleet, version: v1", &[&first]);
    fleets.write_migration(
        "m2.yaml",
        "kind: Fleet, version: v1",
        &["move: {from: spec.x, to: spec.z}"],
    );
    fleets.install("r0.json");
    let spec = move |first: &str, second: &str| match is_listed {
        true => json!({"l": [{"name": "n", first: "A"}], second: "X"}),
        false => json!({first: "A", second: "X"}),
    };
    fleets.apply("one", spec("a", "x")).ok();
    (fleets, spec)
}

fn deliver_second_release(fleets: &Fleets<'_>) {
    fleets.generate("r2.json", &[("m1.yaml", "done"), ("m2.yaml", "expand")]);
    fleets.deliver_generated();
}

const FROM_GIT: &str = "migrate cluster --apply --controller-ready";

#[test]
fn a_skipped_release_in_an_atomic_list_asks_for_the_crds() {
    let (fleets, spec) = two_releases("atomic", true);
    deliver_second_release(&fleets);
    for command in ["migrate status", FROM_GIT] {
        fleets.run(command).exits(1).reports("value-may-be-hidden", "spec.l[].a");
    }
    fleets.run("migrate contract").exits(1).reports("object-unmigrated", "spec.l[].a");
    fleets.run(&format!("{FROM_GIT} --crds out.yaml")).exits(0);
    assert_eq!(fleets.specs(), [spec("b", "z")]);
}

#[test]
fn an_atomic_list_that_a_run_has_seen_needs_no_second_look() {
    let (fleets, spec) = two_releases("seen", true);
    fleets.apply("unset", json!({"l": [{"name": "n"}], "x": "X"})).ok();
    fleets.generate("r1.json", &[("m1.yaml", "expand")]);
    fleets.deliver_generated();
    fleets.run(FROM_GIT).exits(0);
    deliver_second_release(&fleets);
    assert_eq!(fleets.run("migrate status").exits(0).rules(), ["migration-status"]);
    fleets.run(FROM_GIT).exits(0);
    assert_eq!(fleets.specs()[0], spec("b", "z"));
}

#[test]
fn the_record_does_not_outlive_a_rollback() {
    for (test, is_listed, rule) in
        [("forward", false, "value-would-be-lost"), ("forwardlist", true, "value-may-be-hidden")]
    {
        let (fleets, spec) = two_releases(test, is_listed);
        fleets.run(&format!("{FROM_GIT} -m m1.yaml --crds r1.json")).exits(0);
        fleets.run("migrate contract -m m1.yaml --apply --manifests-ready").exits(0);
        fleets.install("r0.json");
        fleets.apply("two", spec("a", "x")).ok();
        deliver_second_release(&fleets);
        fleets.run("migrate status").exits(i32::from(!is_listed)).says("default/two");
        fleets.run(FROM_GIT).exits(1).reports(rule, "default/two");
        fleets.run(&format!("{FROM_GIT} --crds out.yaml")).exits(0);
        assert_eq!(fleets.specs(), [spec("b", "z"), spec("b", "z")]);
    }
}
