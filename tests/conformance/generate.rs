//! The CRDs of api/ against those of the projects that they model.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Scratch, corpus, repository};

/// What the types give now. The root config's migrations are left out, as upstream has none.
fn generated(type_path: &str, settings: Value) -> String {
    let mut source = settings;
    source["package"] = "example-api".into();
    source["manifestPath"] = json!(repository("api/Cargo.toml"));
    source["types"] = json!([type_path]);
    let config = json!({"version": 1, "sources": [source], "outputs": [{"file": "crd.yaml"}]});
    let scratch = Scratch::new();
    scratch.write("crdsmith.yaml", config.to_string()).run(&["generate"]).exits(0);
    scratch.read("crd.yaml")
}

#[test]
fn openstack_has_controller_gens_bytes() {
    let ours = generated("openstack::v1beta1::OpenStack", json!({"maxDescLen": 0}));
    let theirs = fs::read_to_string(corpus("changes/openstack-move/after/crd.yaml")).unwrap();

    let (header, ours) = ours.split_once('\n').unwrap();
    assert!(header.starts_with("# "), "{header}");
    let indent = " ".repeat(34);
    let added_to_kubernetes_since = format!("{indent}request:\n{indent}  type: string\n");
    let annotation = "  annotations:\n    controller-gen.kubebuilder.io/version: v0.14.0\n";
    assert_eq!(
        ours.replacen(&added_to_kubernetes_since, "", 1),
        theirs.replacen(annotation, "", 1)
    );
}

#[test]
fn k8sgpt_has_the_same_fields_and_tolerations() {
    let mut ours: Value =
        serde_yaml::from_str(&generated("k8sgpt::v1alpha1::K8sGPT", json!({}))).unwrap();
    let theirs = fs::read_to_string(corpus("crds/k8sgpt/core.k8sgpt.ai_k8sgpts.yaml")).unwrap();
    let mut theirs: Value = serde_yaml::from_str(&theirs).unwrap();
    drop_descriptions(&mut ours);
    drop_descriptions(&mut theirs);

    let root = &mut ours["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    // kube's root cannot read an object without a spec.
    assert_eq!(root.as_object_mut().unwrap().remove("required"), Some(json!(["spec"])));
    let fields = root["properties"]["spec"]["properties"].as_object_mut().unwrap();
    let tolerations = fields.remove("tolerations").unwrap();
    let keys: Vec<_> = tolerations["items"]["properties"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["effect", "key", "operator", "tolerationSeconds", "value"]);
    assert_eq!(ours["spec"], theirs["spec"]);
}

fn drop_descriptions(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.retain(|key, value| key != "description" || !value.is_string());
            object.values_mut().for_each(drop_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_descriptions),
        _ => {}
    }
}
