//! `migrate cluster`, `migrate contract` and `migrate restore`.

use serde_json::json;

use crate::server::{Server, collection_path};
use crate::support::Run;

#[test]
fn the_server_serves_a_replaced_crd_and_survives_a_restart() {
    let server = Server::start();
    let crd = |default: u32| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "widgets.example.com"},
            "spec": {"group": "example.com", "scope": "Namespaced",
                "names": {"kind": "Widget", "plural": "widgets"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {
                    "openAPIV3Schema": {"type": "object", "properties": {
                        "size": {"type": "integer", "default": default}}}}}]},
        })
    };
    let widgets = collection_path(&crd(0), "v1", "default");
    for size in 0..3 {
        server.install_crd(&crd(size));
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "typo": 1,
            "metadata": {"name": format!("w{size}")}});
        let created = server.post(&widgets, &widget);
        assert_eq!(created.warnings, ["unknown field \"typo\""]);
        assert_eq!(created.ok()["size"], size);
    }
    server.restart();
    Run::of(server.kubectl().args(["get", "widgets"])).exits(0).says("w2");
}
