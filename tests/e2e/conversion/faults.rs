//! Ways in which a conversion could lose a value, or let a user past the server's rules.

use std::io::Write;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{ANNOTATION, tenant};
use crate::cluster::conversion::{Webhook, apply_old, old_manifest, use_webhook};
use crate::cluster::fleet::{Fleets, MIGRATE, Reports, object_of, strings, version};
use crate::cluster::versions::{CONTRACT, PLAN, between, start_webhook, stored_versions};
use crate::server::{Client, Server, wait_until};

const SECONDS: &str = "convert: {from: spec.retention, to: spec.seconds, \
                       value: duration(self).getSeconds(), reverse: string(self) + 's'}";

/// Both versions, with v1 stored.
fn serve(fleets: &Fleets<'_>) -> Webhook {
    let webhook = start_webhook(fleets);
    fleets.install("new.json");
    webhook
}

fn old_spec(fleets: &Fleets<'_>, name: &str) -> Value {
    fleets.server.get(&fleets.path_in("v1beta1", name)).ok()["spec"].take()
}

fn metric(webhook: &Webhook, name: &str) -> u64 {
    let text = Client::new(webhook.url.clone(), &webhook.certificate, "").get("/metrics").ok();
    let prefix = format!("crdsmith_conversion_{name} ");
    text.as_str().unwrap().lines().find_map(|it| it.strip_prefix(&prefix)).unwrap().parse().unwrap()
}

/// Stops the webhook.
fn log_of(mut webhook: Webhook) -> String {
    webhook.process.kill().unwrap();
    webhook.log.by_ref().map(|line| line.unwrap() + "\n").collect()
}

#[test]
fn the_annotation_is_no_way_around_the_servers_rules() {
    let spec = |own: &str| {
        let immutable = json!([{"rule": "self == oldSelf"}]);
        object_of(json!({
            own: {"type": "integer", "maximum": 10}, "size": {"type": "integer", "maximum": 10},
            "owner": {"type": "string", "x-kubernetes-validations": immutable},
        }))
    };
    // Its role would reach into other tests.
    let server = Server::start();
    let fleets = between(&server, "forged", spec("legacy"), spec("fresh"), &[]);
    let (webhook, tenant) = (serve(&fleets), tenant(&server));
    let written = json!({"size": 1, "owner": "me"});
    apply_old(&fleets, "a", "gitops", written.clone()).ok();
    let approval = json!({"status": {"phase": "Approved"}});
    assert_eq!(tenant.merge_patch(&(fleets.path("a") + "/status"), &approval).status, 403);

    let kept = json!({"version": 1, "kept": {"v1": [
        {"at": ["status"], "value": approval["status"]},
        {"at": ["spec", "size"], "expect": 1, "value": 9},
        {"at": ["spec", "owner"], "expect": "me", "value": "other"},
        {"at": ["spec", "fresh"], "value": 999},
    ]}});
    let patch = json!({"metadata": {"annotations": {ANNOTATION: kept.to_string()}}});
    tenant.merge_patch(&fleets.path_in("v1beta1", "a"), &patch).ok();
    let stored = fleets.in_etcd("a");
    assert_eq!([&stored["spec"], &stored["status"]], [&written, &Value::Null]);
    assert!(metric(&webhook, r#"faults_total{kind="not_restored"}"#) >= 4);
    let log = log_of(webhook);
    for path in ["status", "spec.size", "spec.owner", "spec.fresh"] {
        assert!(log.contains(&format!("`default/a`: not restoring {path} ")), "{log}");
    }
}

#[test]
fn a_value_that_makes_an_invalid_label_stops_the_run_and_fails_no_list() {
    let step = "move: {from: spec.team, to: metadata.labels.team}";
    let fleets =
        between(Server::shared(), "label", strings(&["team", "x"]), strings(&["x"]), &[step]);
    apply_old(&fleets, "good", "gitops", json!({"team": "payments"})).ok();
    apply_old(&fleets, "bad", "gitops", json!({"team": "Payments Team"})).ok();
    let (webhook, before) = (start_webhook(&fleets), fleets.installed_versions());
    for command in [PLAN, MIGRATE] {
        fleets.run(command).exits(1).reports("object-unconvertible", "default/bad");
    }
    assert_eq!(fleets.installed_versions(), before);

    fleets.install("new.json");
    let labels: Vec<_> = fleets.list().iter().map(|it| it["metadata"]["labels"].clone()).collect();
    assert_eq!(labels, [Value::Null, json!({"team": "payments"})]);
    fleets.server.merge_patch(&fleets.path("bad"), &json!({"spec": {"x": "1"}})).ok();
    assert_eq!(old_spec(&fleets, "bad"), json!({"team": "Payments Team", "x": "1"}));
    assert!(log_of(webhook).contains("`default/bad`: metadata.labels.team has no form in v1"));
}

#[test]
fn a_default_does_not_erase_a_value_that_was_set_aside() {
    let passing = SECONDS.replace("value:", "when: self != 'forever', value:");
    for (test, step, value) in [("aside", SECONDS, "30d"), ("passed", &passing, "forever")] {
        let new = object_of(json!({"seconds": {"type": "integer", "default": 3600}}));
        let fleets = between(Server::shared(), test, strings(&["retention"]), new, &[step]);
        let spec = json!({"retention": value});
        apply_old(&fleets, "a", "gitops", spec.clone()).ok();
        let _webhook = start_webhook(&fleets);
        fleets.run(MIGRATE).exits(1).reports("object-unconvertible", "spec.retention");
        assert_eq!(stored_versions(&fleets), json!(["v1beta1"]));

        fleets.install("new.json");
        assert_eq!(apply_old(&fleets, "b", "gitops", spec.clone()).ok()["spec"], spec);
        for (version, name) in [("v1beta1", "a"), ("v1", "b"), ("v1beta1", "b")] {
            let label = json!({"metadata": {"labels": {"by": version}}});
            fleets.server.merge_patch(&fleets.path_in(version, name), &label).ok();
            assert_eq!(old_spec(&fleets, name), spec);
        }
        fleets
            .run(CONTRACT)
            .exits(1)
            .reports("value-only-in-annotation", "default/a: spec.retention");
        fleets.server.merge_patch(&fleets.path("a"), &json!({"spec": {"seconds": 5}})).ok();
        assert_eq!(old_spec(&fleets, "a"), json!({"retention": "5s"}));
    }
}

#[test]
fn a_write_that_cannot_be_converted_is_logged_and_counted() {
    let [mut old, mut new] =
        [strings(&["retention"]), object_of(json!({"seconds": {"type": "integer"}}))];
    (old["required"], new["required"]) = (json!(["retention"]), json!(["seconds"]));
    let fleets = between(Server::shared(), "failed", old, new, &[SECONDS]);
    let webhook = serve(&fleets);
    apply_old(&fleets, "a", "gitops", json!({"retention": "30d"})).ok();
    assert_eq!(old_spec(&fleets, "a"), json!({"retention": "30d"}));
    assert!(metric(&webhook, r#"faults_total{kind="unconvertible"}"#) > 0);
    let log = log_of(webhook);
    assert!(log.contains("`default/a`: spec.retention has no form in v1"), "{log}");
    assert!(log.contains("`default/a`: spec.seconds is not valid in v1"), "{log}");
}

#[test]
fn a_new_item_does_not_inherit_a_deleted_items_value() {
    let rules = |fields| object_of(json!({"rules": {"type": "array", "items": strings(fields)}}));
    let fleets =
        between(Server::shared(), "items", rules(&["host"]), rules(&["host", "anonymous"]), &[]);
    let _webhook = serve(&fleets);
    let (admin, docs) =
        (json!({"host": "admin", "anonymous": "no"}), json!({"host": "docs", "anonymous": "yes"}));
    fleets.apply("a", json!({"rules": [admin, docs]})).ok();
    let set_hosts = |hosts: &[&str]| {
        let rules: Vec<_> = hosts.iter().map(|host| json!({"host": host})).collect();
        fleets
            .server
            .merge_patch(&fleets.path_in("v1beta1", "a"), &json!({"spec": {"rules": rules}}))
    };
    let refused = set_hosts(&["admin", "billing"]);
    assert!(refused.message().contains("nothing tells which item"), "{refused:?}");
    set_hosts(&["admin"]).ok();
    set_hosts(&["billing", "admin"]).ok();
    assert_eq!(fleets.get("a")["spec"], json!({"rules": [{"host": "billing"}, admin]}));
}

#[test]
fn a_write_that_a_rule_on_a_kept_value_refuses_fails() {
    let number = json!({"type": "integer"});
    let (mut old, mut new) =
        (object_of(json!({"a": number})), object_of(json!({"a": number, "b": number})));
    (old["required"], new["required"]) = (json!(["a"]), json!(["a"]));
    new["x-kubernetes-validations"] = json!([{"rule": "!has(self.b) || self.a <= self.b"}]);
    let fleets = between(Server::shared(), "tied", old, new, &[]);
    let _webhook = serve(&fleets);
    apply_old(&fleets, "a", "gitops", json!({"a": 1})).ok();
    fleets.server.merge_patch(&fleets.path("a"), &json!({"spec": {"b": 5}})).ok();
    apply_old(&fleets, "a", "gitops", json!({"a": 2})).ok();
    let patch = json!({"spec": {"a": 9}});
    for refused in [
        fleets.server.merge_patch(&fleets.path_in("v1beta1", "a"), &patch),
        apply_old(&fleets, "a", "gitops", json!({"a": 9})),
    ] {
        assert!(refused.message().contains("beside the value of spec.b"), "{refused:?}");
    }
    assert_eq!(fleets.in_etcd("a")["spec"], json!({"a": 2, "b": 5}));
}

#[test]
fn an_apply_in_the_old_version_resets_a_field_to_its_default() {
    let spec = |name: &str| {
        object_of(json!({name: {"type": "integer", "default": 1}, "x": {"type": "integer"}}))
    };
    let step = "move: {from: spec.old, to: spec.new}";
    let fleets = between(Server::shared(), "reset", spec("old"), spec("new"), &[step]);
    let _webhook = serve(&fleets);
    apply_old(&fleets, "a", "gitops", json!({"old": 5, "x": 1})).ok();
    fleets.server.merge_patch(&fleets.path("a"), &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    apply_old(&fleets, "a", "gitops", json!({"x": 1})).ok();
    assert_eq!(fleets.get("a")["spec"], json!({"new": 1, "x": 1}));
}

#[test]
fn slow_clients_hold_up_no_review() {
    let fleets = between(Server::shared(), "stalls", strings(&["a"]), strings(&["a"]), &[]);
    let webhook = start_webhook(&fleets);
    let mut slow: Vec<_> = (0..64).map(|_| webhook.connect(&webhook.certificate)).collect();
    for stream in &mut slow {
        stream.write_all(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{").unwrap();
    }
    let answer =
        webhook.review(&old_manifest(&fleets, "a", json!({})), &format!("{}/v1", fleets.group));
    assert_eq!(answer.ok()["response"]["result"]["status"], "Success");
    // It did not wait for a slow client to be dropped.
    assert!(metric(&webhook, "bytes_in_flight") > 32);
    assert_eq!(metric(&webhook, r#"requests_total{result="converted"}"#), 1);
    assert!(metric(&webhook, "request_duration_seconds_count") >= 1);
}

#[test]
fn the_webhook_follows_the_clusters_schemas_and_its_health_shows_it() {
    let fleets =
        between(Server::shared(), "follows", strings(&["a"]), strings(&["a", "fresh"]), &[]);
    fleets.install("new.json");
    let webhook = Webhook::start(&fleets, "--crds cluster:");
    use_webhook(&fleets, &webhook);
    fleets.install("new.json");
    fleets.apply("a", json!({"fresh": "keep"})).ok();
    apply_old(&fleets, "a", "other", json!({"a": "1"})).ok();
    assert_eq!(fleets.get("a")["spec"], json!({"a": "1", "fresh": "keep"}));

    let client = Client::new(webhook.url.clone(), &webhook.certificate, "");
    let mut unsafe_crd = fleets.file("new.json");
    let root = &mut unsafe_crd["spec"]["versions"][1]["schema"]["openAPIV3Schema"];
    root["properties"]["status"] = strings(&["phase", "volumeID"]);
    fleets.server.apply_crd(&unsafe_crd);
    wait_until("it is unhealthy", || client.get("/healthz").message().contains("status.volumeID"));
    fleets.install("new.json");
    wait_until("it is healthy", || client.get("/healthz").is_success());
}

#[test]
fn diff_tells_how_to_drop_a_webhook_whose_ca_was_injected() {
    let fleets = Fleets::without_crd(Server::shared(), "injected");
    let mut crd = fleets.crd(&[version("v1", strings(&["a"]))]);
    fleets.scratch.write("new.json", crd.to_string());
    let new = crd.clone();
    // With one version, the server never calls it.
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"},
    }});
    fleets.server.apply_crd(&crd);
    let authority = crate::cluster::conversion::write_certificate(&fleets);
    let authority = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, authority);
    let patch =
        json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": authority}}}}});
    fleets.server.merge_patch(&(fleets.crd_path() + "?fieldManager=injector"), &patch).ok();
    let apply = || fleets.server.apply(&(fleets.crd_path() + "?force=true"), "deployer", &new);
    assert_eq!(apply().status, 422);

    let run = fleets.run("diff cluster: new.json").exits(1).says("injector");
    let findings = run.findings();
    let advice = findings[0]["help"].as_str().unwrap().split('\'').nth(1).unwrap();
    fleets.server.merge_patch(&fleets.crd_path(), &serde_json::from_str(advice).unwrap()).ok();
    apply().ok();
}
