//! `validate` on Gateway API's examples, against kubeconform and kubectl-validate.

use serde::Deserialize;
use serde_yaml::Value;

use crate::measure::{median, once, print_growth, print_versus};
use crate::peer::{KUBECONFORM, KUBECTL_VALIDATE};
use crate::support::{Scratch, corpus, files_under};

const OBJECTS: usize = 20_000;
const PER_FILE: usize = 10;

pub fn run() {
    let (small, large) = (objects(OBJECTS), objects(OBJECTS * 10));
    let ours = |scratch: &Scratch| {
        median(|| once(scratch.command().args(["validate", "--crds", "crds", "objects"]), &[0]))
    };
    let (work, cost) = ("`validate` 20,000 Gateway API objects", ours(&small));

    small.write(
        "crdsmith.yaml",
        "version: 1\nsources: [{files: crds}]\noutputs: [{jsonSchemas: schemas}]\n",
    );
    small.run(&["generate"]).exits(0);
    let schemas = "schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json";
    let kubeconform = median(|| {
        once(KUBECONFORM.command(small.root()).args(["-schema-location", schemas, "objects"]), &[0])
    });
    print_versus(work, cost, &format!("{}, which runs no CEL", KUBECONFORM.name()), kubeconform);

    // A version whose schemas are built in keeps it from looking for a cluster or the network.
    let arguments = ["objects", "--local-crds", "crds", "--version", "1.30"];
    // It would take many minutes for them all, so the ratio is a lower bound.
    let few = objects(OBJECTS / 20);
    let kubectl_validate = once(KUBECTL_VALIDATE.command(few.root()).args(arguments), &[0, 1]);
    print_versus(
        work,
        cost,
        &format!("{}, on only 1,000 of them", KUBECTL_VALIDATE.name()),
        kubectl_validate,
    );
    print_growth("`validate`", ours(&large), cost);
}

/// The valid examples, repeated under new names.
fn objects(count: usize) -> Scratch {
    let mut examples = Vec::new();
    for file in files_under(&corpus("objects/gateway-api/valid")) {
        let text = std::fs::read_to_string(file).unwrap();
        examples.extend(
            serde_yaml::Deserializer::from_str(&text)
                .map(|document| Value::deserialize(document).unwrap()),
        );
    }
    examples.retain(|object| {
        object["apiVersion"]
            .as_str()
            .is_some_and(|version| version.starts_with("gateway.networking"))
    });
    examples.iter_mut().for_each(|object| object["metadata"]["name"] = "NAME".into());
    let examples: Vec<_> =
        examples.iter().map(|object| serde_yaml::to_string(object).unwrap()).collect();

    let scratch = Scratch::new();
    scratch.copy(&corpus("crds/gateway-api"), "crds");
    for first in (0..count).step_by(PER_FILE) {
        let document = |index: usize| {
            format!(
                "---\n{}",
                examples[index % examples.len()].replacen("NAME", &format!("object-{index}"), 1)
            )
        };
        scratch.write(
            format!("objects/{first}.yaml"),
            (first..first + PER_FILE).map(document).collect::<String>(),
        );
    }
    scratch
}
