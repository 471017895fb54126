//! `init` with copies that are more than plain CRDs, and with those that it leaves.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::adopt::{assert_switches_silently, crd, kind, yaml};
use super::config;
use crate::support::Scratch;

fn widget_crate() -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(&kind("Widget", "example.com"));
    scratch
}

fn add_field(scratch: &Scratch) {
    scratch.edit("src/lib.rs", "pub size", "pub tint: Option<String>, pub size");
}

fn templated(crd: &Value) -> String {
    let labels = "metadata:\n  labels:\n    {{- include \"demo.labels\" . | nindent 4 }}\n";
    format!(
        "{{{{- if .Values.install }}}}\n{}{{{{- end }}}}\n",
        yaml(crd).replacen("metadata:\n", labels, 1)
    )
}

#[test]
fn a_template_and_a_bundle_are_adopted_under_their_names() {
    let (scratch, widget) = (widget_crate(), crd("Widget", "example.com"));
    let bundle = [
        yaml(&widget),
        yaml(&crd("Other", "other.io")),
        "{apiVersion: v1, kind: Namespace}\n".into(),
    ];
    let files = [
        ("chart/templates/crds/widget.yaml", templated(&widget)),
        ("install.yaml", bundle.join("---\n")),
    ];
    for (path, text) in &files {
        scratch.write(path, text);
    }
    assert_switches_silently(scratch.write("chart/Chart.yaml", "name: demo\n"));
    let outputs = json!([
        {"file": "install.yaml", "inPlace": true, "kinds": ["Widget"]},
        {"dir": "chart/templates/crds", "inPlace": true, "fileNames": {"Widget": "widget.yaml"}},
    ]);
    assert_eq!(config(&scratch, "crdsmith.yaml")["outputs"], outputs);

    add_field(&scratch);
    scratch.run(&["generate"]).exits(0);
    let size = "                type: integer\n";
    let tint =
        "              tint:\n                nullable: true\n                type: string\n";
    for (path, text) in files {
        assert_eq!(scratch.read(path), text.replacen(size, &format!("{size}{tint}"), 1));
    }
    scratch.run(&["diff", "git:HEAD"]).exits(0).says("tint");
}

#[test]
fn a_template_keeps_its_conversion_and_its_versions_without_a_type() {
    let mut widget = crd("Widget", "example.com");
    let mut old = widget["spec"]["versions"][0].clone();
    (old["name"], old["storage"]) = ("v1beta1".into(), false.into());
    widget["spec"]["versions"].as_array_mut().unwrap().insert(0, old);
    let service = json!({"name": "hook", "namespace": "NAMESPACE", "path": "/convert"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
    widget["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    let text = templated(&widget).replace("NAMESPACE", "{{ .Release.Namespace }}");
    let scratch = widget_crate();
    scratch.write("chart/Chart.yaml", "name: demo\n").write("chart/templates/crd.yaml", &text);
    assert_switches_silently(&scratch);
    assert_eq!(scratch.read("chart/templates/crd.yaml"), text);
    let kept = json!({"Widget": {"from": "chart/templates/crd.yaml", "versions": ["v1beta1"]}});
    assert_eq!(config(&scratch, "crdsmith.yaml")["sources"][0]["keptVersions"], kept);
}

#[test]
fn json_stays_json_under_any_name() {
    let (scratch, text) = (widget_crate(), format!("{:#}\n", crd("Widget", "example.com")));
    assert_switches_silently(scratch.write("crds/widget.yaml", &text));
    assert_eq!(scratch.read("crds/widget.yaml"), text);
}

#[test]
fn a_copy_for_a_kubernetes_release_is_live_and_every_other_is_named() {
    let (scratch, text) = (widget_crate(), yaml(&crd("Widget", "example.com")));
    let live = ["crds/widget.yaml", "deploy/kubernetes/v1.31.0/crd.yaml"];
    let left = ["bundle/0.3.1/crd.yaml", "install.md"];
    for path in live.iter().chain(&left) {
        scratch.write(path, &text);
    }
    scratch.write("crds/untyped.yaml", yaml(&crd("Gizmo", "example.com")));
    let said = scratch.run(&["init", "--format=json"]).exits(0).json();
    assert_eq!(said["adopted"], json!(live));
    let expected = json!([
        {"file": "crds/untyped.yaml", "reason": "no type here makes Gizmo"},
        {"file": left[1], "reason": "its name is not that of a manifest"},
        {"file": left[0], "reason": "its path has a release's number"},
    ]);
    assert_eq!(said["left"], expected);
    scratch.run(&["init", "--force"]).exits(0).says("bundle/0.3.1/crd.yaml: its path has");

    add_field(&scratch);
    scratch.run(&["generate"]).exits(0);
    assert!(live.iter().all(|it| scratch.read(it).contains("tint")));
    assert!(left.iter().all(|it| scratch.read(it) == text));
}

#[test]
fn a_kind_that_nearly_matches_is_named() {
    for (name, group, rules) in [
        ("Widget", "example.org", &["kind-nearly-matched"][..]),
        ("Widgit", "example.com", &["kind-nearly-matched"]),
        ("Widgit", "example.org", &[]),
    ] {
        let scratch = widget_crate();
        scratch.write("deploy/crd.yaml", yaml(&crd(name, group)));
        assert_eq!(scratch.run(&["init", "--format=json"]).exits(0).rules(), rules, "{name}");
    }
}

#[test]
fn a_stale_copy_and_a_test_that_compares_text_are_pointed_out() {
    let tests = r#"const FILE: &str = include_str!("../deploy/crd.yaml");
#[test]
fn as_text() { assert_eq!(serde_yaml::to_string(&Widget::crd()).unwrap(), FILE); }
#[test]
fn by_meaning() { assert_eq!(Widget::crd(), serde_yaml::from_str(FILE).unwrap()); }
#[test]
fn unrelated() { assert!(serde_yaml::to_string(&Widget::crd()).is_ok()); }
"#;
    let scratch = widget_crate();
    scratch
        .write("deploy/crd.yaml", yaml(&crd("Widget", "example.com")))
        .write("tests/crd.rs", tests);
    add_field(&scratch);
    let run =
        scratch.run(&["init", "--format=json"]).exits(0).says("`as_text`").says("`spec.tint`");
    assert_eq!(run.rules(), ["crd-not-reproduced", "test-compares-text"]);
    assert_eq!(run.findings()[1]["line"], 2);
}

#[test]
fn a_copy_keeps_its_finalizers() {
    let (scratch, mut widget) = (widget_crate(), crd("Widget", "example.com"));
    widget["metadata"]["finalizers"] = json!(["example.com/keep"]);
    assert_switches_silently(scratch.write("crd.yaml", yaml(&widget)));
    let outputs = json!([{"file": "crd.yaml", "inPlace": true}]);
    assert_eq!(config(&scratch, "crdsmith.yaml")["outputs"], outputs);
    assert_eq!(scratch.read("crd.yaml"), yaml(&widget));
}

#[test]
fn a_json_list_with_other_objects_gets_advice_that_works() {
    let widget = crd("Widget", "example.com");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [widget, namespace]});
    let scratch = widget_crate();
    scratch.write("all.json", format!("{list:#}\n"));
    scratch.run(&["init"]).exits(0).says("convert the file to block YAML, or move the CRD");

    scratch.write("all.json", namespace.to_string());
    scratch.write("all.yaml", yaml(&list)).write("crd.json", widget.to_string());
    let said = scratch.run(&["init", "--force", "--format=json"]).exits(0).json();
    for path in ["all.yaml", "crd.json"] {
        assert!(said["adopted"].as_array().unwrap().contains(&json!(path)), "{said}");
    }
}
