//! The real server installs the CRD of every shape, and agrees with serde about its samples.
//!
//! A shape's samples are `read` by both, `refused` by both, or `invalid` only for the server,
//! because they break a marker or an attribute.

#[path = "../cli/types/fixture_crate.rs"]
mod fixture_crate;
mod kube_profile;

use std::process::Command;

use serde_json::{Value, json};

use self::fixture_crate::{config, crds_in, fixture, fixture_crate, kind, modules};
use crate::server::{Server, collection_path};
use crate::support::{Run, Scratch, shared_target_dir};

/// What serde writes after reading each sample, by module and group. Null where it refuses.
fn serde_verdicts(scratch: &Scratch, shapes: &[String]) -> Value {
    let entries = shapes.iter().map(|module| {
        let samples = fixture(&format!("shapes/{module}.json"));
        let root = format!("demo::{module}::{}", kind(module));
        format!("\"{module}\": rewrite::<{root}>(include_str!({samples:?})),\n")
    });
    let template = std::fs::read_to_string(fixture("rewrite.rs")).unwrap();
    let main = template.replace("// Each shape is listed here.", &entries.collect::<String>());
    scratch.write("src/bin/rewrite-samples.rs", main);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet"]).current_dir(scratch.root());
    Run::of(cargo.env("CARGO_TARGET_DIR", shared_target_dir())).exits(0).json()
}

/// Whether `stored` has everything that `written` has. It may have defaults besides.
fn keeps(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (Value::Object(stored), Value::Object(written)) => {
            written.iter().all(|(key, value)| stored.get(key).is_some_and(|it| keeps(it, value)))
        }
        (Value::Array(stored), Value::Array(written)) => {
            stored.len() == written.len() && stored.iter().zip(written).all(|(a, b)| keeps(a, b))
        }
        (Value::Number(stored), Value::Number(written)) if written.is_f64() => {
            stored.as_f64().map(|it| it as f32) == written.as_f64().map(|it| it as f32)
        }
        _ => stored == written,
    }
}

fn object(crd: &Value, fields: &Value, name: &str) -> Value {
    let mut object = fields.clone();
    object["apiVersion"] = format!("{}/v1", crd["spec"]["group"].as_str().unwrap()).into();
    object["kind"] = crd["spec"]["names"]["kind"].clone();
    object["metadata"] = json!({"name": name});
    object
}

fn disagreements(server: &Server, crd: &Value, samples: &Value, by_serde: &Value) -> Vec<String> {
    let collection = collection_path(crd, "v1", "default");
    let group = |name: &str| {
        let samples = samples[name].as_array().cloned().unwrap_or_default();
        samples.into_iter().zip(by_serde[name].as_array().cloned().unwrap_or_default())
    };
    let create = |fields: &Value| {
        let path = format!("{collection}?dryRun=All&fieldValidation=Strict");
        server.post(&path, &object(crd, fields, "created"))
    };
    let mut found = Vec::new();
    assert_ne!(group("read").count(), 0, "{collection}");
    for (sample, written) in group("read") {
        if written.is_null() {
            found.push(format!("serde refuses {sample}"));
            continue;
        }
        // One object takes each sample in turn, so that applying also switches variants.
        let path = format!("{collection}/applied");
        let applied = server.apply(&path, "test", &object(crd, &written, "applied"));
        for (sent, answer) in
            [(&sample, create(&sample)), (&written, create(&written)), (&written, applied)]
        {
            if !answer.is_success() || !keeps(&answer.body, sent) {
                found.push(format!("{sent} is not kept: {}", answer.body));
            }
        }
    }
    for (name, serde_reads) in [("refused", false), ("invalid", true)] {
        for (sample, written) in group(name) {
            if written.is_null() == serde_reads {
                found.push(format!("for serde, {sample} does not belong under {name}"));
            }
            if create(&sample).status != 422 {
                found.push(format!("the server does not find {sample} invalid"));
            }
        }
    }
    found
}

#[test]
fn the_server_agrees_with_serde_on_every_shape() {
    let scratch = fixture_crate(&["twins", "core", "shapes"]);
    let shapes = modules("shapes");
    let all = [modules("twins"), modules("core"), shapes.clone()].concat();
    scratch.write("crdsmith.yaml", config(&all, "maxDescLen: 0"));
    scratch.run(&["generate"]).exits(0);
    let crds = crds_in(&scratch.path("generated"));
    let by_serde = serde_verdicts(&scratch, &shapes);

    let server = Server::shared();
    let mut found = Vec::new();
    for module in &all {
        let crd: Value = serde_yaml::from_str(&crds[&kind(module)]).unwrap();
        let installed = server.try_install_crd(&crd);
        if !installed.is_success() {
            found.push(format!("{module}: {}", installed.message()));
        } else if shapes.contains(module) {
            let samples = std::fs::read(fixture(&format!("shapes/{module}.json"))).unwrap();
            let samples = serde_json::from_slice(&samples).unwrap();
            let faults = disagreements(server, &crd, &samples, &by_serde[module]);
            found.extend(faults.iter().map(|fault| format!("{module}: {fault}")));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_merge_patch_can_set_an_adjacent_content_to_none() {
    let golden = std::fs::read_to_string(fixture("shapes/absent_content.yaml")).unwrap();
    let crd: Value = serde_yaml::from_str(&golden.replace("shapes.", "patched.")).unwrap();
    let server = Server::shared();
    server.install_crd(&crd);
    let collection = collection_path(&crd, "v1", "default");
    server.post(&collection, &object(&crd, &json!({"limit": {"t": "Plain", "c": 1}}), "a")).ok();
    let none = json!({"limit": {"t": "Plain", "c": null}});
    let stored = server.merge_patch(&format!("{collection}/a"), &none).ok();
    assert_eq!(stored["limit"], json!({"t": "Plain"}));
}
