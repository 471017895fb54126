//! `lint` and `validate` on real CRDs and objects.

use serde_json::Value;

use crate::server::{Server, collection_path};
use crate::support::{Run, Scratch, corpus, files_under};

fn run(arguments: &[&str]) -> Run {
    Run::of(Scratch::new().command().current_dir(corpus("")).args(arguments).arg("--format=json"))
}

fn is_not_checked(finding: &Value) -> bool {
    finding["rule"].as_str().unwrap().ends_with("not-checked")
}

#[test]
fn crds_that_the_server_accepts_have_no_error() {
    let run = run(&["lint", "crds"]).exits(0);
    assert_eq!(run.json()["checked"], 52);
    assert_eq!(run.findings().into_iter().find(is_not_checked), None);
}

/// The documents of the files, as kubectl would send them.
fn documents(server: &Server, files: &[std::path::PathBuf]) -> Vec<Value> {
    let mut kubectl = server.kubectl();
    kubectl.args(["patch", "--local", "--type=merge", "--patch={}", "--output=json"]);
    let run =
        Run::of(kubectl.args(files.iter().map(|file| format!("--filename={}", file.display()))))
            .exits(0);
    serde_json::Deserializer::from_str(&run.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
fn objects_get_the_servers_verdict_and_result() {
    let server = Server::shared();
    let crds = documents(server, &files_under(&corpus("crds/gateway-api")));
    crds.iter().for_each(|crd| server.install_crd(crd));
    let crd_of =
        |object: &Value| crds.iter().find(|crd| crd["spec"]["names"]["kind"] == object["kind"]);
    let mut objects = documents(server, &files_under(&corpus("objects")));
    objects.retain(|object| crd_of(object).is_some());

    let run = run(&["validate", "--crds=crds/gateway-api", "--stored", "objects"]).exits(1);
    let (report, findings) = (run.json(), run.findings());
    assert_eq!(findings.iter().find(|finding| is_not_checked(finding)), None);
    let stored = report["stored"].as_array().unwrap();
    assert_eq!(stored.len(), objects.len());
    let mut accepted = 0;
    for (object, stored) in objects.iter().zip(stored) {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        server.create_namespace(namespace);
        let version = object["apiVersion"].as_str().unwrap().split_once('/').unwrap().1;
        let path = collection_path(crd_of(object).unwrap(), version, namespace);
        let mut response =
            server.post(&format!("{path}?dryRun=All&fieldValidation=Strict"), object);
        let names =
            [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
        let name = names.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/");
        let error = (findings.iter()).find(|found| {
            found["level"] == "error"
                && found["rule"] != "field-not-stored"
                && found["file"] == stored["file"]
                && found["object"] == name
        });
        assert_eq!(
            error.is_none(),
            response.is_success(),
            "{}: {error:?}, {}",
            stored["file"],
            response.message()
        );
        if response.is_success() {
            accepted += 1;
            response.body["metadata"] = object["metadata"].clone();
            pretty_assertions::assert_eq!(response.body, stored["object"], "{}", stored["file"]);
        }
    }
    eprintln!("{} objects, {accepted} accepted, no disagreement", objects.len());
    assert_eq!(report["invalid"], objects.len() - accepted);
}
