//! The config's migrations in `generate`. tests/e2e/phases.rs has the real server's verdict.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{HEADER, crd};
use crate::support::{Run, Scratch};

/// Generates from a CRD with this spec, under migrations that are each a phase and one step.
fn generate(spec: &str, migrations: &[(&str, &str)]) -> (Scratch, Run) {
    let scratch = Scratch::new();
    let mut config =
        "version: 1\nsources: [files: crd.yaml]\noutputs: [file: out.yaml]\nmigrations: [\n"
            .to_owned();
    for (index, (phase, step)) in migrations.iter().enumerate() {
        scratch.write(format!("{index}.yaml"), format!("{HEADER}- {step}"));
        config += &format!("  {{file: {index}.yaml, phase: {phase}}},\n");
    }
    let run = scratch
        .write("crd.yaml", crd(spec))
        .write("crdsmith.yaml", config + "  ]")
        .run(&["generate"]);
    (scratch, run)
}

fn spec_schema(spec: &str, migrations: &[(&str, &str)]) -> Value {
    let (scratch, run) = generate(spec, migrations);
    run.exits(0);
    let crd: Value = serde_yaml::from_str(&scratch.read("out.yaml")).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone()
}

const RENAME: &str = "move: {from: spec.old, to: spec.new}";

#[test]
fn both_paths_are_optional_and_undefaulted_until_done() {
    let new = "default: {new: 2}, required: [new], properties: {new: {type: integer, default: 1}}";
    let integer = json!({"type": "integer"});
    let mut expected =
        json!({"type": "object", "default": {}, "properties": {"new": integer, "old": integer}});
    expected["properties"]["old"]["description"] =
        "Deprecated: spec.old has moved to spec.new.".into();
    // tests/e2e/shipping has the server's verdict on the rule that refuses two values.
    let laid = |phase| {
        let mut schema = spec_schema(new, &[(phase, RENAME)]);
        let rules = schema.as_object_mut().unwrap().remove("x-kubernetes-validations").unwrap();
        assert_eq!(rules[0]["message"], "spec.old has moved to spec.new; set only one of them");
        schema
    };
    assert_eq!(laid("expand"), expected);
    expected["properties"]["old"]["x-kubernetes-validations"] =
        json!([{"rule": "false", "message": "spec.old has moved to spec.new"}]);
    assert_eq!(laid("tombstone"), expected);
    assert_eq!(spec_schema(new, &[("done", RENAME)]), spec_schema(new, &[]));
}

#[test]
fn a_rule_reads_the_path_that_an_object_has() {
    let new =
        "properties: {new: {type: integer}, other: {type: integer}}, x-kubernetes-validations:
               [{rule: self.new > 0}, {rule: self.other > 0}]";
    let rules = spec_schema(new, &[("expand", RENAME)])["x-kubernetes-validations"].take();
    let rules: Vec<_> = rules.as_array().unwrap().iter().map(|rule| &rule["rule"]).collect();
    assert_eq!(
        rules,
        [
            "self.other > 0",
            "has(self.old) ? (self.old > 0) : (self.new > 0)",
            "!(has(self.old) && has(self.new)) || self.old == self.new",
        ]
    );
}

#[test]
fn a_field_that_moved_twice_keeps_the_paths_that_are_not_done() {
    let (new, first) =
        ("properties: {new: {type: integer}}", "move: {from: spec.first, to: spec.old}");
    let names = |migrations: &[(&str, &str)]| -> Vec<_> {
        spec_schema(new, migrations)["properties"].as_object().unwrap().keys().cloned().collect()
    };
    assert_eq!(names(&[("tombstone", first), ("expand", RENAME)]), ["first", "new", "old"]);
    assert_eq!(names(&[("done", first), ("expand", RENAME)]), ["new", "old"]);
    assert_eq!(names(&[("done", first), ("done", RENAME)]), ["new"]);
}

#[test]
fn a_target_without_a_crd_is_an_error_unless_it_is_built_in() {
    let (scratch, _) = generate("properties: {new: {type: integer}}", &[("done", RENAME)]);
    scratch.edit("0.yaml", "Widget", "Wodget").run(&["generate"]).says("no CRD defines");
    scratch.edit("0.yaml", "Wodget, version: v1", "Widget, version: v9");
    scratch.run(&["generate"]).says("has no version v9");
    scratch.edit("0.yaml", "example.com, kind: Widget", "apps, kind: Deployment");
    scratch.run(&["generate"]).exits(0);
}

#[test]
fn scale_names_the_new_path_in_every_phase() {
    let new = "properties: {new: {type: object, properties: {count: {type: integer}}}}";
    let scale = "{specReplicasPath: .spec.new.count, statusReplicasPath: .status.count}";
    for phase in ["expand", "tombstone", "done"] {
        let (scratch, _) = generate(new, &[(phase, RENAME)]);
        scratch.edit(
            "crd.yaml",
            "served:",
            &format!("subresources: {{scale: {scale}}}\n    served:"),
        );
        scratch.run(&["generate"]).exits(0);
        let text = scratch.read("out.yaml");
        assert!(text.contains("specReplicasPath: .spec.new.count\n"), "{phase}: {text}");
    }
}

#[test]
fn diff_counts_converted_values_as_settled_in_every_phase() {
    let old = "required: [wait], properties: {wait: {type: string}, grace: {type: string},
               mode: {type: string, enum: [a, b]}}";
    let new = "required: [seconds], properties: {seconds: {type: integer}, grace: {type: integer},
               mode: {type: string, enum: [A, Z]}}";
    let steps = "convert: {from: spec.wait, to: spec.seconds, value: duration(self).getSeconds()}\n\
                 - convert: {from: spec.grace, when: type(self) == string, value: int(self)}\n\
                 - mapValues: {path: spec.mode, values: {a: A}, otherwise: Z}";
    let mut before = crd(old);
    for phase in ["expand", "tombstone", "done"] {
        let (scratch, _) = generate(new, &[(phase, steps)]);
        let run =
            scratch.write("before.yaml", &before).run(&["diff", "--format=json", "before.yaml"]);
        let findings = run.exits(1).findings();
        // These are about the migration itself, and no step can settle them.
        let own =
            ["old-shape-unreadable", "guarantee-lifted", "old-shape-refused", "old-shape-dropped"];
        let is_open =
            |one: &Value| one["level"] != "info" && own.iter().all(|it| one["rule"] != *it);
        assert!(!findings.iter().any(is_open), "{phase}: {findings:?}");
        assert!(findings.iter().any(|one| one["settledBy"] == "0.yaml"), "{phase}: {findings:?}");
        before = scratch.read("out.yaml");
    }
}
