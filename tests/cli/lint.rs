//! `crdsmith lint`.

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Scratch, files_under, repository};

/// A fixture is named for its rule, and says `# here` on each line that the rule is to report.
pub fn marked(fixture: &Path) -> (String, Vec<(String, Value)>) {
    let rule = fixture.file_stem().unwrap().to_str().unwrap().to_owned();
    let text = std::fs::read_to_string(fixture).unwrap();
    let lines = text.lines().zip(1..).filter(|(line, _)| line.ends_with("# here"));
    let marks = lines.map(|(_, number)| (rule.clone(), json!(number))).collect();
    (rule, marks)
}

pub fn reported(findings: &[Value]) -> Vec<(String, Value)> {
    let place = |found: &Value| (found["rule"].as_str().unwrap().to_owned(), found["line"].clone());
    findings.iter().map(place).collect()
}

fn with_fixture(rule: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository(&format!("tests/fixtures/lint/{rule}.yaml")), "crd.yaml");
    scratch
}

fn levels(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let findings =
        scratch.run(&[&["lint", "--format=json", "crd.yaml"], flags].concat()).findings();
    let summary =
        |found: &Value| ["level", "rule", "path"].map(|key| found[key].as_str().unwrap()).join(" ");
    findings.iter().map(summary).collect()
}

#[test]
fn each_fixture_gives_its_rule_at_the_marked_lines() {
    let scratch = Scratch::new();
    scratch.write("crdsmith.yaml", "version: 1\nlint: {forbiddenNames: [{pattern: master}]}\n");
    for fixture in files_under(&repository("tests/fixtures/lint")) {
        let (rule, marks) = marked(&fixture);
        let lint = |flags: &[&str]| {
            scratch.run(&[&["lint", "--format=json", fixture.to_str().unwrap()], flags].concat())
        };
        let run = lint(&[]);
        let mut findings = run.findings();
        run.exits(findings.iter().any(|found| found["level"] == "error").into());
        if scratch.run(&["explain", &rule]).exits(0).stdout.contains("Convention: ") {
            assert_eq!(reported(&findings), [], "{rule} is opt-in");
            findings = lint(&["--conventions"]).exits(0).findings();
            findings.retain(|found| found["rule"] == rule);
        }
        assert!(!marks.is_empty(), "{rule}");
        assert_eq!(reported(&findings), marks);
    }
}

#[test]
fn a_schema_finding_names_crd_version_field_and_next_step() {
    let findings = with_fixture("schema-list-type-invalid")
        .run(&["lint", "--format=json", "."])
        .exits(1)
        .findings();
    let expected = json!({
        "rule": "schema-list-type-invalid",
        "level": "error",
        "message": "the list's key `name` may be absent",
        "crd": "widgets.example.com",
        "version": "v1",
        "path": "ports[].name",
        "file": "./crd.yaml",
        "line": 23,
        "help": "make it required, or give it a default",
    });
    assert_eq!(findings, [expected]);
}

#[test]
fn an_empty_list_at_the_root_is_refused_too() {
    let scratch = with_fixture("schema-root-invalid");
    scratch.edit("crd.yaml", "[{required: [size]}]", "[]");
    let findings = scratch.run(&["lint", "--format=json", "."]).exits(1).findings();
    assert_eq!(reported(&findings), [("schema-root-invalid".to_owned(), json!(16))]);
    scratch.edit("crd.yaml", "anyOf: []", "anyOf: null");
    scratch.run(&["lint", "."]).exits(0);
}

#[test]
fn the_size_finding_lists_the_largest_paths() {
    let run = with_fixture("crd-too-large-to-apply").run(&["lint", "crd.yaml"]).exits(0);
    run.says("room for 262144")
        .says("bytes  v1 d.p0\n")
        .says("all descriptions")
        .says("maxDescLen");
}

#[test]
fn rules_are_switched_by_id_and_by_path() {
    let scratch = with_fixture("field-is-float");
    scratch.edit(
        "crd.yaml",
        "size: {type: integer}",
        "limits: {type: array, items: {type: number}}",
    );
    let config = |lint: &str| scratch.write("crdsmith.yaml", format!("version: 1\nlint: {lint}\n"));
    config("{rules: {field-is-float: error}}");
    assert_eq!(
        levels(&scratch, &[]),
        ["error field-is-float ratio", "error field-is-float limits[]"]
    );
    assert_eq!(levels(&scratch, &["--rule", "field-is-float=off"]), [""; 0]);
    config(
        "{rules: {field-is-float: error}, overrides: [{rule: field-is-float, path: limits, level: off}]}",
    );
    assert_eq!(levels(&scratch, &[]), ["error field-is-float ratio"]);
    config(
        "{overrides: [{rule: field-is-float, path: ratio, crd: widgets.example.com, level: info}]}",
    );
    assert_eq!(levels(&scratch, &[]), ["info field-is-float ratio"]);
    config(
        "{conventions: true, overrides: [{path: limits, level: off}, {version: v2, level: off}]}",
    );
    assert_eq!(levels(&scratch, &[]), ["warning field-is-float ratio"]);
}

#[test]
fn an_override_without_a_rule_leaves_errors_alone() {
    let scratch = with_fixture("schema-pattern-invalid");
    scratch.write("crdsmith.yaml", "version: 1\nlint: {overrides: [{level: off}]}\n");
    assert_eq!(levels(&scratch, &[]), ["error schema-pattern-invalid name"]);
}

#[test]
fn a_mistyped_setting_gets_a_hint() {
    let scratch = with_fixture("field-is-float");
    scratch
        .run(&["lint", "--rule=field-is-flaot=off", "crd.yaml"])
        .exits(2)
        .says("did you mean `field-is-float`?");
    scratch
        .run(&["lint", "--rule=field-is-float=eror", "crd.yaml"])
        .exits(2)
        .says("did you mean `error`?");
    scratch.write("crdsmith.yaml", "version: 1\nlint:\n  rules: {field-is-flaot: off}\n");
    scratch
        .run(&["lint", "crd.yaml"])
        .exits(2)
        .says("crdsmith.yaml:3")
        .says("did you mean `field-is-float`?");
    scratch.write("crdsmith.yaml", "version: 1\nlint: {overrides: [{crd: Widget, level: off}]}\n");
    scratch.run(&["lint", "crd.yaml"]).exits(2).says("`Widget` is not a CRD's name");
}

#[test]
fn the_release_selects_the_rules() {
    let scratch = with_fixture("selectable-field-invalid");
    scratch.run(&["lint", "crd.yaml"]).exits(1);
    scratch
        .run(&["lint", "--kube-version=1.30", "crd.yaml"])
        .exits(0)
        .says("1.30 drops `selectableFields`");
}

#[test]
fn paths_without_a_crd_do_not_pass() {
    let scratch = Scratch::new();
    scratch.write("a/map.yaml", "apiVersion: v1\nkind: ConfigMap\n");
    scratch.run(&["lint", "a"]).exits(2).says("there is no CRD in a; for objects");
    scratch.run(&["lint"]).exits(2).says("give the CRDs as paths");
}

#[test]
fn an_unreadable_file_does_not_stop_the_others() {
    let scratch = with_fixture("crd-scope-invalid");
    scratch.write("broken.yaml", "a: [\n");
    assert_eq!(
        scratch.run(&["lint", "--format=json", "."]).exits(2).rules(),
        ["yaml-invalid", "crd-scope-invalid"]
    );
}

#[test]
fn without_paths_the_configs_sources_are_linted() {
    let scratch = with_fixture("field-is-float");
    scratch.write("crdsmith.yaml", "version: 1\nsources: [{files: crd.yaml}]\n");
    scratch.run(&["lint"]).exits(0).says("1 CRD checked");
    scratch.run(&["lint", "--rule=field-is-float=error"]).exits(1).says("crd.yaml:16");
}

#[test]
fn annotations_past_githubs_ten_are_listed_in_the_tenth() {
    let scratch = Scratch::new();
    for number in 10..24 {
        scratch.write(format!("{number}.yaml"), "a: [");
    }
    let run = scratch.run(&["lint", "--format=github", "."]).exits(2);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!(lines.len(), 10, "{run}");
    assert!(lines[9].contains("::5 more findings:") && lines[9].contains("23.yaml"), "{run}");
}
