//! `migrate plan --write`, the record in the CRD, and the phases that cannot arrive.

use pretty_assertions::assert_eq;

use super::crd;
use crate::support::{Run, Scratch};

const OLD: &str = "properties: {size: {type: integer, maximum: 5, description: How many.}}";
const NEW: &str = "properties: {pod: {type: object, properties: {size: {type: integer, maximum: 9, description: How many.}}}}";

/// A project whose types have moved `size`, with these further lines in its config.
fn moved(config: &str) -> Scratch {
    let scratch = Scratch::new();
    let with_status =
        |spec| crd(spec).replace("served:", "subresources: {status: {}}\n    served:");
    scratch.write("old.yaml", with_status(OLD)).write("new.yaml", with_status(NEW));
    scratch.write(
        "crdsmith.yaml",
        format!("version: 1 # Ours.\nsources: [files: new.yaml]\n{config}\n"),
    );
    plan(&scratch).says("wrote migrations/widget-size.yaml");
    scratch
}

fn plan(scratch: &Scratch) -> Run {
    scratch.run(&["migrate", "plan", "--write", "old.yaml"]).exits(0)
}

fn rules(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    scratch.run(&[arguments, &["--format=json"]].concat()).rules()
}

#[test]
fn one_command_saves_and_lists_a_move_whose_old_path_stays_as_it_was() {
    let scratch = moved("outputs: [file: out.yaml]");
    let listed = "migrations:\n  - {file: migrations/widget-size.yaml, phase: expand}\n";
    assert!(scratch.read("crdsmith.yaml").starts_with("version: 1 # Ours.\n"));
    assert!(scratch.read("crdsmith.yaml").ends_with(listed));
    scratch.run(&["generate"]).exits(0);
    let crd: serde_json::Value = serde_yaml::from_str(&scratch.read("out.yaml")).unwrap();
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let description = "How many.\n\nDeprecated: spec.size has moved to spec.pod.size.";
    let old_path = serde_json::json!({"type": "integer", "maximum": 5, "description": description});
    assert_eq!(spec["properties"]["size"], old_path);

    // Neither a second plan nor a comment changes anything.
    scratch.edit("migrations/widget-size.yaml", "steps:", "steps: # Why.");
    let before = scratch.snapshot();
    plan(&scratch).says("No object needs a migration");
    scratch.run(&["check"]).exits(0);
    assert_eq!(scratch.snapshot(), before);

    scratch.edit("crdsmith.yaml", "expand", "done").run(&["generate"]).exits(0);
    assert!(!scratch.read("out.yaml").contains("crdsmith/"));
}

#[test]
fn write_needs_a_config() {
    let scratch = Scratch::new();
    scratch.write("old.yaml", crd(OLD)).write("new.yaml", crd(NEW));
    scratch
        .run(&["migrate", "plan", "--write", "old.yaml", "new.yaml"])
        .exits(2)
        .says("crdsmith.yaml");
    assert!(!scratch.path("migrations").exists());
}

#[test]
fn helm_upgrade_delivers_no_phase_from_crds() {
    let scratch = moved("outputs: [dir: chart/crds, dir: config/crds]");
    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0\n");
    assert_eq!(rules(&scratch, &["generate"]), ["phase-not-delivered"]);
    scratch.edit("crdsmith.yaml", "outputs:", "operator: {name: example}\noutputs:");
    assert_eq!(rules(&scratch, &["generate"]), [""; 0]);
}

#[test]
fn a_tombstone_is_too_early_before_1_33() {
    let scratch = moved("outputs: [file: out.yaml]");
    assert_eq!(rules(&scratch, &["generate", "--kube-version=1.32"]), [""; 0]);
    scratch.edit("crdsmith.yaml", "expand", "tombstone");
    for command in [&["generate"][..], &["lint"], &["lint", "out.yaml"]] {
        for (release, is_early) in [("--kube-version=1.32", true), ("--kube-version=1.33", false)] {
            let found = rules(&scratch, &[command, &[release]].concat());
            assert_eq!(
                found.contains(&"tombstone-too-early".into()),
                is_early,
                "{command:?} {release}"
            );
        }
    }
}

#[test]
fn an_operator_that_applies_crd_undoes_the_phase() {
    let types = r#"
#[derive(kube::CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
pub struct WidgetSpec { pub tint: String }
"#;
    let install = r#"
pub async fn install(definitions: Api<CustomResourceDefinition>) -> kube::Result<()> {
    definitions.patch(Widget::crd_name(), &options, &Patch::Apply(Widget::crd())).await
}
"#;
    let scratch = Scratch::new();
    scratch.rust_crate(types).rust_config(&["Widget"]).write("src/install.rs", install);
    assert_eq!(rules(&scratch, &["generate"]), [""; 0]);
    scratch.write(
        "move.yaml",
        format!("{}- move: {{from: spec.colour, to: spec.tint}}", super::HEADER),
    );
    scratch
        .write("crdsmith.yaml", scratch.read("crdsmith.yaml") + "migrations: [file: move.yaml]\n");
    scratch.run(&["generate"]).exits(0).says("crd-self-applied").says("src/install.rs:3");
    scratch.edit("src/install.rs", "Widget::crd()", "generated");
    assert_eq!(rules(&scratch, &["generate"]), [""; 0]);
}
