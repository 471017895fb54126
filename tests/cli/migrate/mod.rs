//! `migrate plan`, `migrate files`, and the migration file.

mod convert;
mod files;
mod gitops;
mod loading;
mod phases;
mod plan;
mod secrets;
mod shipping;
mod trees;

use std::fs;

use crate::support::{Scratch, assert_golden, repository};

const HEADER: &str =
    "version: 1\ntarget: {group: example.com, kind: Widget, version: v1}\nsteps:\n";

fn widget(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec:\n  {spec}\n")
}

/// A CRD whose `spec` is an object with these keywords, in flow style.
fn crd(spec: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  names: {{kind: Widget, plural: widgets}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {{type: object, {}}}}}}}}}
",
        spec.replace('\n', " ")
    )
}

/// Each rule has a directory with its inputs, the `command` to run there, and what that prints.
#[test]
fn each_fixture_reports_its_rule() {
    let fixtures = repository("tests/fixtures/migrate/rules");
    for entry in fs::read_dir(&fixtures).unwrap() {
        let name = entry.unwrap().file_name();
        let id = name.to_str().unwrap();
        let scratch = Scratch::new();
        let command = scratch.copy(&fixtures.join(id), ".").read("command");
        let before = scratch.snapshot();
        let run =
            scratch.run(&command.split_whitespace().collect::<Vec<_>>()).says(&format!("[{id}]"));
        let printed = format!("{}{}exit {}\n", run.stdout, run.stderr, run.code.unwrap());
        assert_golden(&fixtures.join(id).join("expected.txt"), &printed);
        assert_eq!(scratch.snapshot(), before, "{id}");
    }
}
