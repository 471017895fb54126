use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{crd, widget};
use crate::support::{Scratch, assert_golden, repository};

fn plan(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.yaml", old).write("new.yaml", new);
    let plan = scratch.run(&["migrate", "plan", "old.yaml", "new.yaml"]).exits(0);
    scratch.write("plan.yaml", plan.stdout);
    scratch
}

/// The spec after the plan, which the new CRD has to accept.
fn migrated(scratch: &Scratch, spec: &str) -> Value {
    let args = ["migrate", "files", "-m", "plan.yaml", "--crds", "new.yaml", "--write", "-"];
    let text = scratch.run_with_stdin(&args, widget(spec)).exits(0).stdout;
    serde_yaml::from_str::<Value>(&text).unwrap()["spec"].take()
}

const ZONES: &str = "zones: {type: array, items: {type: string}}";

#[test]
fn an_emptied_parent_stays_only_where_its_absence_would_matter() {
    for (keywords, sibling, expected) in [
        ("", "{type: integer}", json!({"zones": ["a"]})),
        ("required: [box],", "{type: integer}", json!({"box": {}, "zones": ["a"]})),
        ("", "{type: integer, default: 1}", json!({"box": {}, "zones": ["a"]})),
    ] {
        let old = format!(
            "{keywords} properties: {{box: {{type: object, properties: {{size: {sibling}, {ZONES}}}}}}}"
        );
        let new = format!(
            "{keywords} properties: {{box: {{type: object, properties: {{size: {sibling}}}}}, {ZONES}}}"
        );
        assert_eq!(migrated(&plan(&crd(&old), &crd(&new)), "box: {zones: [a]}"), expected);
    }
}

#[test]
fn changes_inside_a_moved_subtree_follow_it() {
    let shared =
        "host: {type: string}, port: {type: integer}, tls: {type: boolean}, user: {type: string}";
    let old = format!(
        "properties: {{db: {{type: object, properties: {{{shared}, {ZONES}, mode: {{type: string, enum: [read_only]}}}}}}}}"
    );
    let new = format!(
        "properties: {{{ZONES}, storage: {{type: object, properties: {{db: {{type: object,
         properties: {{{shared}, mode: {{type: string, enum: [ReadOnly]}}}}}}}}}}}}"
    );
    assert_eq!(
        migrated(&plan(&crd(&old), &crd(&new)), "db: {host: h, zones: [a], mode: read_only}"),
        json!({"storage": {"db": {"host": "h", "mode": "ReadOnly"}}, "zones": ["a"]})
    );
}

#[test]
fn what_needs_a_decision_is_marked_and_refused() {
    let fixture = |file: &str| repository("tests/fixtures/migrate/phases").join(file);
    let read = |file| std::fs::read_to_string(fixture(file)).unwrap();
    let scratch = plan(&read("old.yaml"), &read("new.yaml"));
    assert_golden(&fixture("plan.yaml"), &scratch.read("plan.yaml"));
    let run = scratch.run(&["migrate", "files", "--format=json", "-m", "plan.yaml", "-"]).exits(2);
    assert!(run.rules().iter().all(|rule| rule == "migration-undecided"), "{run}");
}

#[test]
fn a_decided_plan_runs() {
    let modes =
        |values: &str| crd(&format!("properties: {{mode: {{type: string, enum: [{values}]}}}}"));
    let scratch = plan(&modes("'on', lazy"), &modes("eager, lazy"));
    scratch.run(&["migrate", "files", "-m", "plan.yaml", "-"]).exits(2).says("UNDECIDED");
    scratch.edit("plan.yaml", "UNDECIDED", "eager");
    assert_eq!(migrated(&scratch, "mode: 'on'"), json!({"mode": "eager"}));
}

#[test]
fn a_new_version_gets_a_migration_across_versions() {
    let old = crd(&format!("properties: {{box: {{type: object, properties: {{{ZONES}}}}}}}"));
    let new = crd(&format!("properties: {{{ZONES}}}")).replace("name: v1", "name: v2");
    let scratch = plan(&old, &new);
    assert!(scratch.read("plan.yaml").contains("  version: v1\n  toVersion: v2\n"));
    assert_eq!(migrated(&scratch, "box: {zones: [a]}"), json!({"zones": ["a"]}));
}

#[test]
fn a_compatible_change_needs_no_migration() {
    let scratch = plan(&crd("properties: {}"), &crd(&format!("properties: {{{ZONES}}}")));
    assert_eq!(scratch.read("plan.yaml"), "# No object needs a migration.\n");
}

#[test]
fn sides_without_a_common_crd_are_an_error() {
    let scratch = Scratch::new();
    let new = crd("properties: {}");
    scratch.write("old.yaml", new.replace("example.com", "example.org")).write("new.yaml", new);
    scratch.run(&["migrate", "plan", "old.yaml", "new.yaml"]).exits(2).says("no CRD in common");
}

#[test]
fn a_removal_among_many_new_fields_names_only_some() {
    let fields: Vec<_> = (10..40).map(|n| format!("new{n}: {{type: boolean}}")).collect();
    let new = crd(&format!("properties: {{{}}}", fields.join(", ")));
    let text = plan(&crd(&format!("properties: {{{ZONES}}}")), &new).read("plan.yaml");
    assert!(text.contains("spec.new28 or spec.new29 or 10 other fields?"), "{text}");
}
