//! Verdicts that random CRDs and objects do not reach.

use serde_json::{Value, json};

use crate::server::{Server, collection_path, helm};
use crate::support::{Run, Scratch, repository};

fn case(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository(&format!("tests/fixtures/faults/server/{name}")), ".");
    scratch
}

fn read(scratch: &Scratch, file: &str) -> Value {
    serde_yaml::from_str(&scratch.read(file)).unwrap()
}

#[test]
fn a_set_of_objects_or_lists_breaks_server_side_apply() {
    let (scratch, server) = (case("set-of-objects"), Server::shared());
    let (mut crd, mut object) = (read(&scratch, "new.yaml"), read(&scratch, "obj.yaml"));
    let path = collection_path(&crd, "v1", "default") + "/a?dryRun=All";
    server.install_crd(&read(&scratch, "old.yaml"));
    server.apply(&path, "tests", &object).ok();
    server.install_crd(&crd);
    assert!(server.apply(&path, "tests", &object).message().contains("without keys"));
    let diff = scratch.run(&["diff", "old.yaml", "new.yaml", "--objects=obj.yaml"]).exits(1);
    diff.says("apply now refuses every object").says("1 of 1 object affected");
    scratch
        .write("crdsmith.yaml", "version: 1\nsources: [{files: new.yaml}]\noutputs: [{dir: out}]");
    scratch.run(&["generate"]).exits(0).says("set-not-applicable");

    let items = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/ranges/items";
    *crd.pointer_mut(items).unwrap() = json!({"type": "array", "items": {"type": "string"}});
    object["spec"]["ranges"] = json!([["a"]]);
    server.install_crd(&crd);
    assert!(server.apply(&path, "tests", &object).message().contains("associative list"));
    scratch.run_with_stdin(&["lint", "-"], crd.to_string()).exits(0).says("set-not-applicable");
}

#[test]
fn a_status_write_is_ratcheted_just_where_the_server_does_it() {
    let (scratch, server) = (case("status-ratchet"), Server::shared());
    let (old, stricter) = (read(&scratch, "old.yaml"), read(&scratch, "new.yaml"));
    let objects = collection_path(&old, "v1", "default");
    let status = format!("{objects}/a/status");
    server.install_crd(&old);
    server.post(&objects, &read(&scratch, "old-obj.yaml")).ok();
    server.merge_patch(&status, &read(&scratch, "old-obj.yaml")).ok();

    let with_rule = |field: &str| {
        let mut crd = old.clone();
        let at = format!("/spec/versions/0/schema/openAPIV3Schema/properties/{field}");
        crd.pointer_mut(&at).unwrap()["x-kubernetes-validations"] =
            json!([{"rule": "self == 'A'"}]);
        crd
    };
    for crd in [stricter, with_rule("status/properties/mode"), with_rule("spec/properties/a")] {
        server.install_crd(&crd);
        let theirs =
            server.merge_patch(&format!("{status}?dryRun=All"), &read(&scratch, "obj.yaml"));
        let write =
            ["validate", "--crds=-", "--old=old-obj.yaml", "--subresource=status", "obj.yaml"];
        let ours = scratch.run_with_stdin(&write, crd.to_string());
        ours.exits(i32::from(!theirs.is_success())).says("1 object");
    }
}

/// Helm holds values to a schema with the library that kubeconform uses.
#[test]
fn a_json_schema_takes_what_the_server_takes() {
    let (scratch, server) = (case("jsonschema-false-refusal"), Server::shared());
    let crd = read(&scratch, "crd.yaml");
    server.install_crd(&crd);
    scratch.run(&["generate"]).exits(0);
    scratch
        .write("chart/Chart.yaml", "apiVersion: v2\nname: a\nversion: 0.1.0\n")
        .copy(&scratch.path("schemas/new.example.com/cache_v1.json"), "chart/values.schema.json");
    let given = scratch.read("obj.yaml");
    let refused =
        [given.replace("size: 1", "size: a"), given.replace("tags: null", "tags: [null]")];
    let refused = refused.iter().map(|text| (text.split("---").next().unwrap(), false));
    for (object, is_valid) in given.split("---").map(|text| (text, true)).chain(refused) {
        let path = collection_path(&crd, "v1", "default") + "?dryRun=All";
        let theirs = server.post(&path, &serde_yaml::from_str(object).unwrap());
        assert_eq!(theirs.is_success(), is_valid, "{object}");
        scratch.write("object.yaml", object);
        let template = ["template", "chart", "--values=object.yaml"];
        Run::of(helm().current_dir(scratch.root()).args(template)).exits(i32::from(!is_valid));
    }
}
