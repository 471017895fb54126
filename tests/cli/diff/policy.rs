//! Levels by rule and by maturity, deprecation before removal, and waivers that cover much.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, crd, diff, list, object, pair, string, strings};
use crate::support::{Run, Scratch};

fn judge(scratch: &Scratch, config: &str) -> Run {
    scratch.write("crdsmith.yaml", format!("version: 1\n{config}\n"));
    diff(scratch, &["old.json", "new.json"])
}

#[test]
fn a_rule_takes_the_level_that_the_config_gives_it() {
    let values =
        |values: &[&str], most: u8| json!({"type": "string", "enum": values, "maxLength": most});
    let old = object(json!({"a": values(&["x"], 9), "b": string()}));
    let scratch = pair(old, object(json!({"a": values(&["x", "y"], 5)})));
    let rules = "{enum-value-added: error, bound-tightened: error, field-removed: warning}";
    let run = judge(&scratch, &format!("diff: {{rules: {rules}}}")).exits(1);
    assert_eq!(
        brief(&run),
        [
            "error enum-value-added spec.a",
            "info bound-tightened spec.a",
            "warning field-removed spec.b"
        ]
    );
    assert_eq!(run.findings()[2]["levelSetBy"], "diff.rules.field-removed");
    assert_eq!(judge(&scratch, "diff: {rules: {field-removed: off}}").exits(0).findings().len(), 2);
    judge(&scratch, "diff: {rules: {field-remove: off}}")
        .exits(2)
        .says("did you mean `field-removed`?");
}

#[test]
fn maturity_caps_the_level() {
    for (version, level) in
        [("v1alpha2", "info"), ("v2beta1", "warning"), ("v1", "error"), ("alpha", "error")]
    {
        let scratch = pair(strings(&["a"]), strings(&[]));
        for file in ["old.json", "new.json"] {
            scratch.edit(file, r#""v1""#, &format!("{version:?}"));
        }
        scratch.edit("new.json", "Namespaced", "Cluster");
        assert_eq!(
            brief(&judge(&scratch, "diff: {maturity: {alpha: info, beta: warning}}")),
            [format!("{level} scope-changed spec.scope"), format!("{level} field-removed spec.a")]
        );
    }
}

#[test]
fn a_field_may_have_to_be_deprecated_in_a_release_before_it_goes() {
    let deprecated = json!({"type": "string", "description": "The size.\n\nDeprecated: use `b`."});
    let scratch = pair(object(json!({"a": deprecated, "draft": string()})), strings(&[]));
    let config = "released: released.json\ndiff: {rules: {field-removed: warning, deprecation-skipped: error}}";
    let release = |schema: Value| {
        scratch.write("released.json", crd("Widget", object(json!({"a": schema}))).to_string())
    };
    release(deprecated);
    assert_eq!(judge(&scratch, config).exits(0).rules(), ["field-removed", "field-removed"]);
    release(string());
    assert_eq!(brief(&judge(&scratch, config).exits(1))[2..], ["error deprecation-skipped spec.a"]);
}

#[test]
fn a_waiver_covers_several_crds_and_any_depth() {
    let scratch = Scratch::new();
    for (file, fields) in [("old.json", &["id", "owner"][..]), ("new.json", &["id"])] {
        let spec = object(
            json!({"one": strings(fields), "many": list(object(json!({"deep": strings(fields)})))}),
        );
        let items = ["Widget", "Gadget", "Gizmo"].map(|kind| crd(kind, spec.clone()));
        scratch
            .write(file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    }
    for (place, waived) in [
        ("crd: '*', path: '**.owner'", 6),
        ("crd: '*.example.com', path: spec.**.deep", 3),
        ("crd: [Widget, gizmos.example.com], path: spec.**.owner", 4),
        ("crd: Widget, path: 'spec.many**.owner'", 1),
        ("crd: '*', path: status.**.owner", 0),
        ("crd: '*.example.org'", 0),
    ] {
        let run = judge(
            &scratch,
            &format!("waivers: [{{rule: field-removed, {place}, reason: Unused.}}]"),
        );
        let findings = run.exits((waived < 6).into()).findings();
        assert_eq!(
            findings.iter().filter(|it| it.get("waived").is_some()).count(),
            waived,
            "{place}"
        );
        assert_eq!(findings.len(), 6 + usize::from(waived == 0), "{place}");
    }
}
