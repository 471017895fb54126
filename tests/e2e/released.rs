//! CRDs as a released crdsmith left them in a cluster. See tests/fixtures/released.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::server::{Server, collection_path};
use crate::support::{Run, Scratch, repository};

#[test]
fn an_expanded_crd_and_a_version_1_migrations_annotation_open_whole() {
    let (server, scratch) = (Server::start(), Scratch::new());
    for file in ["expanded.yaml", "recorded.json", "move.yaml"] {
        scratch.copy(&repository("tests/fixtures/released/c6a4d3b").join(file), file);
    }
    let migrate = |args: &[&str]| {
        let mut command = scratch.command();
        Run::of(command.env("KUBECONFIG", server.kubeconfig()).arg("migrate").args(args)).exits(0)
    };
    let status = |args: &[&str]| {
        let report = migrate(&[&["status", "--format=json"], args].concat()).json();
        let migration = &report["kinds"][0]["migrations"][0];
        json!(["name", "phase", "recorded", "unmigrated"].map(|key| &migration[key]))
    };

    let expanded: Value = serde_yaml::from_str(&scratch.read("expanded.yaml")).unwrap();
    server.install_crd(&expanded);
    let widgets = collection_path(&expanded, "v1", "default");
    let widget = json!({
        "apiVersion": "released.example.com/v1", "kind": "Widget", "metadata": {"name": "a"},
        "spec": {"pod": {"replicas": 3}},
    });
    server.post(&widgets, &widget).ok();
    assert_eq!(status(&["-m", "move.yaml"]), json!(["move.yaml", "expand", false, 1]));
    migrate(&["cluster", "-m", "move.yaml", "--apply", "--controller-ready"]);
    assert_eq!(server.get(&format!("{widgets}/a")).ok()["spec"], json!({"replicas": 3}));

    // With no `-m`, only the annotation can name the migration.
    let mut recorded: Value = serde_json::from_str(&scratch.read("recorded.json")).unwrap();
    let metadata = recorded["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| key == "name" || key == "annotations");
    server.install_crd(&recorded);
    assert_eq!(status(&[]), json!(["move.yaml", "tombstone", true, 0]));
}

#[test]
fn old_fields_and_the_version_1_records_of_open_migrations_open_whole() {
    let (server, scratch) = (Server::shared(), Scratch::new());
    scratch.copy(&repository("tests/fixtures/released/open-migrations-v1"), ".");
    let widget = json!({"apiVersion": "open.example.com/v1", "kind": "Widget", "spec": {}});
    for (file, default) in [("move.yaml", 2), ("expanded.yaml", 3)] {
        let reader = crdsmith_core::conversion::Reader::new([scratch.read(file)]).unwrap();
        let read = Box::leak(Box::new(reader)).read::<Value>(widget.clone()).unwrap();
        assert_eq!(read["spec"], json!({"replicas": default}), "{file}");
    }

    let mut crd: Value = serde_yaml::from_str(&scratch.read("expanded.yaml")).unwrap();
    crd["metadata"]["annotations"]["crdsmith/old-senders"] =
        scratch.read("old-senders.json").into();
    crd["metadata"]["annotations"]["crdsmith/migrations"] = scratch.read("migrations.json").into();
    server.install_crd(&crd);
    let mut status = scratch.command();
    status.env("KUBECONFIG", server.kubeconfig());
    let report =
        Run::of(status.args(["migrate", "status", "-m", "move.yaml", "--format=json"])).json();
    let migration = &report["kinds"][0]["migrations"][0];
    assert_eq!(migration["recorded"], true);
    assert_eq!(json!([migration["phase"], migration["oldSenders"]]), json!(["expand", ["gitops"]]));
}
