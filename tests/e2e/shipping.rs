//! A moved field in clusters that the operator's author never sees.

mod argo;
mod guarantees;
mod matrix;
mod own_clusters;
mod reader;
mod tools;

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::cluster::controller::connect;
use crate::cluster::fleet::Fleets;

/// A controller's view of the fleets, through the CRD that was generated last.
struct Controller {
    runtime: Runtime,
    fleets: Api<DynamicObject>,
}

impl Controller {
    fn of(fleets: &Fleets<'_>) -> Self {
        let (runtime, client) = connect(fleets.server, &[fleets.scratch.read("out.yaml")]);
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(&fleets.group, "v1", "Fleet"));
        Self { runtime, fleets: Api::namespaced_with(client, "default", &kind) }
    }

    #[track_caller]
    fn spec(&self, name: &str) -> Value {
        self.runtime.block_on(self.fleets.get(name)).unwrap().data["spec"].take()
    }
}

/// What an author does for a release: from the CRD in `old` to the types in `new`, by plan.
fn release(fleets: &Fleets<'_>, old: &str, new: &str) {
    if !fleets.scratch.path("crdsmith.yaml").exists() {
        fleets.scratch.write(
            "crdsmith.yaml",
            "version: 1\nsources: [files: types.json]\noutputs: [file: out.yaml]\n",
        );
    }
    fleets.scratch.write("types.json", fleets.scratch.read(new));
    fleets.scratch.run(&["migrate", "plan", "--write", old]).exits(0).says("and listed it");
    // Where the plan asks whether its likeliest place is right, it is.
    for file in crate::support::files_under(&fleets.scratch.path("migrations")) {
        let text = std::fs::read_to_string(&file).unwrap();
        let decided = text.split_inclusive('\n').filter(|line| !line.contains("undecided:"));
        std::fs::write(file, decided.collect::<String>()).unwrap();
    }
    fleets.run("generate").exits(0);
    fleets.run(&format!("diff {old}")).exits(0);
}

fn with_rule(mut schema: Value, rule: &str) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
    schema
}
