//! `webhook`, and `migrate cluster` across versions.

use std::io::{Read, Write};
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::cluster::conversion::{
    Webhook, apply_old, old_manifest, use_webhook, write_certificate,
};
use crate::cluster::fleet::Shape::{New, Old};
use crate::cluster::fleet::{Fleets, MOVE, Reports, managers, spec, spec_schema, version};
use crate::server::{Client, Server};
use crate::support::{Run, repository};

/// Installs v1beta1 alone, and writes new.json with v1 stored. Each version has a field of its own.
fn two_versions(test: &str) -> Fleets<'static> {
    let fleets = Fleets::without_crd(Server::shared(), test);
    let [mut old, mut new] = [spec_schema(Old), spec_schema(New)];
    old["properties"]["legacy"] = json!({"type": "string"});
    new["properties"]["pools"]["items"]["properties"]["zone"] = json!({"type": "string"});
    let mut old = version("v1beta1", old);
    fleets.scratch.write("old.json", fleets.crd(std::slice::from_ref(&old)).to_string());
    old["storage"] = false.into();
    fleets.scratch.write("new.json", fleets.crd(&[old, version("v1", new)]).to_string());
    fleets.write_migration("move.yaml", "kind: Fleet, version: v1beta1, toVersion: v1", &[MOVE]);
    fleets.install("old.json");
    fleets
}

#[test]
fn v1beta1_becomes_v1_through_the_webhook() {
    let fleets = two_versions("versions");
    let server = fleets.server;
    let migrate = "migrate cluster -m move.yaml --crds new.json --apply";
    for name in ["idle", "ssa"] {
        apply_old(&fleets, name, "gitops", spec(Old, "gpu")).ok();
    }
    let status = json!({"status": {"phase": "Ready"}});
    server
        .merge_patch(
            &(fleets.path_in("v1beta1", "idle") + "/status?fieldManager=operator"),
            &status,
        )
        .ok();
    fleets.kubectl_apply(&[old_manifest(&fleets, "csa", spec(Old, "gpu"))]).exits(0);
    fleets.run(migrate).exits(1).reports("crd-phase-missing", "no conversion webhook");

    let webhook = Webhook::start(&fleets, "--crds new.json");
    use_webhook(&fleets, &webhook);
    fleets.install("new.json");
    assert_eq!(fleets.get("ssa")["spec"], spec(New, "gpu"));
    assert_eq!(
        apply_old(&fleets, "ssa", "gitops", spec(Old, "arm")).ok()["spec"],
        spec(Old, "arm")
    );
    assert_eq!(
        server
            .apply(&fleets.path("ssa"), "rival", &fleets.manifest("ssa", spec(New, "ssd")))
            .status,
        409
    );
    fleets.apply("young", spec(New, "tpu")).ok();
    assert_eq!(server.get(&fleets.path_in("v1beta1", "young")).ok()["spec"], spec(Old, "tpu"));

    let contract = "migrate contract -m move.yaml --apply";
    fleets
        .run(contract)
        .exits(1)
        .reports("crd-phase-missing", "stored as v1beta1")
        .reports("object-unmigrated", "default/idle");
    fleets.run("migrate cluster -m move.yaml").exits(0).reports("manager-outdated", "`operator`");
    fleets.run("migrate cluster -m move.yaml --apply").exits(0);
    assert_eq!(server.get(&fleets.crd_path()).ok()["status"]["storedVersions"], json!(["v1"]));
    assert_eq!(fleets.run(migrate).exits(0).json()["changed"], 0);
    assert_eq!(
        apply_old(&fleets, "ssa", "gitops", spec(Old, "gpu")).ok()["spec"],
        spec(Old, "gpu")
    );
    fleets.run(contract).exits(1).reports("object-unmigrated", "`gitops` last wrote it as");
    fleets.run(migrate).exits(0);
    fleets.run(contract).exits(0);
    drop(webhook);

    assert_eq!(fleets.installed_versions().as_array().unwrap().len(), 1);
    let specs: Vec<_> = fleets.list().into_iter().map(|mut object| object["spec"].take()).collect();
    assert_eq!(specs, ["gpu", "gpu", "gpu", "tpu"].map(|key| spec(New, key)));
    let mut edited = spec(New, "changed");
    edited["pools"][1] = json!({"name": "a"});
    let applied = fleets.apply("idle", edited.clone()).ok();
    assert_eq!((&applied["spec"], managers(&applied)), (&edited, vec!["gitops", "operator"]));
    fleets.kubectl_apply(&[fleets.manifest("csa", edited.clone())]).exits(0);
    assert_eq!(fleets.get("csa")["spec"], edited);
}

#[test]
fn fields_that_one_version_lacks_survive_and_are_checked_first() {
    let fleets = two_versions("lacking");
    let (server, old_path) = (fleets.server, fleets.path_in("v1beta1", "a"));
    let migrate = "migrate cluster -m move.yaml --crds new.json --apply \
                   --rule value-only-in-annotation=warning";
    let mut legacy = spec(Old, "gpu");
    legacy["legacy"] = "keep".into();
    apply_old(&fleets, "a", "gitops", legacy.clone()).ok();

    // This webhook believes that v1 has the field.
    let mut stale = fleets.file("new.json");
    stale["spec"]["versions"][1]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        ["legacy"] = json!({"type": "string"});
    fleets.scratch.write("stale.json", stale.to_string());
    let forgetful = Webhook::start(&fleets, "--crds stale.json");
    use_webhook(&fleets, &forgetful);
    fleets.run(migrate).exits(1).reports("value-would-be-lost", "loses spec.legacy");
    assert_eq!(server.get(&fleets.crd_path()).ok()["status"]["storedVersions"], json!(["v1beta1"]));

    let webhook = Webhook::start(&fleets, "--crds new.json");
    use_webhook(&fleets, &webhook);
    fleets.run(migrate).exits(0);
    assert_eq!(server.get(&fleets.crd_path()).ok()["status"]["storedVersions"], json!(["v1"]));
    let zoned = fleets.manifest("a", json!({"pools": [{"name": "a", "zone": "north"}]}));
    server.apply(&fleets.path("a"), "placer", &zoned).ok();

    // An old client reorders the list and writes the whole object back.
    let mut old = server.get(&old_path).ok();
    assert_eq!(old["spec"], legacy);
    old["spec"]["pools"].as_array_mut().unwrap().swap(0, 1);
    server.put(&old_path, &old).ok();
    apply_old(&fleets, "a", "counter", json!({"counter": 1})).ok();
    let new = fleets.get("a");
    assert_eq!(
        (&new["spec"]["pools"][0]["zone"], &new["spec"]["counter"]),
        (&json!("north"), &json!(1))
    );
    assert_eq!(server.get(&old_path).ok()["spec"]["legacy"], "keep");
    fleets.run(migrate).exits(0);
    let contract = "migrate contract -m move.yaml --apply";
    fleets.run(contract).exits(1).reports("value-only-in-annotation", "spec.legacy");
    let steps = [MOVE, "remove: {path: spec.legacy}"];
    fleets.write_migration("move.yaml", "kind: Fleet, version: v1beta1, toVersion: v1", &steps);
    fleets.run(contract).exits(0);
}

#[test]
fn the_server_reloads_its_certificate_bounds_requests_and_stops_gracefully() {
    let fleets = two_versions("serving");
    let mut webhook = Webhook::start(&fleets, "--crds new.json --max-request-bytes 2000");
    let client = |certificate: &str| Client::new(webhook.url.clone(), certificate, "");
    let first = client(&webhook.certificate);
    assert_eq!(first.get("/healthz").status, 200);
    assert_eq!(first.post("/convert", &json!({"kind": "Pod"})).status, 400);
    assert_eq!(first.post("/convert", &json!("x".repeat(2000))).status, 413);

    fleets.scratch.write("tls.crt", "half written");
    assert_eq!(client(&webhook.certificate).get("/healthz").status, 200);
    let renewed = write_certificate(&fleets);
    assert_eq!(client(&renewed).get("/healthz").status, 200);
    assert!(client(&webhook.certificate).try_send("GET", "/healthz", None).is_err());

    // The signal arrives between the head and the body of a request.
    let mut object = old_manifest(&fleets, "a", spec(Old, "gpu"));
    object["metadata"]["annotations"] = json!({"crdsmith/conversion": r#"{"version":2}"#});
    let review = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": {
        "uid": "1", "desiredAPIVersion": format!("{}/v1", fleets.group),
        "objects": [object],
    }});
    let answer = post_around(webhook.connect(&renewed), &review.to_string(), || {
        let script = format!("kill -TERM {}", webhook.process.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        let address = webhook.url.trim_start_matches("https://");
        crate::server::wait_until("it stops listening", || {
            std::net::TcpStream::connect(address).is_err()
        });
    });
    assert!(answer.contains(r#""status":"Success""#), "{answer}");
    assert_eq!(webhook.process.wait().unwrap().code(), Some(0));
    let refusal =
        "`default/a`: restoring no value: its annotation crdsmith/conversion has version 2";
    assert!(webhook.log.any(|line| line.unwrap().contains(refusal)));
}

#[test]
fn the_manifests_in_the_docs_are_accepted_and_fit_together() {
    let docs = std::fs::read_to_string(repository("docs/guides/webhook.md")).unwrap();
    let (_, docs) = docs.split_once("## Deploy it").unwrap();
    let blocks = docs.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let documents = blocks.flat_map(|block| block.split("---\n"));
    let documents: Vec<Value> = documents.map(|text| serde_yaml::from_str(text).unwrap()).collect();
    let [deployment, service, issuer, certificate, patch] = &documents[..] else {
        panic!("the docs have {} manifests", documents.len());
    };

    // Dry runs: the server must not go looking for this webhook.
    let fleets = two_versions("docs");
    fleets.server.create_namespace("widgets");
    let mut crd = fleets.file("new.json");
    crd["metadata"]["annotations"] = patch["metadata"]["annotations"].clone();
    crd["spec"]["conversion"] = patch["spec"]["conversion"].clone();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [deployment, service]});
    let apply = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "-f", "-"];
    Run::with_stdin(fleets.server.kubectl().args(apply), list.to_string().as_bytes()).exits(0);
    fleets.server.apply(&(fleets.crd_path() + "?dryRun=All"), "deployer", &crd).ok();

    let (pod, named) = (
        &deployment["spec"]["template"],
        &patch["spec"]["conversion"]["webhook"]["clientConfig"]["service"],
    );
    let name = |metadata: &Value| {
        ["name", "namespace"].map(|key| metadata[key].as_str().unwrap().to_owned())
    };
    assert_eq!(name(named), name(&service["metadata"]));
    assert_eq!(service["spec"]["selector"], pod["metadata"]["labels"]);
    assert_eq!(certificate["spec"]["dnsNames"][0], name(named).join(".") + ".svc");
    assert_eq!(certificate["spec"]["issuerRef"]["name"], issuer["metadata"]["name"]);
    assert_eq!(
        certificate["spec"]["secretName"],
        pod["spec"]["volumes"][0]["secret"]["secretName"]
    );

    let container = &pod["spec"]["containers"][0];
    let address = format!("0.0.0.0:{}", service["spec"]["ports"][0]["targetPort"]);
    let arguments: Vec<String> = serde_json::from_value(container["args"].clone()).unwrap();
    assert!(arguments.contains(&format!("--listen={address}")));
    let local = arguments
        .join(" ")
        .replace(&address, "127.0.0.1:0")
        .replace("=/tls/", "=")
        .replace("=/", "=");
    fleets.scratch.copy(&fleets.scratch.path("move.yaml"), "migrations/to-v1.yaml");
    fleets.scratch.copy(&fleets.scratch.path("new.json"), "crds/fleets.json");
    let webhook = Webhook::with_arguments(&fleets, &local);
    let probe = container["readinessProbe"]["httpGet"]["path"].as_str().unwrap();
    assert_eq!(Client::new(webhook.url.clone(), &webhook.certificate, "").get(probe).status, 200);
}

/// Posts `body`, and runs `between` once the server has asked for it.
fn post_around(mut stream: impl Read + Write, body: &str, between: impl FnOnce()) -> String {
    let head = format!(
        "POST / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    between();
    stream.write_all(body.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}
