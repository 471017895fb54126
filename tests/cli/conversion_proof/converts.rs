//! The results of a `convert` are valid in the other version.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{INCOMPLETE, SECONDS, TEXT, assert_errors, object, project, spec, with};
use crate::support::Scratch;

/// Gives `spec.a` of v1beta1 the rule that `generate` asks for.
fn follow_the_help(scratch: &Scratch) {
    assert_errors(scratch, &[(INCOMPLETE, "v1 spec.b")]);
    let findings = scratch.run(&["generate", "--format", "json"]).findings();
    let error = findings.iter().find(|found| found["level"] == "error").unwrap();
    let rule = error["help"].as_str().unwrap().split('`').nth(1).unwrap();
    let mut crd: Value = scratch.read("crd.json").parse().unwrap();
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root["properties"]["spec"]["properties"]["a"]["x-kubernetes-validations"] =
        json!([{"rule": rule}]);
    assert_errors(scratch.write("crd.json", crd.to_string()), &[]);
}

fn accepts(scratch: &Scratch, a: &str) -> bool {
    let lamp = json!({
        "apiVersion": "example.com/v1beta1", "kind": "Lamp", "metadata": {"name": "a"},
        "spec": {"a": a},
    });
    let run = scratch.write("lamp.json", lamp.to_string()).run(&[
        "validate",
        "lamp.json",
        "--format",
        "json",
    ]);
    // These CRDs name no webhook.
    run.rules().iter().all(|rule| rule == "field-not-stored")
}

#[test]
fn a_parsed_string_needs_the_rule_that_keeps_its_number_within_limits() {
    let old = spec(&format!("a: {}", with(TEXT, "pattern: '^[0-9]+[smd]$'")));
    let new = spec("b: {type: integer, minimum: 0, maximum: 3600}");
    let scratch = project(&old, &new, &[SECONDS]);
    follow_the_help(&scratch);
    assert_eq!(["60m", "61m", "1d"].map(|a| accepts(&scratch, a)), [true, false, false]);

    let listed = |values: &str| spec(&format!("a: {}", with(TEXT, &format!("enum: [{values}]"))));
    let nine = |last: &str| format!("1s, 2s, 3s, 4s, 5s, 6s, 7s, 8s, {last}");
    let new = spec("b: {type: integer, minimum: 1, maximum: 9}");
    assert_errors(&project(&listed(&nine("9s")), &new, &[SECONDS]), &[]);
    let expected = [(INCOMPLETE, "v1 spec.b"), (INCOMPLETE, "v1beta1 spec.a")];
    assert_errors(&project(&listed(&nine("10s")), &new, &[SECONDS]), &expected);
}

#[test]
fn a_required_field_needs_a_rule_that_lets_no_value_fail_the_step() {
    let old = with(&spec(&format!("a: {TEXT}")), "required: [a]");
    let new = with(&spec("b: {type: integer}"), "required: [b]");
    let scratch = project(&old, &new, &[SECONDS]);
    follow_the_help(&scratch);
    assert_eq!(["10m", "500ms", "30d"].map(|a| accepts(&scratch, a)), [true, false, false]);
}

#[test]
fn a_string_that_becomes_another_needs_its_rule_in_one_version_only() {
    let step =
        "convert: {from: spec.a, to: spec.b, value: self.lowerAscii(), reverse: self, lossy: true}";
    let new = spec(&format!("b: {}", with(TEXT, "pattern: '^[a-z0-9]+$'")));
    let scratch = project(&spec(&format!("a: {TEXT}")), &new, &[step]);
    follow_the_help(&scratch);
    assert_eq!(["Ab", "a b"].map(|a| accepts(&scratch, a)), [true, false]);
}

#[test]
fn a_value_that_fails_the_step_needs_an_item_with_a_key() {
    let list = |field: &str, keys: &str| {
        let item = with(&object(&format!("id: {TEXT}, {field}")), "required: [id]");
        spec(&format!("l: {{type: array, {keys} items: {item}}}"))
    };
    let step = SECONDS.replace("spec.a", "'spec.l[].a'").replace("spec.b", "'spec.l[].b'");
    let keyed = "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],";
    for (keys, expected) in [("", &[(INCOMPLETE, "v1 spec.l[].b")][..]), (keyed, &[])] {
        let (old, new) = (list(&format!("a: {TEXT}"), keys), list("b: {type: integer}", keys));
        assert_errors(&project(&old, &new, &[&step]), expected);
    }
}

#[test]
fn a_number_is_tried_as_far_as_its_type_goes() {
    let minutes = ["convert: {from: spec.a, value: self * 60, reverse: self / 60, lossy: true}"];
    let a = |keywords: &str| spec(&format!("a: {{type: integer, {keywords}}}"));
    for (old, new) in [
        ("format: int32", "format: int32"),
        ("format: int64", "maximum: 100000000"),
        ("format: int64", "minimum: 0"),
    ] {
        assert_errors(&project(&a(old), &a(new), &minutes), &[(INCOMPLETE, "v1 spec.a")]);
    }
}

#[test]
fn parsed_yaml_takes_the_authors_word() {
    let step = ["convert: {from: spec.a, value: fromYaml(self), reverse: toYaml(self)}"];
    let new = spec("a: {type: object, x-kubernetes-preserve-unknown-fields: true}");
    let scratch = project(&spec(&format!("a: {TEXT}")), &new, &step);
    assert_errors(&scratch, &[(INCOMPLETE, "v1 spec.a")]);
    let accepted = format!(
        "lint: {{overrides: [{{rule: {INCOMPLETE}, path: spec.a, level: info}}]}}, sources"
    );
    let config = scratch.read("crdsmith.yaml").replace("sources", &accepted);
    assert_errors(scratch.write("crdsmith.yaml", config), &[]);
}
