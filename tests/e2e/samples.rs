//! This repository's own CRDs and samples on the real server.

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::server::{Server, collection_path};
use crate::support::repository;

fn read(file: &str) -> Value {
    serde_yaml::from_str(&std::fs::read_to_string(repository(file)).unwrap()).unwrap()
}

#[test]
fn both_crds_install_and_tolerations_read_back_whole() {
    let server = Server::start();
    for (crd, version, sample, pointer) in [
        (
            "operator.openstack.org_openstacks",
            "v1beta1",
            "openstack",
            "/spec/operatorOverrides/1/tolerations",
        ),
        ("core.k8sgpt.ai_k8sgpts", "v1alpha1", "k8sgpt", "/spec/tolerations"),
    ] {
        let (crd, mut sample) =
            (read(&format!("generated/{crd}.yaml")), read(&format!("samples/{sample}.yaml")));
        server.install_crd(&crd);
        sample["metadata"]["namespace"] = "default".into();
        let collection = collection_path(&crd, version, "default");
        server.post(&format!("{collection}?fieldValidation=Strict"), &sample).ok();
        let stored = server
            .get(&format!("{collection}/{}", sample["metadata"]["name"].as_str().unwrap()))
            .ok();
        assert_eq!(stored.pointer(pointer).unwrap(), sample.pointer(pointer).unwrap());
    }
}
