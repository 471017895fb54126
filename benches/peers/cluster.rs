//! `migrate cluster` on a real API server: memory must not grow with the number of objects.

use serde_json::{Value, json};

use crate::measure::{Cost, once, print_growth};
use crate::server::{Server, collection_path};
use crate::support::{Scratch, repository};

pub fn run() {
    let small = migrate(2_000);
    print_growth("`migrate cluster` of 2,000 objects", migrate(20_000), small);
}

fn migrate(objects: usize) -> Cost {
    let (server, scratch) = (Server::start(), Scratch::new());
    let new = repository("generated/operator.openstack.org_openstacks.yaml");
    let mut crd: Value = serde_yaml::from_str(&std::fs::read_to_string(&new).unwrap()).unwrap();
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let fields = &mut spec["properties"]["operatorOverrides"]["items"]["properties"];
    let tolerations = fields.as_object_mut().unwrap().remove("tolerations").unwrap();
    fields["controllerManager"]["properties"]["tolerations"] = tolerations;
    server.install_crd(&crd);

    let collection = collection_path(&crd, "v1beta1", "default");
    let create = |index: usize| {
        let name = format!("site-{index}");
        let overrides =
            json!([{"name": "nova", "controllerManager": {"tolerations": [{"key": name}]}}]);
        let object = json!({"apiVersion": "operator.openstack.org/v1beta1", "kind": "OpenStack", "metadata": {"name": name}, "spec": {"operatorOverrides": overrides}});
        server.apply(&format!("{collection}/{name}"), "gitops", &object).ok();
    };
    std::thread::scope(|scope| {
        for first in 0..4 {
            scope.spawn(move || (first..objects).step_by(4).for_each(create));
        }
    });

    let mut command = scratch.command();
    command.env("KUBECONFIG", server.kubeconfig()).args([
        "migrate",
        "cluster",
        "--apply",
        "--controller-ready",
        "--rate=2000",
    ]);
    once(
        command
            .arg("--crds")
            .arg(new)
            .arg("-m")
            .arg(repository("migrations/move-tolerations.yaml")),
        &[0],
    )
}
